// The search box: which functions match, and stepping from one to the next.

class Search {
  /** @type {boolean[] | null} By function. */
  matches = null;
  /** @type {Found | undefined} What `matches` came from. */
  found;
  /** A word is one step for Back, however many letters it has. */
  typing = {};
  /** Asked for, and waiting for the matches. */
  stride = 0;

  /**
   * @param {Store} store
   * @param {Profile} profile
   */
  constructor(store, profile) {
    const { name, shortName } = profile.functions;
    this.store = store;
    this.profile = profile;
    this.names = new NameSearch(
      [...name, ...shortName, ...profile.binaries.path.map(baseName)],
      store.onChange,
    );
    this.box = /** @type {HTMLInputElement} */ (byId("search"));
    this.box.addEventListener("focus", () => {
      this.typing = {};
      this.names.prepare();
    });
    this.box.addEventListener("input", () => store.go({ search: this.box.value }, this.typing));
    onKeys(this.box, {
      Enter: (event) => this.step(event.shiftKey ? -1 : 1),
      ArrowDown: () => focusPane("list"),
      Escape: () => {
        store.go({ search: "" });
        focusPane("list");
      },
    });
    onKeys(document.body, { n: () => this.step(1), N: () => this.step(-1) });
    byId("next-match").addEventListener("click", () => this.step(1));
    byId("previous-match").addEventListener("click", () => this.step(-1));
  }

  /**
   * The same array for as long as the answer is; null when everything matches.
   * @param {string} text
   */
  matchesOf(text) {
    const { functions, comparison } = this.profile;
    this.names.ask(text);
    const { found } = this.names;
    if (!found.text) return comparison?.named.length ? comparison.named : null;
    if (found === this.found) return this.matches;
    this.found = found;
    const count = functions.name.length;
    const { hits } = found;
    const byName = functions.shortName.map(
      (short, fn) => hits[fn] || (short !== "" && hits[count + fn]),
    );
    // A program's name is often a part of its functions' names, so those come first.
    return (this.matches = byName.includes(true)
      ? byName
      : functions.binary.map((binary) => binary >= 0 && hits[2 * count + binary]));
  }

  /** @param {number} stride */
  step(stride) {
    if (!this.store.state.search) return;
    this.stride += stride;
    this.store.onChange();
  }

  /**
   * @param {State} state
   * @param {number[]} listed The matches, as the list in sight has them.
   */
  show(state, listed) {
    const { isBusy, found } = this.names;
    if (this.box.value !== state.search) this.box.value = state.search;
    byId("matches").hidden = !state.search;
    const at = listed.indexOf(state.fn);
    let text = at < 0 ? countOf(listed.length, "matches") : `${at + 1} of ${listed.length}`;
    if (found.isTooSlow) text += " as plain text; the pattern is too slow";
    byId("match-count").textContent = isBusy ? "Searching…" : text;

    const { stride } = this;
    this.box.ariaBusy = String(isBusy || stride !== 0);
    if (isBusy || stride === 0) return;
    this.stride = 0;
    const from = at < 0 && stride < 0 ? 0 : at;
    const fn = listed.at((from + stride) % listed.length);
    this.store.go(fn === undefined ? {} : choiceOf(fn));
  }
}
