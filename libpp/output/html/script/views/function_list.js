// The table of functions.

const NO_MATCH = "No function matches the search.";

class FunctionList {
  /** @type {Scene | undefined} */
  scene;
  sort = "";

  /**
   * @param {Store} store
   * @param {Profile} profile
   */
  constructor(store, profile) {
    this.hints = namesakeHints(profile);
    /** @type {Grid<number>} */
    this.grid = new Grid(byId("functions"), {
      select: (fn) => store.go(choiceOf(fn), store.press),
      activate: () => focusPane("detail"),
      sort: (key) => {
        const [first, second] =
          key === "name" || key === "binary" ? [key, `-${key}`] : [`-${key}`, key];
        store.go({ sort: this.sort === first ? second : first });
      },
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view, state, matches } = scene;
    const { grid, scene: last } = this;
    grid.element.hidden = state.list === "binaries";
    this.scene = grid.element.hidden ? undefined : scene;
    if (!this.scene) return;
    const same = view === last?.view && matches === last.matches && state.sort === last.state.sort;
    if (same && state.fn === last.state.fn && scene.dark === last.dark) return;
    if (!same || scene.dark !== last.dark) this.fill(scene);
    if (!same) grid.element.scrollTop = 0;
    const index = grid.rows.indexOf(state.fn);
    // Whoever sorts or filters wants to see what comes first now.
    if (index >= 0 && state.fn !== last?.state.fn) {
      grid.setCursor(index);
    } else {
      grid.cursor = index;
      grid.paint();
    }
  }

  /** The functions, from the top down. */
  listed() {
    return this.grid.rows;
  }

  /** @param {Scene} scene */
  fill(scene) {
    const { view, state, matches } = scene;
    const columns = this.columns(scene);
    this.sort = state.sort || (view.profile.isDifference ? "-change" : "-self");
    const order = columns.find(({ key }) => key === this.sort.replace("-", ""))?.order ?? (() => 0);
    const sign = this.sort.startsWith("-") ? -1 : 1;
    const rows = view
      .functions()
      .filter((fn) => !matches || matches[fn])
      .map((fn) => ({ fn, value: order(fn) }))
      .sort(
        (a, b) =>
          sign * (Number(a.value > b.value) - Number(a.value < b.value)) ||
          view.now.total[b.fn] - view.now.total[a.fn],
      )
      .map(({ fn }) => fn);
    this.grid.setColumns(columns, this.sort);
    this.grid.setRows(rows, matches ? NO_MATCH : undefined);
    byId("function-count").textContent = countOf(rows.length, "functions");
  }

  /**
   * @param {Scene} scene
   * @returns {Column<number>[]}
   */
  columns({ view, palette }) {
    const { profile, now, unit } = view;
    /** @type {(costs: Costs, kind: "self" | "total") => (fn: number) => number} */
    const share = (costs, kind) => (fn) => costs.share(costs[kind][fn]);
    const [before, self, change] = changeColumns("Self", unit, (fn) => view.changeOf("self", fn));
    const [, , total] = changeColumns("Total", unit, (fn) => view.changeOf("total", fn));

    /** @type {Record<string, Column<number>>} */
    const columns = profile.isDifference
      ? { before, self, change, total }
      : {
          self: shareColumn("Self", share(now, "self")),
          total: shareColumn("Total", share(now, "total")),
          samples: FunctionList.amountColumn(view),
        };
    if (!profile.hasStacks) delete columns.total;
    columns.name = {
      title: "Function",
      width: "minmax(120px, 1fr)",
      style: "name",
      order: (fn) => shownName(profile, fn),
      cell: (fn) => {
        const name = fittedFunction(profile, fn);
        if (this.hints.has(fn)) name.append(make("span", "hint", ` ${this.hints.get(fn)}`));
        return name;
      },
    };
    columns.binary = {
      title: "Binary",
      width: profile.isDifference ? "minmax(60px, 11%)" : "minmax(60px, 20%)",
      style: "muted optional",
      order: (fn) => binaryName(profile, profile.functions.binary[fn]),
      cell: (fn) =>
        make(
          "span",
          "",
          swatch(palette.ofBinary(profile.functions.binary[fn])),
          binaryName(profile, profile.functions.binary[fn]),
        ),
    };
    return Object.entries(columns).map(([key, column]) => ({ ...column, key }));
  }

  /**
   * The self cost: in samples for CPU time, and otherwise in the event's own unit.
   * @param {View} view
   * @returns {Column<number>}
   */
  static amountColumn({ now, unit, showsWeight }) {
    const isCounted = !UNIT_SCALES[unit];
    const noun = unit.length <= 16 ? unit[0].toUpperCase() + unit.slice(1) : "Events";
    const [title, amounts, shownAs] =
      isCounted || showsWeight
        ? [isCounted ? noun : "Amount", now.self, unit]
        : ["Samples", now.samples, "samples"];
    return {
      title,
      width: `${Math.max(isCounted ? 96 : 78, 7 * title.length + 24)}px`,
      style: "number muted optional",
      cell: (fn) => formatAmount(amounts[fn], shownAs),
      order: (fn) => amounts[fn],
    };
  }
}
