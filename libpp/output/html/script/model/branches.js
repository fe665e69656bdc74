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
  file = -1;
  line = 0;
  /** Those calls are then merged into this branch. */
  callsItself = false;
  /** @type {number[]} What it adds up: these nodes' totals, or else these climbers. */
  nodes = [];
  /** @type {Climber[]} */
  climbers = [];

  /**
   * @param {View} view
   * @param {number} fn
   * @param {number} weight
   * @param {number} weightBefore
   * @param {() => Branch[]} grow
   * @param {number} noise Of the cost that this is a part of.
   */
  constructor(view, fn, weight, weightBefore, grow, noise = WITHIN_NOISE) {
    this.view = view;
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
 * Some nodes of one function and, below them, what they call.
 * @param {View} view
 * @param {number} fn
 * @param {number[]} nodes
 * @param {boolean} foldsRecursion
 * @returns {Branch}
 */
function calleeBranch(view, fn, nodes, foldsRecursion = false) {
  const { tree, now, before } = view;
  const isSampled = (/** @type {number} */ node) => now.nodeTotal[node] || before.nodeTotal[node];
  const levels = foldsRecursion ? nodes.slice() : nodes;
  for (const node of foldsRecursion ? levels : []) {
    for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child])
      if (tree.fn[child] === fn && isSampled(child)) levels.push(child);
  }
  const grow = () => {
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (const node of levels) {
      for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child])
        if (isSampled(child)) addToGroup(groups, tree.fn[child], child);
    }
    if (foldsRecursion) groups.delete(fn);
    return Array.from(groups, ([callee, group]) =>
      calleeBranch(view, callee, group, foldsRecursion),
    );
  };
  const total = (/** @type {Costs} */ costs) => sumOf(nodes, (node) => costs.nodeTotal[node]);
  const self = (/** @type {Costs} */ costs) => sumOf(levels, (node) => costs.nodeSelf[node]);
  const branch = new Branch(view, fn, total(now), total(before), grow, view.noiseOf("total", fn));
  branch.nodes = nodes;
  branch.self = self(now);
  branch.selfChange = new Change(self(before), branch.self, view.noiseOf("self", fn));
  branch.callsItself = levels.length > nodes.length;
  return branch;
}

/**
 * Weight on its way from `leaf` to the root.
 * @typedef {{leaf: number, node: number, now: number, before: number}} Climber
 */

/**
 * A frame of the inverted graph and, below it, its callers.
 * @param {View} view
 * @param {number} fn
 * @param {Climber[]} climbers At the callers' nodes.
 * @param {number} noise Of the function whose cost they carry.
 * @returns {Branch}
 */
function callerBranch(view, fn, climbers, noise) {
  const { tree } = view;
  const weight = sumOf(climbers, (climber) => climber.now);
  const branch = new Branch(
    view,
    fn,
    weight,
    sumOf(climbers, (climber) => climber.before),
    () => {
      /** @type {Map<number, Climber[]>} */
      const groups = new Map();
      // A branch grows only once, so its climbers can move on.
      for (const climber of climbers) {
        if (climber.node === ROOT) continue;
        addToGroup(groups, tree.fn[climber.node], climber);
        climber.node = tree.parent[climber.node];
      }
      return Array.from(groups, ([caller, group]) =>
        callerBranch(view, caller, group, fn < 0 ? view.noiseOf("self", caller) : noise),
      );
    },
    noise,
  );
  return Object.assign(branch, { climbers });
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
    if (now || before) climbers.push({ leaf: node, node, now, before });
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
    true,
  );
}

/**
 * A row has the samples on whose stack its chain of calls occurs, each once. So the caller of a
 * recursion has all of it, and callers inside the recursion have their part as well.
 * @param {View} view
 * @param {number} fn
 */
function callersOf(view, fn) {
  const { tree, now, before } = view;
  const noise = view.noiseOf("total", fn);

  /**
   * @param {number} caller
   * @param {{call: number, node: number}[]} chains
   *     From a node of `fn` up to one of `caller`, in the depth-first order of the former.
   * @returns {Branch}
   */
  const branchOf = (caller, chains) => {
    let [weight, weightBefore, counted, callsItself] = [0, 0, 0, false];
    for (const { call, node } of chains) {
      callsItself ||= tree.fn[tree.parent[node]] === caller;
      if (tree.start[call] < counted) continue;
      counted = tree.end[call];
      weight += now.nodeTotal[call];
      weightBefore += before.nodeTotal[call];
    }
    const grow = () => {
      /** @type {Map<number, typeof chains>} */
      const groups = new Map();
      for (const { call, node: inner } of chains) {
        let node = inner;
        while (tree.fn[node] === caller) node = tree.parent[node];
        if (node !== ROOT) addToGroup(groups, tree.fn[node], { call, node });
      }
      return Array.from(groups, ([outer, group]) => branchOf(outer, group));
    };
    const branch = new Branch(view, caller, weight, weightBefore, grow, noise);
    return Object.assign(branch, { callsItself });
  };

  const calls = tree.nodesOf(fn).filter((node) => now.nodeTotal[node] || before.nodeTotal[node]);
  const entries = calls.filter((node) => tree.fn[tree.parent[node]] !== fn);
  const chains = entries.map((call) => ({ call, node: call }));
  return Object.assign(branchOf(fn, chains), { callsItself: entries.length < calls.length });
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
