// The filters, and what they leave.

class Toolbar {
  /**
   * @param {Store} store
   * @param {Profile} profile
   */
  constructor(store, profile) {
    byId("clear-filters").addEventListener("click", () => {
      store.go({ chosen: {}, ...NO_PERIOD });
      focusPane("list");
    });

    this.events = /** @type {HTMLSelectElement} */ (byId("event"));
    profile.events.forEach(({ name }, i) => this.events.add(new Option(name, String(i))));
    this.events.hidden = profile.events.length < 2;
    this.events.addEventListener("change", () =>
      store.go({ event: Number(this.events.value), moment: -1 }),
    );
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

  /**
   * A menu that subdivides another offers only what is in that one's choice.
   * @param {HTMLSelectElement} select
   * @param {Profile} profile
   * @param {Menu} menu
   * @param {State} state
   */
  static fillMenu(select, { menus }, { key, title, within, options, ofContext }, { chosen }) {
    if (select.dataset.within === String(chosen[within])) return;
    select.dataset.within = String(chosen[within]);
    const outer = menus.find((menu) => menu.key === within && within in chosen);
    const offered = new Set(ofContext.filter((_, i) => outer?.ofContext[i] === chosen[within]));
    select.replaceChildren(new Option(`All ${title}${title.endsWith("s") ? "es" : "s"}`, "-1"));
    for (const [value, label, detail] of options) {
      if (outer && !offered.has(value) && value !== chosen[key]) continue;
      select.add(Object.assign(new Option(label, String(value)), { title: detail }));
    }
  }

  /** @param {Scene} scene */
  show({ view, state }) {
    const { profile, now, before, unit } = view;
    this.events.value = String(state.event);
    this.menus.forEach((select, i) => {
      Toolbar.fillMenu(select, profile, profile.menus[i], state);
      select.value = String(state.chosen[select.id] ?? -1);
      select.classList.toggle("active", select.id in state.chosen);
    });
    const detail = this.menus.map((select) => select.selectedOptions[0]?.title ?? "").join("");
    byId("menu-detail").textContent = detail;
    byId("menu-detail").hidden = !detail;
    const timed = state.from < state.to;
    byId("clear-filters").hidden =
      !timed && state.moment < 0 && Object.keys(state.chosen).length === 0;

    if (profile.comparison) {
      const whole = new Change(before.sum, now.sum, view.noiseOf("total", -1));
      byId("selection").replaceChildren(
        `Whole program ${profile.comparison.per}: `,
        ...whole.describe(unit),
      );
      return;
    }
    const parts = [view.inWords(now.sum, now.sampleSum)];
    if (now.reading) parts.unshift(`At ${formatTime(now.reading.time)}`);
    else if (timed) parts.unshift(`From ${formatTime(state.from)} to ${formatTime(state.to)}`);
    byId("selection").textContent = parts.join(" · ");
  }
}
