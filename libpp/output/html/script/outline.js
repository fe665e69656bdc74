// A tree of branches, shown as a table whose rows open and close.

const INDENT = 12;
const LEAST_NAME_WIDTH = 260;

/**
 * What the reader did to a row. It outlives the branch, which any filter replaces.
 * @typedef {{open?: boolean, below: Map<string | number, Memo>}} Memo
 */

/** @typedef {{branch: Branch, memo: Memo, depth: number, open: boolean}} Twig */

/**
 * @typedef {object} OutlineLook
 * @property {string} key Trees with one key share what is open, and the cursor.
 * @property {string} cost The titles of the columns.
 * @property {string} name
 * @property {boolean} [hasSelf]
 * @property {number} openDepth How far it starts open, as long as it does not fork.
 * @property {boolean} [opensRoots] Even if there are several.
 * @property {string} [whyEmpty]
 */

class Outline {
  /** @type {Map<string, Memo & {cursor?: Memo}>} */
  memories = new Map();
  /** @type {Memo & {cursor?: Memo}} Of the tree that is shown. */
  memory = { below: new Map() };
  /** @type {Branch[]} */
  roots = [];
  /** @type {OutlineLook | undefined} */
  look;

  /**
   * @param {HTMLElement} element
   * @param {Store} store
   * @param {GridHandlers<Twig>} handlers
   */
  constructor(element, store, handlers) {
    /** @type {Grid<Twig>} */
    this.grid = new Grid(element, {
      select: (twig) => {
        this.showName(twig);
        handlers.select?.(twig);
      },
      activate: ({ branch: { fn, file, line } }) => {
        if (!(this.profile && this.profile.functions.binary[fn] >= 0)) {
          this.toggle(this.grid.cursor);
          return;
        }
        store.go(choiceOf(fn, file, line));
        focusPane("detail");
      },
      decorate: ({ open, branch }, row) => {
        if (branch.children.length) row.ariaExpanded = String(open);
      },
    });
    element.role = "treegrid";
    onKeys(element, {
      ArrowRight: () => this.stepIn(),
      ArrowLeft: () => this.stepOut(),
      "*": () => this.openHeaviestPath(),
    });
  }

  /**
   * @param {View} view
   * @param {Branch[]} roots
   * @param {OutlineLook} look
   */
  show({ profile, now, unit }, roots, look) {
    /** @type {Column<Twig>[]} */
    const columns = [];
    if (profile.isDifference) {
      const changeOf = (/** @type {Twig} */ { branch }) => branch.change;
      columns.push(...changeColumns(look.cost, unit, changeOf));
    } else {
      columns.push(shareColumn(look.cost, ({ branch }) => branch.share));
      if (look.hasSelf)
        columns.push(shareColumn("Self", ({ branch }) => now.share(branch.self ?? 0)));
    }
    columns.push({
      title: look.name,
      width: "minmax(120px, 1fr)",
      style: "name",
      cell: (twig) => this.nameCell(profile, twig),
    });
    this.grid.setColumns(columns);

    this.memory.cursor = this.grid.rows[this.grid.cursor]?.memo ?? this.memory.cursor;
    this.memory = this.memories.get(look.key) ?? { below: new Map() };
    this.memories.set(look.key, this.memory);
    this.profile = profile;
    this.roots = roots;
    this.look = look;
    this.grid.setRows([]); // or scrolling would lay the old rows out once more
    this.grid.element.scrollTo(0, 0);
    this.fill(this.memory.cursor);
  }

  /**
   * @param {Memo} parent
   * @param {string | number} name A branch's label, or else its function.
   * @returns {Memo}
   */
  static memoOf(parent, name) {
    const memo = parent.below.get(name) ?? { below: new Map() };
    parent.below.set(name, memo);
    return memo;
  }

