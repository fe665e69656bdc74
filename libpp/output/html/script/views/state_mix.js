// How the time of a wall-clock profile's frames divides among the states of threads.

class StateMix {
  /** @type {WeakMap<View, Float64Array>} By node, then tone. */
  #totals = new WeakMap();

  /**
   * @param {Profile} profile
   * @param {States} states
   * @param {CallTree} tree
   */
  constructor({ counts, events }, states, tree) {
    this.tones = states.tones;
    // A wait ends in a frame that names it, so a node's own time has one tone.
    this.toneOfNode = new Uint8Array(tree.size);
    counts.stack.forEach((stack, row) => {
      const node = tree.nodeOfStack[stack];
      if (!events[counts.event[row]].hasStates) return;
      this.toneOfNode[node] = Math.max(
        this.toneOfNode[node],
        states.contexts.tone[counts.context[row]],
      );
    });
  }

  /** @param {View} view */
  totals(view) {
    const known = this.#totals.get(view);
    if (known) return known;
    const { tree, now } = view;
    const size = this.tones.length;
    const totals = new Float64Array(tree.size * size);
    for (let node = tree.size - 1; node > ROOT; node--) {
      totals[node * size + this.toneOfNode[node]] += now.nodeSelf[node];
      for (let tone = 0; tone < size; tone++)
        totals[tree.parent[node] * size + tone] += totals[node * size + tone];
    }
    this.#totals.set(view, totals);
    return totals;
  }

  /**
   * @param {Branch} branch
   * @returns {number[]} Its weight by tone.
   */
  of({ view, nodes, climbers }) {
    const weights = this.tones.map(() => 0);
    for (const { leaf, now } of climbers) weights[this.toneOfNode[leaf]] += now;
    const totals = this.totals(view);
    for (const node of nodes)
      weights.forEach((_, tone) => (weights[tone] += totals[node * weights.length + tone]));
    return weights;
  }

  /** @param {Branch} branch */
  strongest(branch) {
    const weights = this.of(branch);
    return this.tones[weights.indexOf(Math.max(...weights))];
  }

  /**
   * "running 60%, runnable 40%"
   * @param {Branch} branch
   */
  inWords(branch) {
    return this.of(branch)
      .map((weight, tone) => ({ tone, percent: Math.round((100 * weight) / branch.weight) }))
      .filter(({ percent }) => percent > 0)
      .map(({ tone, percent }) => `${this.tones[tone].meaning} ${percent}%`)
      .join(", ");
  }
}
