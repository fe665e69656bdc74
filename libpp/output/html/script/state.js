// What the reader has chosen. It lives in the address, so that a view can be shared and Back works.

const DEFAULT_STATE = {
  event: 0,
  // The value of each menu that has one chosen. It is replaced, and never changed in place.
  chosen: /** @type {Record<string, number>} */ ({}),
  from: 0, // milliseconds; the whole recording unless from < to
  to: 0,
  search: "",
  direction: "down",
  zoom: "", // the functions on the way to the zoomed frame: "3.17.4"
  fn: -1,
  line: 0,
  list: "functions",
  detail: "",
  sort: "", // a column's key, after "-" if descending
  theme: "",
};

/** @typedef {typeof DEFAULT_STATE} State */

class Store {
  /**
   * @param {Menu[]} menus
   * @param {() => void} onChange
   */
  constructor(menus, onChange) {
    this.onChange = onChange;
    this.state = Store.fromAddress(menus);
    addEventListener("popstate", () => {
      this.state = Store.fromAddress(menus);
      onChange();
    });
  }

  /**
   * A step that Back undoes.
   * @param {Partial<State>} changes
   */
  go(changes) {
    const before = this.address();
    Object.assign(this.state, changes);
    if (this.address() !== before) history.pushState(null, "", this.address());
    this.onChange();
  }

  /**
   * One of many small changes, as in typing or dragging. Browsers limit how often the address may
   * change, so it follows a moment later.
   * @param {Partial<State>} changes
   */
  adjust(changes) {
    Object.assign(this.state, changes);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => history.replaceState(null, "", this.address()), 100);
    this.onChange();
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
