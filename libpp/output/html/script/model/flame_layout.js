// Where the frames of a flame graph go.

const NARROWEST_FRAME = 0.5;
const TRUNK_SHARE = 0.9;

/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 * @property {{x: number, width: number}} [crumbs] The children that are too narrow for boxes.
 */

class FlameLayout {
  /**
   * @param {Branch} root
   * @param {string} zoom As State has it. It is followed as far as the tree allows.
   * @param {number} width
   */
  constructor(root, zoom, width) {
    /** @type {Box} */
    let box = { branch: root, parent: null, depth: 0, x: 0, width };
    /** @type {Box[][]} By depth, from left to right. */
    this.rows = [[box]];
    for (const fn of zoom ? zoom.split(".").map(Number) : []) {
      const branch = box.branch.children.find((child) => child.fn === fn);
      if (!branch) break;
      box = { branch, parent: box, depth: box.depth + 1, x: 0, width };
      this.rows.push([box]);
    }
    this.zoomed = box;

    const scale = width / box.branch.size;
    for (
      let row = FlameLayout.below([box], scale);
      row.length;
      row = FlameLayout.below(row, scale)
    ) {
      this.rows.push(row);
    }
  }

  /**
   * @param {Box[]} row
   * @param {number} scale
   */
  static below(row, scale) {
    /** @type {Box[]} */
    const boxes = [];
    for (const parent of row) {
      let { x } = parent;
      for (const branch of parent.branch.children) {
        const width = branch.size * scale;
        if (width < NARROWEST_FRAME) {
          const all = sumOf(parent.branch.children, ({ size }) => size) * scale;
          parent.crumbs = { x, width: parent.x + all - x };
          break;
        }
        boxes.push({ branch, parent, depth: parent.depth + 1, x, width });
        x += width;
      }
    }
    return boxes;
  }

  /** The depth of the last frame that has nearly the whole width. */
  endOfTrunk() {
    const [[root]] = this.rows;
    return this.rows.findLastIndex(([first]) => first.width >= root.width * TRUNK_SHARE);
  }

  /**
   * @param {number} depth
   * @param {number} x
   */
  boxAt(depth, x) {
    return this.rows[depth]?.find((box) => x >= box.x && x < box.x + box.width);
  }

  /**
   * @param {Box} box
   * @param {number} step
   */
  beside(box, step) {
    const row = this.rows[box.depth];
    return row[row.indexOf(box) + step];
  }

  /** @param {Box} box */
  firstChild(box) {
    return this.rows[box.depth + 1]?.find((child) => child.parent === box);
  }

  /** @param {Box} box */
  static zoomOf(box) {
    const path = [];
    for (let step = box; step.parent; step = step.parent) path.push(step.branch.fn);
    return path.reverse().join(".");
  }
}
