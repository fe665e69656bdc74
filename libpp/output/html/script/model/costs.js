// What the samples that pass the filters add up to.

/**
 * Whether a row of counts or arcs passes every filter but time.
 * @param {Profile} profile
 * @param {Tagged} rows
 * @param {State} state
 * @returns {(row: number) => boolean}
 */
function rowFilter({ menus }, rows, { event, chosen }) {
  const active = menus.filter(({ key }) => key in chosen);
  const wanted = active[0]?.ofContext.map((_, context) =>
    active.every(({ key, ofContext }) => ofContext[context] === chosen[key]),
  );
  return (row) => rows.event[row] === event && (!wanted || wanted[rows.context[row]]);
}

/**
 * The share of a period that lies between two times.
 * @param {Profile["periods"]} periods
 * @param {number} period
 * @param {number} from
 * @param {number} to
 */
function overlapOf({ begin, end }, period, from, to) {
  const overlap = Math.min(end[period], to) - Math.max(begin[period], from);
  return Math.max(overlap, 0) / (end[period] - begin[period]);
}

/**
 * For each period, the share of its counts that the chosen time takes in.
 * @param {Profile} profile
 * @param {State} state
 * @param {Reading | undefined} reading
 */
function periodShares({ periods, events }, { event, from, to }, reading) {
  return periods.begin.map((begin, i) => {
    if (reading) return Number(i === reading.period);
    if (from >= to) return 1;
    if (events[event]?.hasStates) return overlapOf(periods, i, from, to);
    const middle = (begin + periods.end[i]) / 2;
    return Number(middle >= from && middle < to);
  });
}

/** The weights of one profile, or the costs of one side of a difference. */
class Costs {
  /**
   * @param {Profile} profile
   * @param {CallTree} tree
   * @param {State} state
   * @param {number} side
   */
  constructor(profile, tree, state, side) {
    const { counts, events, functions, stacks } = profile;
    const scale = profile.comparison?.scales[side] ?? 1;
    this.sum = 0;
    this.sampleSum = 0;
    this.stackSelf = new Float64Array(stacks.up.length);
    this.nodeSelf = new Float64Array(tree.size);
    this.self = new Float64Array(functions.name.length);
    this.total = new Float64Array(functions.name.length);
    this.samples = new Float64Array(functions.name.length);

    this.nodeTotal = this.nodeSelf;
    if (side === 1 && !profile.isDifference) return;

    const passes = rowFilter(profile, counts, state);
    if (events[state.event]?.isLevel && counts.event.includes(state.event))
      this.reading = chosenReading(readingsOf(profile, state), state);
    const inTime = periodShares(profile, state, this.reading);
    const charged = counts.charged ?? counts.stack;
    for (let row = 0; row < counts.stack.length; row++) {
      if (counts.side[row] !== side || !passes(row) || !inTime[counts.period[row]]) continue;
      const weight = counts.weight[row] * scale * inTime[counts.period[row]];
      const node = tree.nodeOfStack[counts.stack[row]];
      const fn = tree.fn[tree.nodeOfStack[charged[row]]];
      this.sum += weight;
      this.sampleSum += counts.samples[row];
      this.stackSelf[charged[row]] += weight;
      this.nodeSelf[node] += weight;
      this.self[fn] += weight;
      this.samples[fn] += counts.samples[row];
    }

    this.nodeTotal = this.nodeSelf.slice();
    for (let node = tree.size - 1; node > ROOT; node--) {
      this.nodeTotal[tree.parent[node]] += this.nodeTotal[node];
      if (!tree.isRecursive[node]) this.total[tree.fn[node]] += this.nodeTotal[node];
    }
  }

  /** @param {number} weight */
  share(weight) {
    return this.sum ? weight / this.sum : 0;
  }
}

/** The profile under one set of filters. Outside a difference, `before` is all zeros. */
class View {
  /** @type {Float64Array | undefined} */
  #selfByPlace;
  /** @type {number[] | undefined} */
  #functions;

  /**
   * @param {Profile} profile
   * @param {CallTree} tree
   * @param {State} state
   */
  constructor(profile, tree, state) {
    this.profile = profile;
    this.tree = tree;
    this.state = { ...state };
    this.now = new Costs(profile, tree, state, 0);
    this.before = new Costs(profile, tree, state, 1);
    /** @type {Partial<Metric>} */
    this.event = profile.events[state.event] ?? {};
    this.unit = this.event.unit ?? "samples";
    this.showsWeight = this.event.showsWeight ?? false;
  }

