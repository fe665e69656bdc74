// The search box and the filters.

const NO_FILTERS = { chosen: {}, from: 0, to: 0 };

class Toolbar {
  /**
   * @param {Store} store
   * @param {Profile} profile
   */
  constructor(store, profile) {
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.search.addEventListener("input", () => store.adjust({ search: this.search.value }));
    onKeys(this.search, {
      Escape: () => {
        store.go({ search: "" });
        this.search.blur();
      },
      Enter: () => byId(store.state.list === "binaries" ? "binaries" : "functions").focus(),
    });
    byId("clear-filters").addEventListener("click", () => store.go(NO_FILTERS));

    this.events = /** @type {HTMLSelectElement} */ (byId("event"));
    profile.events.forEach(({ name }, i) => this.events.add(new Option(name, String(i))));
    this.events.hidden = profile.events.length < 2;
    this.events.addEventListener("change", () => store.go({ event: Number(this.events.value) }));
    this.menus = profile.menus.map((menu) => Toolbar.addMenu(store, profile, menu));
  }

  /**
   * @param {Store} store
   * @param {Profile} profile
   * @param {Menu} menu
   */
  static addMenu(store, { menus }, { key, title, options }) {
    const select = document.createElement("select");
    select.id = key;
    select.setAttribute("aria-label", title);
    select.add(new Option(`All ${title}${title.endsWith("s") ? "es" : "s"}`, "-1"));
    for (const [value, label] of options) select.add(new Option(label, String(value)));
    select.hidden = options.length < 2;
    select.addEventListener("change", () => {
      const chosen = { ...store.state.chosen, [key]: Number(select.value) };
      if (chosen[key] < 0) delete chosen[key];
      // A thread of another process would leave nothing to show.
      for (const inner of menus) if (inner.within === key) delete chosen[inner.key];
      store.go({ chosen });
    });
    byId("clear-filters").before(select);
    return select;
  }

  /** @param {Scene} scene */
  show({ view, state }) {
    const { profile, now, before, unit, showsWeight } = view;
    if (this.search.value !== state.search) this.search.value = state.search;
    this.events.value = String(state.event);
    for (const select of this.menus) {
      select.value = String(state.chosen[select.id] ?? -1);
      select.classList.toggle("active", select.id in state.chosen);
    }
    const timed = state.from < state.to;
    byId("clear-filters").hidden = !timed && Object.keys(state.chosen).length === 0;

    if (profile.comparison) {
      const whole = new Change(before.sum, now.sum, view.noiseOf("total", -1));
      byId("selection").replaceChildren(
        `Whole program ${profile.comparison.per}: `,
        ...whole.describe(unit),
      );
      return;
    }
    const parts = showsWeight ? [] : [`${formatCount(now.sampleSum)} samples`];
    if (unit !== "samples") parts.push(formatWeight(now.sum, unit));
    if (timed) parts.unshift(`From ${formatTime(state.from)} to ${formatTime(state.to)}`);
    byId("selection").textContent = parts.join(" · ");
  }
}
