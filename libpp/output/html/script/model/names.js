// How the names of functions and files are shown where they may not fit.

/**
 * @param {Profile} profile
 * @param {number} fn
 */
function shownName({ functions }, fn) {
  return functions.shortName[fn] || (functions.name[fn] ?? "all");
}

/**
 * Text that loses its start first, and its end only when all of `scope` has gone.
 * @param {string} text
 * @param {number} scope
 * @param {string} title
 */
function fittedText(text, scope, title = text) {
  const element = make("span", "fitted", make("span", "own", text.slice(scope)));
  if (scope) element.prepend(make("span", "scope", make("bdi", "", text.slice(0, scope))));
  element.title = title;
  return element;
}

/** @param {string} path */
function fittedPath(path) {
  return fittedText(path, path.lastIndexOf("/") + 1);
}

/**
 * @param {Profile} profile
 * @param {number} fn
 */
function fittedFunction(profile, fn) {
  const { name, scope } = profile.functions;
  return fittedText(shownName(profile, fn), scope[fn] ?? 0, name[fn]);
}

/**
 * Overloads and the instances of a template have one short name. This gives, by function, the
 * part of the whole name from where it first differs from its namesakes', or else nothing.
 * @param {Profile} profile
 */
function namesakeHints(profile) {
  const { name, shortName } = profile.functions;
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  shortName.forEach((short, fn) => short && addToGroup(groups, short, fn));
  /** @type {Map<number, string>} */
  const hints = new Map();
  for (const group of groups.values()) {
    const first = name[group[0]];
    let shared = 0;
    if (group.every((fn) => name[fn] === first)) continue;
    while (group.every((fn) => name[fn][shared] === first[shared])) shared++;
    while (shared > 0 && /\w/.test(first[shared - 1])) shared--;
    for (const fn of group) hints.set(fn, (shared ? "…" : "") + name[fn].slice(shared));
  }
  return hints;
}