  /** @param {Memo | undefined} cursor */
  fill(cursor) {
    if (!this.look) return;
    const { openDepth, opensRoots, whyEmpty } = this.look;
    /** @type {Twig[]} */
    const twigs = [];
    /** @type {Twig[]} */
    const waiting = [];
    /** @type {(branches: Branch[], parent: Memo, depth: number) => void} */
    const add = (branches, parent, depth) => {
      // Down to the first fork, so that no branch pushes its siblings out of sight.
      const isTrunk = branches.length === 1 && twigs.length === depth && !waiting.length;
      const startsOpen = (isTrunk && depth < openDepth) || (depth === 0 && Boolean(opensRoots));
      for (const branch of branches.toReversed()) {
        const memo = Outline.memoOf(parent, branch.label ?? branch.fn);
        if (startsOpen) memo.open ??= true;
        const open = Boolean(memo.open) && branch.children.length > 0;
        waiting.push({ branch, memo, depth, open });
      }
    };
    add(this.roots, this.memory, 0);
    let deepest = 0;
    for (let twig; (twig = waiting.pop());) {
      twigs.push(twig);
      deepest = Math.max(deepest, twig.depth);
      if (twig.open) add(twig.branch.children, twig.memo, twig.depth + 1);
    }
    this.grid.widenTo(deepest * INDENT + LEAST_NAME_WIDTH);
    this.grid.setRows(twigs, whyEmpty);
    const index = twigs.findIndex(({ memo }) => memo === cursor);
    if (index >= 0) this.showName(twigs[index]);
    this.grid.setCursor(Math.max(index, 0));
  }

  /**
   * Scrolls sideways if a deep row's name is out of sight.
   * @param {Twig} twig
   */
  showName({ depth }) {
    const { element, pinnedWidth } = this.grid;
    const spare = Math.max(0, element.clientWidth - pinnedWidth - LEAST_NAME_WIDTH);
    element.scrollLeft = clamp(element.scrollLeft, depth * INDENT - spare, depth * INDENT);
  }

  /**
   * @param {Profile} profile
   * @param {Twig} twig
   */
  nameCell(profile, twig) {
    const { fn, label, children, callsItself } = twig.branch;
    const arrow = twig.open ? "▾" : "▸";
    const twisty = make("span", "twisty", children.length ? arrow : " ");
    twisty.style.marginLeft = `${twig.depth * INDENT}px`;
    twisty.addEventListener("click", (event) => {
      event.stopPropagation();
      this.toggle(this.grid.rows.indexOf(twig));
    });
    const name = label === undefined ? fittedFunction(profile, fn) : fittedPath(label);
    if (callsItself) name.append(make("span", "hint", " (recursive)"));
    name.prepend(twisty);
    return name;
  }

  /** @param {number} index */
  toggle(index) {
    const twig = this.grid.rows[index];
    if (!twig) return;
    twig.memo.open = !twig.open;
    this.fill(twig.memo);
  }

  /**
   * Opens the way to a row, and puts the cursor on it.
   * @param {(string | number)[]} path Labels, or else functions.
   */
  reveal(path) {
    /** @type {Memo} */
    let memo = this.memory;
    for (const name of path) {
      memo.open = true;
      memo = Outline.memoOf(memo, name);
    }
    this.fill(memo);
  }

  /** From the cursor down, for as long as the largest child outweighs the function's own cost. */
  openHeaviestPath() {
    const twig = this.grid.rows[this.grid.cursor];
    if (!twig) return;
    let { branch, memo } = twig;
    do {
      const [largest] = branch.children;
      if (!largest) break;
      memo.open = true;
      memo = Outline.memoOf(memo, largest.label ?? largest.fn);
      branch = largest;
    } while (branch.children[0]?.weight >= (branch.self ?? 0));
    this.fill(memo);
    this.grid.moveTo(this.grid.cursor);
  }

  stepIn() {
    const { rows, cursor } = this.grid;
    if (rows[cursor]?.open === false) this.toggle(cursor);
    else this.grid.moveTo(cursor + 1);
  }

  stepOut() {
    const { rows, cursor } = this.grid;
    const twig = rows[cursor];
    if (twig?.open) this.toggle(cursor);
    else if (twig?.depth)
      this.grid.moveTo(rows.findLastIndex((up, i) => i < cursor && up.depth < twig.depth));
  }
}
