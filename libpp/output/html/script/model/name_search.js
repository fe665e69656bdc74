// Finds and fits names. The standalone SVG uses this file too.

const SEARCH_PATIENCE_MS = 2000;

/**
 * @typedef {object} Found
 * @property {string} text What was searched for.
 * @property {boolean[]} hits By name.
 * @property {boolean} isTooSlow As a regular expression, so only the text itself was found.
 */

/**
 * Marks the names that contain a text, or match it as a regular expression, in either case.
 * A regular expression can run for hours and cannot be interrupted, so it gets a worker.
 */
class NameSearch {
  /** @type {Found} The latest answer; it lags while `isBusy`. */
  found = { text: "", hits: [], isTooSlow: false };
  isBusy = false;
  #asked = "";
  /** @type {string[] | undefined} */
  #lowerNames;
  /** @type {Worker | undefined} */
  #worker;
  #timer = 0;

  /**
   * @param {string[]} names
   * @param {() => void} onLateAnswer
   */
  constructor(names, onLateAnswer) {
    this.names = names;
    this.onLateAnswer = onLateAnswer;
  }

  /** Takes a moment, so it is worth doing before the first letter is typed. */
  prepare() {
    if (this.#worker) return this.#worker;
    const script = URL.createObjectURL(new Blob([`(${matchPatterns})()`]));
    this.#worker = new Worker(script);
    this.#worker.postMessage(this.names);
    return this.#worker;
  }

  /** @param {string} text */
  ask(text) {
    if (text === this.#asked) return;
    this.#asked = text;
    if (this.isBusy) this.#stopWorker();
    const lower = text.toLowerCase();
    this.#lowerNames ??= this.names.map((name) => name.toLowerCase());
    const hits = this.#lowerNames.map((name) => name.includes(lower));
    if (!isPattern(text)) {
      this.found = { text, hits, isTooSlow: false };
      return;
    }

    const answer = (/** @type {boolean} */ isTooSlow) => {
      if (isTooSlow) this.#stopWorker();
      clearTimeout(this.#timer);
      this.isBusy = false;
      this.found = { text, hits, isTooSlow };
      this.onLateAnswer();
    };
    const worker = this.prepare();
    worker.onerror = () => answer(true);
    worker.onmessage = ({ data }) => {
      if (data === "started") {
        this.#timer = setTimeout(() => answer(true), SEARCH_PATIENCE_MS);
        return;
      }
      for (const index of data) hits[index] = true;
      answer(false);
    };
    worker.postMessage(text);
    this.isBusy = true;
  }

  #stopWorker() {
    clearTimeout(this.#timer);
    if (this.#worker) this.#worker.onmessage = null;
    this.#worker?.terminate();
    this.#worker = undefined;
    this.isBusy = false;
  }
}

/** The whole of the worker. It is sent the names, and then one pattern after another. */
function matchPatterns() {
  /** @type {string[]} */
  let names = [];
  onmessage = ({ data }) => {
    if (Array.isArray(data)) {
      names = data;
      return;
    }
    postMessage("started");
    const pattern = new RegExp(data, "i");
    postMessage([...names.keys()].filter((index) => pattern.test(names[index])));
  };
}

/** @param {string} text */
function isPattern(text) {
  try {
    return /[\\^$.|?*+()[{]/.test(text) && Boolean(new RegExp(text));
  } catch {
    return false; // "operator[" is still worth searching for
  }
}

/**
 * Gives up a name's scopes, from the outermost, before any of the rest, as fit_name() does.
 * @param {string} name
 * @param {number} scope The length of what precedes the function's own name.
 * @param {number} room In letters.
 */
function fitName(name, scope, room) {
  if (name.length <= room) return name;
  const own = name.slice(scope);
  if (own.length >= room) return own.length > room ? `${own.slice(0, room - 1)}…` : own;
  let start = name.length - room + 1;
  while (start < scope && !(":.".includes(name[start - 1]) && name[start] !== ":")) start++;
  return `…${name.slice(start)}`;
}