  /**
   * "40 samples · 10 ms", "1,200 page faults · 40 samples" or "7.5 kB".
   * @param {number} weight
   * @param {number} samples
   */
  inWords(weight, samples) {
    const amount = formatWeight(weight, this.unit);
    if (this.showsWeight || this.unit === "samples") return amount;
    const count = countOf(Math.round(samples), "samples");
    return UNIT_SCALES[this.unit] ? `${count} · ${amount}` : `${amount} · ${count}`;
  }

  /** @param {State} state */
  isFor(state) {
    const filters = /** @type {const} */ (["event", "from", "to", "moment"]);
    return (
      filters.every((filter) => state[filter] === this.state[filter]) &&
      this.profile.menus.every(({ key }) => state.chosen[key] === this.state.chosen[key])
    );
  }

  /**
   * A frame that only groups others is judged as the whole is.
   * @param {"self" | "total"} kind
   * @param {number} fn
   */
  noiseOf(kind, fn) {
    const { comparison, functions } = this.profile;
    if (!comparison) return WITHIN_NOISE;
    return functions.binary[fn] >= 0 ? (comparison[kind][fn] ?? WITHIN_NOISE) : comparison.whole;
  }

  /**
   * @param {"self" | "total"} kind
   * @param {number} fn
   */
  changeOf(kind, fn) {
    return new Change(this.before[kind][fn], this.now[kind][fn], this.noiseOf(kind, fn));
  }

  selfByPlace() {
    if (this.#selfByPlace) return this.#selfByPlace;
    const { stacks, places } = this.profile;
    const weights = new Float64Array(places.fn.length);
    stacks.place.forEach((place, stack) => (weights[place] += this.now.stackSelf[stack]));
    return (this.#selfByPlace = weights);
  }

  /** The functions that are on some stack. */
  functions() {
    const { binary } = this.profile.functions;
    return (this.#functions ??= [...binary.keys()].filter(
      (fn) => binary[fn] >= 0 && this.now.total[fn] + this.before.total[fn] > 0,
    ));
  }

  /**
   * The share of the samples that have one of these functions on their stack.
   * @param {boolean[]} marked By function.
   */
  shareUnder(marked) {
    const { tree, now } = this;
    const covered = new Uint8Array(tree.size);
    let weight = 0;
    for (let node = 1; node < tree.size; node++) {
      if (!covered[tree.parent[node]] && !marked[tree.fn[node]]) continue;
      covered[node] = 1;
      weight += now.nodeSelf[node];
    }
    return now.share(weight);
  }
}

/**
 * The self and total weight of the parts of one function, such as its lines.
 * @template Key
 * @param {View} view
 * @param {number} fn
 * @param {(place: number) => Key} keyOf
 */
function costsWithin({ profile: { stacks, places }, now }, fn, keyOf) {
  const total = now.stackSelf.slice();
  for (let stack = total.length - 1; stack >= 0; stack--) {
    if (stacks.up[stack]) total[stack - stacks.up[stack]] += total[stack];
  }
  /** @type {Map<Key, {place: number, self: number, total: number}>} */
  const parts = new Map();
  const keys = places.fn.map((owner, place) => (owner === fn ? keyOf(place) : undefined));
  // For each stack, the nearest one at or above it that is in this function.
  const nearest = new Int32Array(total.length);
  const above = (/** @type {number} */ stack) =>
    stacks.up[stack] ? nearest[stack - stacks.up[stack]] : -1;

  stacks.place.forEach((place, stack) => {
    const key = keys[place];
    nearest[stack] = key === undefined ? above(stack) : stack;
    if (key === undefined || total[stack] === 0) return;
    const part = parts.get(key) ?? { place, self: 0, total: 0 };
    parts.set(key, part);
    part.self += now.stackSelf[stack];
    let outer = above(stack);
    while (outer >= 0 && keys[stacks.place[outer]] !== key) outer = above(outer);
    if (outer < 0) part.total += total[stack]; // recursion passes a line twice
  });
  return parts;
}
