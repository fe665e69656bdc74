// Puts the page together. Each change of state makes one Scene, which every part then shows.

/**
 * @typedef {object} Scene
 * @property {State} state With the defaults that depend on the profile filled in.
 * @property {View} view The same object for as long as the filters stay the same.
 * @property {boolean[] | null} matches By function; the same for as long as the search is.
 * @property {Palette} palette
 * @property {boolean} dark
 */

class Page {
  /** @type {Scene | undefined} */
  scene;
  frameRequest = 0;

  /** @param {Profile} profile */
  constructor(profile) {
    const store = (this.store = new Store(profile.menus, () => this.requestFrame()));
    this.tree = new CallTree(profile);
    this.whole = new View(profile, this.tree, DEFAULT_STATE);
    this.palette = new Palette(this.whole);
    this.theme = new Theme(store.onChange);
    this.search = new Search(store, profile);
    this.functions = new FunctionList(store, profile);
    this.binaries = new BinaryList(store);

    showHeader(profile);
    connectControls(store);
    connectSplitter();
    // A shallow flame graph leaves the rest of its room to the tables.
    document.body.style.setProperty("--flame-rows", String(this.tree.height()));
    const level = profile.events.findIndex(
      ({ isLevel }, i) => isLevel && profile.counts.event.includes(i),
    );
    this.parts = [
      new Toolbar(store, profile),
      new Timeline(store, profile),
      ...(profile.states ? [new ThreadLanes(store, profile, profile.states)] : []),
      ...(level >= 0 ? [new LevelChart(store, profile, level)] : []),
      new FlameGraph(store),
      this.functions,
      this.binaries,
      new Details(store),
    ];
  }

  /** However fast the pointer moves, the page is worked out once for each frame. */
  requestFrame() {
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = requestAnimationFrame(() => this.show());
  }

  show() {
    const { whole, palette, scene: last } = this;
    const { profile } = whole;
    const state = { ...this.store.state };
    const view =
      [last?.view, whole].find((known) => known?.isFor(state)) ??
      new View(profile, this.tree, state);
    const defaults = (this.store.defaults = /** @type {Partial<State>} */ ({}));
    if (!(profile.functions.binary[state.fn] >= 0)) defaults.fn = Page.hottest(view);
    if (!state.detail) defaults.detail = Page.firstDetail(profile);
    Object.assign(state, defaults);

    const matches = this.search.matchesOf(state.search);
    const dark = (palette.dark = this.theme.isDark);
    if (dark !== last?.dark) document.documentElement.dataset.theme = dark ? "dark" : "light";

    const scene = (this.scene = { state, view, matches, palette, dark });
    const pane = focusedPane();
    showTabs(state);
    for (const part of this.parts) part.show(scene);
    if (pane && !document.activeElement?.closest(".grid:not([hidden])")) focusPane(pane);
    this.search.show(state, (state.list === "binaries" ? this.binaries : this.functions).listed());
  }

  /**
   * The function with the most self cost or, in a difference, the greatest real change.
   * @param {View} view
   */
  static hottest(view) {
    const named = view.profile.comparison?.named ?? [];
    const isIdle = (/** @type {number} */ fn) =>
      binaryName(view.profile, view.profile.functions.binary[fn]) === "[idle]";
    const listed = view.functions().filter((fn) => (named.length ? named[fn] : !isIdle(fn)));
    const changed = listed.filter((fn) => view.changeOf("self", fn).isReal);
    const size = (/** @type {number} */ fn) =>
      changed.length ? Math.abs(view.changeOf("self", fn).amount) : view.now.self[fn];
    return (changed.length ? changed : listed).reduce(
      (best, fn) => (best < 0 || size(fn) > size(best) ? fn : best),
      -1,
    );
  }

  /** @param {Profile} profile */
  static firstDetail({ hasStacks, files }) {
    if (hasStacks) return "callers";
    return files.length ? "source" : "assembly";
  }
}

async function openPage() {
  try {
    const profile = await decodeProfile(byId("profile").textContent ?? "");
    byId("page").hidden = false;
    new Page(profile).show();
    byId("loading").hidden = true;
  } catch (error) {
    byId("page").hidden = true;
    byId("loading").textContent =
      "This profile cannot be shown. The file may be incomplete, or " +
      `the browser too old. (${error})`;
    throw error;
  }
}

openPage();
