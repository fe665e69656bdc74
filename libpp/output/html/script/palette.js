// The colours of frames: a hue for each binary or each state of threads or, in a difference, red
// for more and blue for less.

const BINARY_HUES = [24, 172, 46, 205, 95, 345, 140, 5];
const KERNEL_HUE = 262;

class Palette {
  dark = false;
  /** @type {Record<number, string>[]} For light, and for dark. */
  #byFunction = [{}, {}];

  /**
   * Hues are dealt once, from the unfiltered profile, so that they stay put under filters.
   * @param {View} view
   */
  constructor({ profile, tree, now }) {
    const { binaries, functions } = profile;
    this.profile = profile;
    this.mix = profile.states && new StateMix(profile, profile.states, tree);
    const weights = binaries.path.map(() => 0);
    // By their area in the graph, as the legend has them, so that those in it differ.
    for (let node = 1; node < tree.size; node++) {
      const binary = functions.binary[tree.fn[node]];
      if (binary >= 0) weights[binary] += now.nodeTotal[node];
    }
    const ranking = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
    this.hues = weights.map(() => KERNEL_HUE);
    ranking
      .filter((binary) => !binaries.isKernel[binary])
      .forEach((binary, rank) => (this.hues[binary] = BINARY_HUES[rank % BINARY_HUES.length]));
  }

  /** For labels, on any frame that is not faded. */
  ink = "#14181d";

  get neutral() {
    return this.dark ? "#98a1ae" : "#e2e5ea";
  }

  get faded() {
    return this.dark ? "#242a32" : "#eff1f4";
  }

  /**
   * @param {number} binary
   * @param {number} shade From -1 to 1, to tell neighbours apart.
   */
  ofBinary(binary, shade = 0) {
    if (binary < 0) return this.neutral;
    const hue = this.hues[binary] + shade * 7;
    const warm = this.hues[binary] < 60;
    return this.dark
      ? `hsl(${hue} ${warm ? 70 : 42}% ${(this.hues[binary] === KERNEL_HUE ? 68 : 61) + shade * 4}%)`
      : `hsl(${hue} ${warm ? 92 : 56}% ${74 + shade * 4}%)`;
  }

  /**
   * @param {number} strength As Change has it.
   * @param {boolean} isOwn False if only what the function calls has changed, which is paler.
   */
  ofChange(strength, isOwn = true) {
    if (strength === 0) return this.neutral;
    const depth = isOwn ? 0.55 + 0.45 * Math.abs(strength) : 0.12;
    const hue = strength > 0 ? 4 : 214;
    return this.dark
      ? `hsl(${hue} ${18 + depth * 67}% ${66 - depth * 4}%)`
      : `hsl(${hue} ${55 + depth * 35}% ${92 - depth * 24}%)`;
  }

  /** @param {Tone} tone */
  ofTone(tone) {
    return this.dark ? tone.dark : tone.light;
  }

  /** @param {Branch} branch */
  ofBranch(branch) {
    const { fn, change, selfChange = change } = branch;
    if (this.profile.isDifference) {
      return this.ofChange(selfChange.strength || change.strength, fn >= 0 && selfChange.isReal);
    }
    if (fn < 0) return this.neutral;
    if (this.mix && branch.view.event.hasStates) return this.ofTone(this.mix.strongest(branch));
    // A canvas remembers the colours that it has parsed, as long as they are few.
    const shade = ((Math.imul(fn + 1, 0x9e3779b1) >> 28) + 0.5) / 8;
    const known = this.#byFunction[Number(this.dark)];
    return (known[fn] ??= this.ofBinary(this.profile.functions.binary[fn], shade));
  }

  /**
   * @param {Box[][]} rows What is drawn.
   * @returns {[string, string][]} Colours and what they mean, the commonest first.
   */
  legend(rows) {
    if (this.profile.isDifference) {
      return [
        [this.ofChange(0.8), "self cost up"],
        [this.ofChange(1, false), "only total up"],
        [this.neutral, "within noise"],
        [this.ofChange(-1, false), "only total down"],
        [this.ofChange(-0.8), "self cost down"],
      ];
    }
    if (this.mix && rows[0]?.[0]?.branch.view.event.hasStates) {
      return this.mix.tones.map((tone) => [this.ofTone(tone), tone.meaning]);
    }
    const areas = this.hues.map(() => 0);
    for (const row of rows) {
      for (const { branch, width } of row) {
        const binary = this.profile.functions.binary[branch.fn];
        if (binary >= 0) areas[binary] += width;
      }
    }
    return [...areas.keys()]
      .filter((binary) => areas[binary] > 0)
      .sort((a, b) => areas[b] - areas[a])
      .slice(0, 6)
      .map((binary) => [this.ofBinary(binary), binaryName(this.profile, binary)]);
  }
}
