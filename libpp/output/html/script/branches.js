// The trees that the page shows. A branch works out its children only when it is opened or drawn,
// so the cost of a view follows the size of the screen rather than that of the profile.

class Branch {
  /** @type {Branch[] | undefined} */
  #children;
  /** @type {number | undefined} The part of `weight` that is the function's own. */
  self;
  /** @type {Change | undefined} */
  selfChange;
  /** @type {string | undefined} In place of the function's name. */
  label;
  line = 0;

  /**
   * @param {View} view
   * @param {number} fn
   * @param {number} weight
   * @param {number} weightBefore
   * @param {() => Branch[]} grow
   * @param {number} noise Of the cost that this is a part of.
   */
  constructor(view, fn, weight, weightBefore, grow, noise = WITHIN_NOISE) {
    this.fn = fn;
    this.weight = weight;
    this.share = view.now.share(weight);
    this.change = new Change(weightBefore, weight, noise);
    // In a difference, code that has gone keeps some room.
    this.size = weight + weightBefore;
    this.grow = grow;
  }

  /** Largest first. */
  get children() {
    this.#children ??= this.grow().sort((a, b) => b.size - a.size || a.fn - b.fn);
    return this.#children;
  }
}

/**
 * @template Key, Item
 * @param {Map<Key, Item[]>} groups
 * @param {Key} key
 * @param {Item} item
 */
function addToGroup(groups, key, item) {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} valueOf
 */
function sumOf(items, valueOf) {
  return items.reduce((sum, item) => sum + valueOf(item), 0);
}

/**
 * Costs per run are fractions, whose rounding must not leave a caller that had nothing.
 * @param {number} whole
 * @param {number} part
 */
function remainder(whole, part) {
  return whole - part > whole * 1e-12 ? whole - part : 0;
}

/**
 * Some nodes of one function and, below them, what they call.
 * @param {View} view
 * @param {number} fn
 * @param {number[]} nodes
 * @returns {Branch}
 */
function calleeBranch(view, fn, nodes) {
  const { tree, now, before } = view;
  const weigh = (/** @type {Float64Array} */ costs) => sumOf(nodes, (node) => costs[node]);
  const grow = () => {
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (const node of nodes) {
      for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child]) {
        if (now.nodeTotal[child] || before.nodeTotal[child])
          addToGroup(groups, tree.fn[child], child);
      }
    }
    return Array.from(groups, ([callee, group]) => calleeBranch(view, callee, group));
  };
  const noise = view.noiseOf("total", fn);
  const branch = new Branch(view, fn, weigh(now.nodeTotal), weigh(before.nodeTotal), grow, noise);
  branch.self = weigh(now.nodeSelf);
  branch.selfChange = new Change(weigh(before.nodeSelf), branch.self, view.noiseOf("self", fn));
  return branch;
}

/** @typedef {{node: number, now: number, before: number}} Climber Weight on its way to the root. */

/**
 * A function and, below it, its callers.
 * @param {View} view
 * @param {number} fn
 * @param {Climber[]} climbers At the callers' nodes.
 * @param {number} noise Of the function whose cost they carry.
 * @returns {Branch}
 */
function callerBranch(view, fn, climbers, noise) {
  const { tree } = view;
  const weight = sumOf(climbers, (climber) => climber.now);
  return new Branch(
    view,
    fn,
    weight,
    sumOf(climbers, (climber) => climber.before),
    () => {
      /** @type {Map<number, Climber[]>} */
      const groups = new Map();
      for (const { node, now, before } of climbers) {
        if (node !== ROOT)
          addToGroup(groups, tree.fn[node], { node: tree.parent[node], now, before });
      }
      return Array.from(groups, ([caller, group]) =>
        callerBranch(view, caller, group, fn < 0 ? view.noiseOf("self", caller) : noise),
      );
    },
    noise,
  );
}

/** @param {View} view */
function topDownTree(view) {
  return calleeBranch(view, -1, [ROOT]);
}

/** @param {View} view */
function invertedTree(view) {
  const climbers = [];
  for (let node = 1; node < view.tree.size; node++) {
    const now = view.now.nodeSelf[node];
    const before = view.before.nodeSelf[node];
    if (now || before) climbers.push({ node, now, before });
  }
  return callerBranch(view, -1, climbers, view.noiseOf("total", -1));
}

/**
 * Each sample counts once, from the outermost call of the function.
 * @param {View} view
 * @param {number} fn
 */
function descendantsOf(view, fn) {
  return calleeBranch(
    view,
    fn,
    view.tree.nodesOf(fn).filter((node) => !view.tree.isRecursive[node]),
  );
}

/**
 * Each sample counts once, from the innermost call of the function.
 * @param {View} view
 * @param {number} fn
 */
function callersOf(view, fn) {
  const { tree, now, before } = view;
  /** @type {Map<number, Climber>} */
  const calls = new Map();
  for (const node of tree.nodesOf(fn)) {
    const call = {
      node: tree.parent[node],
      now: now.nodeTotal[node],
      before: before.nodeTotal[node],
    };
    calls.set(node, call);
    if (!tree.isRecursive[node]) continue;
    let outer = call.node;
    while (tree.fn[outer] !== fn) outer = tree.parent[outer];
    const outerCall = /** @type {Climber} */ (calls.get(outer));
    outerCall.now = remainder(outerCall.now, call.now);
    outerCall.before = remainder(outerCall.before, call.before);
  }
  return callerBranch(
    view,
    fn,
    [...calls.values()].filter((call) => call.now || call.before),
    view.noiseOf("total", fn),
  );
}

/**
 * A function and its direct callers or callees, which is all that arcs can tell.
 * @param {View} view
 * @param {number} fn
 * @param {boolean} callers
 */
function arcsOf(view, fn, callers) {
  const { arcs } = view.profile;
  const [near, far] = callers ? [arcs.callee, arcs.caller] : [arcs.caller, arcs.callee];
  const passes = rowFilter(view.profile, arcs, view.state);
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  // A function's calls of itself were counted once for each level, so they are no share of anything.
  near.forEach((end, row) => end === fn && far[row] !== fn && addToGroup(groups, far[row], row));
  const branches = Array.from(groups, ([other, rows]) => {
    const weight = sumOf(rows.filter(passes), (row) => arcs.weight[row]);
    return new Branch(view, other, weight, 0, () => []);
  });
  return branches.filter((branch) => branch.size > 0).sort((a, b) => b.size - a.size);
}
