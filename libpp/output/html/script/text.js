// How numbers are shown.

const COUNT_FORMAT = new Intl.NumberFormat("en-US");

/** @param {number} count */
function formatCount(count) {
  return COUNT_FORMAT.format(count);
}

/**
 * @param {number} count
 * @param {string} plural
 */
function countOf(count, plural) {
  const noun = count === 1 ? plural.replace(/(?<=ch|ss)es$|s$/, "") : plural;
  return `${formatCount(count)} ${noun}`;
}

/** @param {number} share From 0 to 1. */
function formatShare(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(share * 100).toFixed(2)}%`;
}

/** @type {Record<string, string[] | undefined>} By powers of 1000. Other units count things. */
const UNIT_SCALES = {
  nanoseconds: ["ns", "µs", "ms", "s"],
  bytes: ["B", "kB", "MB", "GB", "TB"],
};

/**
 * For a cell of a table, whose heading says what is counted.
 * @param {number} weight
 * @param {string} unit
 */
function formatAmount(weight, unit) {
  const rounded = (/** @type {number} */ value) => formatCount(Number(value.toPrecision(3)));
  if (!UNIT_SCALES[unit] && weight < 1e6)
    return weight < 100 ? rounded(weight) : formatCount(Math.round(weight));
  const names = UNIT_SCALES[unit] ?? ["", "", "million", "billion", "trillion"];
  const step = clamp(Math.floor(Math.log10(weight) / 3), 0, names.length - 1);
  return `${rounded(weight / 1000 ** step)} ${names[step]}`;
}

/**
 * @param {number} weight
 * @param {string} unit
 */
function formatWeight(weight, unit) {
  if (UNIT_SCALES[unit]) return formatAmount(weight, unit);
  return weight === 1 ? countOf(1, unit) : `${formatAmount(weight, unit)} ${unit}`;
}

/** @param {number} milliseconds */
function formatTime(milliseconds) {
  const seconds = Math.round(milliseconds) / 1000;
  if (seconds < 120) return `${seconds} s`;
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  return parts.map((part, i) => String(part).padStart(i ? 2 : 1, "0")).join(":");
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
