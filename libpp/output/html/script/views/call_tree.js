// The stacks, merged by function. It is built once; filters only change the costs on it.

const ROOT = 0;

class CallTree {
  /** @param {Profile} profile */
  constructor({ stacks, places, functions }) {
    const capacity = stacks.up.length + 1;
    this.size = 1;
    // A parent comes before its children.
    this.parent = new Int32Array(capacity);
    this.fn = new Int32Array(capacity).fill(-1);
    // ROOT ends each list of children.
    this.firstChild = new Int32Array(capacity);
    this.nextSibling = new Int32Array(capacity);
    this.nodeOfStack = new Int32Array(stacks.up.length);

    // A Map of millions of pairs would take seconds to fill.
    const slots = new Int32Array(2 ** Math.ceil(Math.log2(capacity * 2)));
    stacks.up.forEach((up, stack) => {
      const parent = up ? this.nodeOfStack[stack - up] : ROOT;
      this.nodeOfStack[stack] = this.findOrAdd(slots, parent, places.fn[stacks.place[stack]]);
    });
    // Whether the node's function is also among its ancestors, so that totals count it once.
    this.isRecursive = new Uint8Array(this.size);
    // The nodes in depth-first order, in which those under a node are at [start, end).
    this.order = new Int32Array(this.size);
    this.start = new Int32Array(this.size);
    this.end = new Int32Array(this.size);
    this.walk(functions.name.length);
  }

  /**
   * @param {Int32Array} slots An open-addressed hash table of nodes.
   * @param {number} parent
   * @param {number} fn
   */
  findOrAdd(slots, parent, fn) {
    const mask = slots.length - 1;
    let slot = ((Math.imul(parent, 0x9e3779b1) + Math.imul(fn, 0x85ebca6b)) >>> 5) & mask;
    for (; slots[slot]; slot = (slot + 1) & mask) {
      if (this.parent[slots[slot]] === parent && this.fn[slots[slot]] === fn) return slots[slot];
    }
    const node = (slots[slot] = this.size++);
    this.parent[node] = parent;
    this.fn[node] = fn;
    this.nextSibling[node] = this.firstChild[parent];
    this.firstChild[parent] = node;
    return node;
  }

  /** @param {number} functionCount */
  walk(functionCount) {
    const active = new Int32Array(functionCount);
    let position = 1;
    for (let node = this.firstChild[ROOT]; node !== ROOT;) {
      this.isRecursive[node] = active[this.fn[node]]++ > 0 ? 1 : 0;
      this.start[node] = position;
      this.order[position++] = node;
      let next = this.firstChild[node];
      for (; next === ROOT && node !== ROOT; node = this.parent[node]) {
        active[this.fn[node]]--;
        this.end[node] = position;
        next = this.nextSibling[node];
      }
      node = next;
    }
  }

  /** The number of nodes on the longest path, with the root. */
  height() {
    const depths = new Int32Array(this.size);
    for (let node = 1; node < this.size; node++) depths[node] = depths[this.parent[node]] + 1;
    return depths.reduce((most, depth) => Math.max(most, depth)) + 1;
  }

  /**
   * In depth-first order.
   * @param {number} fn
   */
  nodesOf(fn) {
    const nodes = [];
    for (let i = 1; i < this.size; i++)
      if (this.fn[this.order[i]] === fn) nodes.push(this.order[i]);
    return nodes;
  }
}
