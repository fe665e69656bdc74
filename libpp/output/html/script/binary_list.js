// The drill-down from binary to function to line, by self cost.

class BinaryList {
  /** @type {Scene | undefined} */
  scene;

  /** @param {Store} store */
  constructor(store) {
    this.outline = new Outline(byId("binaries"), {
      select: ({ branch: { fn, line } }) => {
        if (fn >= 0) store.adjust({ fn, line, ...(line > 0 && { detail: "source" }) });
      },
      activate: () => this.outline.toggle(this.outline.grid.cursor),
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view, state, matches } = scene;
    byId("binaries").hidden = state.list !== "binaries";
    if (state.list !== "binaries" || (view === this.scene?.view && matches === this.scene.matches))
      return;
    this.scene = scene;

    /** @type {Map<number, Branch[]>} */
    const groups = new Map();
    for (const fn of view.functions()) {
      const branch = new Branch(
        view,
        fn,
        view.now.self[fn],
        view.before.self[fn],
        () => BinaryList.linesOf(view, fn),
        view.noiseOf("self", fn),
      );
      if (branch.size && (!matches || matches[fn]))
        addToGroup(groups, view.profile.functions.binary[fn], branch);
    }
    const roots = Array.from(groups, ([binary, functions]) => {
      const weigh = (/** @type {Costs} */ costs) => sumOf(functions, ({ fn }) => costs.self[fn]);
      const branch = new Branch(
        view,
        -1,
        weigh(view.now),
        weigh(view.before),
        () => functions,
        view.noiseOf("self", -1),
      );
      branch.label = view.profile.binaries.path[binary];
      return branch;
    }).sort((a, b) => b.size - a.size);
    this.outline.show(view, roots, {
      cost: "Self",
      name: "Binary, function, line",
      openDepth: 1,
    });
  }

  /**
   * @param {View} view
   * @param {number} fn
   */
  static linesOf(view, fn) {
    const { places, files, isDifference } = view.profile;
    if (isDifference) return []; // lines move between builds
    /** @type {Map<string, number[]>} */
    const groups = new Map();
    const weights = view.selfByPlace();
    places.fn.forEach((owner, place) => {
      if (owner !== fn || !weights[place]) return;
      const known = places.line[place] > 0;
      addToGroup(
        groups,
        known ? `${baseName(files[places.file[place]])}:${places.line[place]}` : "",
        place,
      );
    });
    if (groups.size === 1 && groups.has("")) return [];
    return Array.from(groups, ([label, group]) => {
      const branch = new Branch(
        view,
        fn,
        sumOf(group, (place) => weights[place]),
        0,
        () => [],
      );
      branch.label = label || "(no line)";
      branch.line = places.line[group[0]];
      return branch;
    });
  }
}
