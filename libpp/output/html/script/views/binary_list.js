// The drill-down from binary to function to line, by self cost.

class BinaryList {
  /** @type {Scene | undefined} */
  scene;

  /** @param {Store} store */
  constructor(store) {
    this.outline = new Outline(byId("binaries"), store, {
      select: ({ branch: { fn, file, line } }) => {
        if (fn >= 0) store.go(choiceOf(fn, file, line), store.press);
      },
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view, state, matches } = scene;
    const last = this.scene;
    byId("binaries").hidden = state.list !== "binaries";
    this.scene = state.list === "binaries" ? scene : undefined;
    if (!this.scene) return;
    if (view !== last?.view || matches !== last.matches) this.fill(scene);

    // The cursor follows the choice, wherever that was made.
    const { fn, file, line } = state;
    const { rows, cursor } = this.outline.grid;
    const at = rows[cursor]?.branch;
    const isNew = fn !== last?.state.fn || line !== last.state.line || matches !== last.matches;
    if (!isNew || (at?.fn === fn && at.line === line) || !this.listed().includes(fn)) return;
    const { binaries, functions } = view.profile;
    const isListed = BinaryList.linesOf(view, fn).some((each) => each.line === line && line > 0);
    const place = isListed ? [BinaryList.lineLabel(view.profile, file, line)] : [];
    this.outline.reveal([binaries.path[functions.binary[fn]], fn, ...place]);
  }

  /** The functions, from the top down. */
  listed() {
    return this.outline.roots.flatMap(({ children }) => children.map(({ fn }) => fn));
  }

  /** @param {Scene} scene */
  fill({ view, matches }) {
    /** @type {Map<number, Branch[]>} */
    const groups = new Map();
    for (const fn of view.functions()) {
      if (matches && !matches[fn]) continue;
      const branch = new Branch(
        view,
        fn,
        view.now.self[fn],
        view.before.self[fn],
        () => BinaryList.linesOf(view, fn),
        view.noiseOf("self", fn),
      );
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
    if (matches) this.outline.memories.delete("matches"); // so that none is hidden
    this.outline.show(view, roots, {
      key: matches ? "matches" : "all",
      cost: "Self",
      name: "Binary, function, line",
      openDepth: 1,
      opensRoots: Boolean(matches),
      whyEmpty: matches ? NO_MATCH : undefined,
    });
    byId("function-count").textContent = countOf(this.listed().length, "functions");
  }

  /**
   * @param {Profile} profile
   * @param {number} file
   * @param {number} line
   */
  static lineLabel({ files }, file, line) {
    return line > 0 ? `${baseName(files[file] ?? "")}:${line}` : "";
  }

  /**
   * @param {View} view
   * @param {number} fn
   */
  static linesOf(view, fn) {
    const { places, isDifference } = view.profile;
    if (isDifference) return []; // lines move between builds
    /** @type {Map<string, number[]>} */
    const groups = new Map();
    const weights = view.selfByPlace();
    places.fn.forEach((owner, place) => {
      if (owner !== fn || !weights[place]) return;
      const label = BinaryList.lineLabel(view.profile, places.file[place], places.line[place]);
      addToGroup(groups, label, place);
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
      branch.file = places.file[group[0]];
      branch.line = places.line[group[0]];
      return branch;
    });
  }
}
