// The table of functions.

class FunctionList {
  /** @type {Scene | undefined} */
  scene;
  sort = "";

  /** @param {Store} store */
  constructor(store) {
    /** @type {Grid<number>} */
    this.grid = new Grid(byId("functions"), {
      select: (fn) => store.adjust({ fn, line: 0 }),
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
    const last = this.scene;
    this.scene = scene;
    this.grid.element.hidden = state.list === "binaries";
    const same =
      view === last?.view &&
      matches === last.matches &&
      state.sort === last.state.sort &&
      scene.dark === last.dark;
    if (!same) this.fill(scene);
    const index = this.grid.rows.indexOf(state.fn);
    if (index >= 0 && state.fn !== last?.state.fn) this.grid.setCursor(index);
    else if (state.sort !== last?.state.sort || matches !== last.matches)
      this.grid.element.scrollTop = 0;
    this.grid.cursor = index;
    this.grid.paint();
  }

  /** @param {Scene} scene */
  fill(scene) {
    const { view, state, matches } = scene;
    const columns = FunctionList.columns(scene);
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
    this.grid.setRows(rows, matches ? "No function matches the search." : undefined);
    byId("function-count").textContent = countOf(rows.length, "function");
  }

  /**
   * @param {Scene} scene
   * @returns {Column<number>[]}
   */
  static columns({ view, palette }) {
    const { profile, now, unit, showsWeight } = view;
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
          samples: {
            title: showsWeight ? "Amount" : "Samples",
            width: "78px",
            style: "number muted optional",
            cell: (fn) =>
              showsWeight ? formatWeight(now.self[fn], unit) : formatCount(now.samples[fn]),
            order: (fn) => (showsWeight ? now.self : now.samples)[fn],
          },
        };
    if (!profile.hasStacks) delete columns.total;
    columns.name = textColumn(
      "Function",
      "minmax(120px, 1fr)",
      "name",
      (fn) => profile.functions.name[fn],
    );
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
}
