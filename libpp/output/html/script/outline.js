// A tree of branches, shown as a table whose rows open and close.

/** @typedef {{branch: Branch, depth: number, open: boolean}} Twig */

class Outline {
  /**
   * @param {HTMLElement} element
   * @param {GridHandlers<Twig>} handlers
   */
  constructor(element, handlers) {
    /** @type {Grid<Twig>} */
    this.grid = new Grid(element, handlers);
    onKeys(element, { ArrowRight: () => this.stepIn(), ArrowLeft: () => this.stepOut() });
  }

  /**
   * @param {View} view
   * @param {Branch[]} roots
   * @param {{cost: string, name: string, hasSelf?: boolean, openDepth: number, whyEmpty?: string}} look
   */
  show({ profile, now, unit }, roots, { cost, name, hasSelf, openDepth, whyEmpty }) {
    /** @type {Column<Twig>[]} */
    const columns = [];
    if (profile.isDifference) {
      columns.push(...changeColumns(cost, unit, (/** @type {Twig} */ { branch }) => branch.change));
    } else {
      columns.push(shareColumn(cost, ({ branch }) => branch.share));
      if (hasSelf) columns.push(shareColumn("Self", ({ branch }) => now.share(branch.self ?? 0)));
    }
    columns.push({
      title: name,
      width: "minmax(120px, 1fr)",
      style: "name",
      cell: (twig) =>
        this.nameCell(twig, twig.branch.label ?? profile.functions.name[twig.branch.fn]),
    });
    this.grid.setColumns(columns);

    const twigs = roots.map((branch) => ({ branch, depth: 0, open: false }));
    // It starts open down to the first fork, so that no branch pushes its siblings out of sight.
    for (let i = 0; i < openDepth && twigs.length === i + 1; i++) Outline.open(twigs, i);
    this.grid.setRows(twigs, whyEmpty);
    this.grid.setCursor(-1);
  }

  /**
   * @param {Twig} twig
   * @param {string} name
   */
  nameCell(twig, name) {
    const arrow = twig.open ? "▾" : "▸";
    const twisty = make("span", "twisty", twig.open || twig.branch.children.length ? arrow : " ");
    twisty.style.setProperty("--depth", String(twig.depth));
    twisty.addEventListener("click", (event) => {
      event.stopPropagation();
      this.toggle(this.grid.rows.indexOf(twig));
    });
    const cell = new DocumentFragment();
    cell.append(twisty, name);
    return cell;
  }

  /**
   * @param {Twig[]} twigs
   * @param {number} index
   */
  static open(twigs, index) {
    const twig = twigs[index];
    const rest = twigs.splice(index + 1);
    for (const branch of twig.branch.children)
      twigs.push({ branch, depth: twig.depth + 1, open: false });
    for (const other of rest) twigs.push(other);
    twig.open = twig.branch.children.length > 0;
  }

  /** @param {number} index */
  toggle(index) {
    const twigs = this.grid.rows;
    const twig = twigs[index];
    if (!twig) return;
    if (twig.open) {
      let end = index + 1;
      while (twigs[end]?.depth > twig.depth) end++;
      twigs.splice(index + 1, end - index - 1);
      twig.open = false;
    } else {
      Outline.open(twigs, index);
    }
    this.grid.setRows(twigs);
    this.grid.setCursor(index);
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
