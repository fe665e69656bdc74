// How numbers and names are shown.

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function countOf(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share From 0 to 1. */
function formatShare(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(share * 100).toFixed(2)}%`;
}

/**
 * @param {number} weight
 * @param {string} unit
 */
function formatWeight(weight, unit) {
  if (unit === "samples") return countOf(Math.round(weight), "sample");
  const names =
    {
      nanoseconds: ["ns", "µs", "ms", "s"],
      bytes: ["B", "kB", "MB", "GB", "TB"],
    }[unit] ?? ["", "thousand ", "million ", "billion "].map((scale) => scale + unit);
  const step = clamp(Math.floor(Math.log10(weight) / 3), 0, names.length - 1);
  return `${formatCount(Number((weight / 1000 ** step).toPrecision(3)))} ${names[step]}`;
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

/**
 * A C++ name without its template arguments and parameters, for where room is short.
 * @param {string} name
 */
function shortName(name) {
  if (/operator|^[<([]/.test(name)) return name;
  let depth = 0;
  let kept = "";
  for (const letter of name.replaceAll("(anonymous namespace)::", "")) {
    if (letter === "<" || letter === "(") depth++;
    else if (letter === ">" || letter === ")") depth--;
    else if (depth === 0) kept += letter;
  }
  // In Go's "main.(*T).f", the brackets are part of the name.
  return depth === 0 && !name.includes(".(") ? kept.replace(/ const$/, "") : name;
}

/**
 * Marks the names that contain `search`, or match it as a regular expression, in either case.
 * @param {string[]} names
 * @param {string} search
 */
function matchNames(names, search) {
  const text = search.toLowerCase();
  const pattern = patternOf(search);
  return names.map((name) => name.toLowerCase().includes(text) || Boolean(pattern?.test(name)));
}

/** @param {string} search */
function patternOf(search) {
  try {
    return new RegExp(search, "i");
  } catch {
    return null; // "operator[" is still worth searching for
  }
}
