// What the reader has chosen. It lives in the address, so that a view can be shared and Back works.

const DEFAULT_STATE = {
  event: 0,
  // The value of each menu that has one chosen. It is replaced, and never changed in place.
  chosen: /** @type {Record<string, number>} */ ({}),
  from: 0, // milliseconds; the whole recording unless from < to
  to: 0,
  moment: -1, // of the reading of a level; none for its highest
  search: "",
  direction: "down",
  zoom: "", // the functions on the way to the zoomed frame: "3.17.4"
  fn: -1,
  file: -1, // with `line`, a place in the function
  line: 0,
  list: "functions",
  detail: "",
  sort: "", // a column's key, after "-" if descending
};

/** @typedef {typeof DEFAULT_STATE} State */

const NO_PERIOD = { from: 0, to: 0, moment: -1 };

/**
 * The changes that choose a function, or one of its lines.
 * @param {number} fn
 * @returns {Partial<State>}
 */
function choiceOf(fn, file = -1, line = 0) {
  return { fn, file, line, ...(line > 0 && { detail: "source" }) };
}

class Store {
  /** A gesture that lasts while a key is held down. */
  press = {};
  /** @type {Partial<State>} What is shown where the state leaves the choice to the page. */
  defaults = {};
  /** @type {object | undefined} The one that made the current step. */
  #gesture;
  /** @type {string | undefined} The address of the step before this one, if it is known. */
  #previous;
  #timer = 0;

  /**
   * @param {Menu[]} menus
   * @param {() => void} onChange
   */
  constructor(menus, onChange) {
    this.onChange = onChange;
    this.state = Store.fromAddress(menus);
    addEventListener("keydown", ({ repeat }) => repeat || (this.press = {}), true);
    addEventListener("click", () => (this.press = {}), true);
    addEventListener("popstate", () => {
      const left = this.address();
      this.state = Store.fromAddress(menus);
      // A gesture that ended where it began is no step.
      if (left === this.#previous && left === this.address() && history.state) history.back();
      clearTimeout(this.#timer);
      this.#timer = 0;
      this.#gesture = this.#previous = undefined;
      onChange();
    });
  }

  /**
   * One step for Back. Changes in a row with the same `gesture`, such as a drag, are one together.
   * @param {Partial<State>} changes
   * @param {object} [gesture]
   */
  go(changes, gesture) {
    const before = this.address();
    const shown = JSON.stringify({ ...this.state, ...this.defaults });
    const isSeen = JSON.stringify({ ...this.state, ...this.defaults, ...changes }) !== shown;
    const continues = gesture !== undefined && gesture === this.#gesture;
    if (!continues && this.#timer) this.#rewrite();
    Object.assign(this.state, changes);
    for (const key of Object.keys(changes)) delete this.defaults[/** @type {keyof State} */ (key)];
    this.onChange();
    if (this.address() === before) return;

    if (continues) {
      // Browsers limit how often the address may change.
      this.#timer ||= setTimeout(() => this.#rewrite(), 120);
    } else if (!isSeen) {
      this.#rewrite();
    } else {
      history[before === this.#previous ? "replaceState" : "pushState"]("step", "", this.address());
      this.#gesture = gesture;
      this.#previous = before;
    }
  }

  #rewrite() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    history.replaceState(history.state, "", this.address());
  }

  address() {
    const { chosen, ...others } = this.state;
    const changed = Object.entries({ ...chosen, ...others }).filter(
      ([key, value]) => value !== DEFAULT_STATE[/** @type {keyof State} */ (key)],
    );
    return `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
  }

  /**
   * @param {Menu[]} menus
   * @returns {State}
   */
  static fromAddress(menus) {
    const given = new URLSearchParams(location.hash.slice(1));
    const entries = Object.entries(DEFAULT_STATE).map(([key, fallback]) => {
      const text = given.get(key) ?? String(fallback);
      if (typeof fallback === "string") return [key, text];
      return [key, Number.isFinite(Number(text)) ? Number(text) : fallback];
    });
    const chosen = menus
      .filter(({ key }) => /^\d+$/.test(given.get(key) ?? ""))
      .map(({ key }) => [key, Number(given.get(key))]);
    return { ...Object.fromEntries(entries), chosen: Object.fromEntries(chosen) };
  }
}
