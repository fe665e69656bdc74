// The data that page_data.cpp writes. Tables are stored by column, and -1 stands for "none".

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {[string, string, string][]} facts Labels, values and any explanations.
 * @property {{rank: "finding" | "serious" | "warning" | "note", text: string}[]} notices
 *     In that order.
 * @property {boolean} hasStacks
 * @property {boolean} isDifference Rows of side 1 are then the first profile's.
 * @property {Comparison} [comparison] Of a difference, which has one event and no filters.
 * @property {Metric[]} events
 * @property {States} [states] If an event has them.
 * @property {{path: string[], isKernel: boolean[]}} binaries
 * @property {string[]} files
 * @property {{name: string[], shortName: string[], scope: number[], binary: number[]}} functions
 *     `shortName` is empty if it is `name`. Its first `scope` letters precede the function's own
 *     name. One without a binary only groups others in the flame graph.
 * @property {{fn: number[], file: number[], line: number[], instruction: number[]}} places
 * @property {{up: number[], place: number[]}} stacks
 *     The parent is `up` rows earlier; a stack with none has 0.
 * @property {Menu[]} menus
 * @property {{begin: number[], end: number[]}} periods Milliseconds of recording.
 * @property {Counts} counts
 * @property {Arcs} arcs The calls of a session that has no stacks.
 * @property {Record<number, Record<number, string>>} sources Text by file and line.
 * @property {Record<number, Listing>} listings By function.
 * @property {string[]} whyNoSource By file.
 * @property {string} whyNoAssembly
 */

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} unit "nanoseconds", "bytes", "samples" or what is counted: "page faults".
 * @property {boolean} showsWeight The number of samples means nothing to a reader.
 * @property {boolean} hasStates It is threads' elapsed time, which fills its periods evenly.
 * @property {boolean} isLevel Each of its periods holds a whole reading, and they do not add up.
 */

/**
 * What the threads of a wall-clock profile were doing.
 * @typedef {object} States
 * @property {Tone[]} tones
 * @property {{label: string[], tid: number[]}} lanes One that stands for several threads has no tid.
 * @property {{lane: number[], tone: number[], activity: string[]}} contexts
 */

/** @typedef {{meaning: string, light: string, dark: string}} Tone */

/**
 * The choice of one dimension's value.
 * @typedef {object} Menu
 * @property {string} key Its name in the address, and its element's ID.
 * @property {string} title
 * @property {string} within The key of the menu that it subdivides, if any.
 * @property {[number, string, string][]} options Values, labels and any details.
 * @property {number[]} ofContext The value of each context.
 */

/**
 * Which changes are beyond noise. A part of a function's cost, such as one call of it, has changed
 * if it moved by more than the function's number here times the root of before plus after.
 * @typedef {object} Comparison
 * @property {string} per What the costs are for: "per run".
 * @property {number[]} scales By side: the cost that a weight of 1 stands for.
 * @property {number} whole
 * @property {number[]} self By function; WITHIN_NOISE for one that has not changed.
 * @property {number[]} total
 * @property {boolean[]} named By function, whether -i names it; empty without -i.
 */

/** @typedef {Record<"event" | "context", number[]>} Tagged */
/**
 * Lists of functions charge a wait or an allocation to the stack in `charged`, which ends outside
 * the runtime. It is absent if it would be the same as `stack`.
 * @typedef {Tagged & Record<"side" | "stack" | "period" | "samples" | "weight", number[]>
 *     & {charged?: number[]}} Counts
 */
/** @typedef {Tagged & Record<"caller" | "callee" | "weight", number[]>} Arcs */
/** @typedef {{address: string[], text: string[], file: number[], line: number[]}} Listing */

/**
 * @param {string} encoded Base64 of gzipped JSON.
 * @returns {Promise<Profile>}
 */
function decodeProfile(encoded) {
  const text = atob(encoded);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}

/**
 * @param {Profile} profile
 * @param {number} binary
 */
function binaryName({ binaries }, binary) {
  return baseName(binaries.path[binary] ?? "");
}
