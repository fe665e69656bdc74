// A lane for each thread of a wall-clock profile, coloured by what it was doing at each moment.

const LANE_HEIGHT = 16;

class ThreadLanes {
  /** @type {Scene | undefined} */
  scene;
  /** The filters that `rows` were gathered for. */
  filters = "";
  /** @type {[number, number[]][]} Each lane that is shown, with its rows of counts. */
  rows = [];

  /**
   * @param {Store} store
   * @param {Profile} profile
   * @param {States} states
   */
  constructor(store, profile, states) {
    this.store = store;
    this.profile = profile;
    this.states = states;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("lanes").querySelector("canvas"));
    this.axis = /** @type {HTMLCanvasElement} */ (byId("lane-axis"));
    this.picker = new PeriodPicker(store, profile, this.canvas, (from, to, y) =>
      this.describe(from, to, y),
    );
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  /** @param {Scene} scene */
  show(scene) {
    const last = this.scene;
    this.scene = scene;
    byId("threads").hidden = !scene.view.event.hasStates;
    if (byId("threads").hidden || (scene.view === last?.view && scene.dark === last.dark)) return;
    // The other threads stay in sight, since they may be what the chosen one waits for.
    const { thread, ...chosen } = scene.state.chosen;
    const filters = JSON.stringify([scene.state.event, chosen]);
    if (filters !== this.filters) this.gather({ ...scene.state, chosen });
    this.filters = filters;
    this.rows.forEach(([lane], i) => {
      const pressed = this.states.lanes.tid[lane] === thread;
      byId("lane-names").children[i].ariaPressed = String(pressed);
    });
    this.paint();
  }

  /** @param {State} state */
  gather(state) {
    const { counts } = this.profile;
    const passes = rowFilter(this.profile, counts, state);
    /** @type {Map<number, number[]>} */
    const rows = new Map();
    counts.context.forEach((context, row) => {
      if (passes(row)) addToGroup(rows, this.states.contexts.lane[context], row);
    });
    this.rows = [...rows].sort(([a], [b]) => a - b);
    byId("lane-names").replaceChildren(...this.rows.map(([lane]) => this.nameOf(lane)));
    this.canvas.style.height = `${this.rows.length * LANE_HEIGHT}px`;
  }

  /** @param {number} lane */
  nameOf(lane) {
    const { label, tid } = this.states.lanes;
    const button = make("button", "", label[lane]);
    button.title = label[lane];
    button.disabled = tid[lane] < 0;
    button.tabIndex = -1; // the menu of threads does the same
    button.addEventListener("click", () => {
      const { thread, ...others } = this.store.state.chosen;
      this.store.go({ chosen: thread === tid[lane] ? others : { ...others, thread: tid[lane] } });
    });
    return button;
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} y
   */
  describe(from, to, y) {
    const [lane, rows] = this.rows[Math.floor(y / LANE_HEIGHT)] ?? [];
    if (lane === undefined || !rows) return [];
    const { counts, periods, places, stacks } = this.profile;
    /** @type {Map<string, number>} */
    const times = new Map();
    for (const row of rows) {
      const weight = counts.weight[row] * overlapOf(periods, counts.period[row], from, to);
      if (weight <= 0) continue;
      const fn = places.fn[stacks.place[(counts.charged ?? counts.stack)[row]]];
      const activity = this.states.contexts.activity[counts.context[row]];
      const words = `${activity} in ${shownName(this.profile, fn)}`;
      times.set(words, (times.get(words) ?? 0) + weight);
    }
    const longest = [...times].sort(([, a], [, b]) => b - a).slice(0, 4);
    return [
      this.states.lanes.label[lane],
      ...longest.map(([words, weight]) => `${formatWeight(weight, "nanoseconds")} · ${words}`),
    ];
  }

  /**
   * For each tone, the share of each column of pixels that it fills.
   * @param {number[]} rows
   * @param {number} width
   */
  shares(rows, width) {
    const { counts, periods } = this.profile;
    const perMillisecond = width / this.picker.duration;
    const shares = this.states.tones.map(() => new Float32Array(width));
    for (const row of rows) {
      const [begin, end] = [periods.begin[counts.period[row]], periods.end[counts.period[row]]];
      const [left, right] = [begin * perMillisecond, end * perMillisecond];
      const filled = counts.weight[row] / 1e6 / (end - begin);
      const columns = shares[this.states.contexts.tone[counts.context[row]]];
      for (let x = Math.floor(left); x < right; x++)
        columns[x] += filled * (Math.min(x + 1, right) - Math.max(x, left));
    }
    return shares;
  }

  paint() {
    const { scene } = this;
    const width = this.canvas.clientWidth;
    if (!scene || !width) return;
    const pen = startDrawing(this.canvas);
    const { thread } = scene.state.chosen;
    this.rows.forEach(([lane, rows], i) => {
      pen.globalAlpha = thread === undefined || thread === this.states.lanes.tid[lane] ? 1 : 0.35;
      this.paintLane(pen, this.shares(rows, width), (i + 1) * LANE_HEIGHT - 1, scene.palette);
    });
    pen.globalAlpha = 1;
    this.picker.paint(pen, scene.state, this.canvas.clientHeight);
    paintTimeAxis(startDrawing(this.axis), this.picker.duration, width, 0);
  }

  /**
   * States that take turns faster than a pixel are stacked in it.
   * @param {CanvasRenderingContext2D} pen
   * @param {Float32Array[]} shares
   * @param {number} floor
   * @param {Palette} palette
   */
  paintLane(pen, shares, floor, palette) {
    const width = shares[0].length;
    const wholes = shares[0].map((_, x) => sumOf(shares, (columns) => columns[x]));
    const tops = wholes.slice();
    // From the top down, each tone over the one before, so that there are no seams.
    for (let tone = shares.length - 1; tone >= 0; tone--) {
      const heightAt = (/** @type {number} */ x) =>
        shares[tone][x] > 0
          ? Math.round((tops[x] / Math.max(1, wholes[x])) * (LANE_HEIGHT - 2))
          : 0;
      pen.fillStyle = palette.ofTone(this.states.tones[tone]);
      for (let x = 0, end = 1; x < width; x = end++) {
        const height = heightAt(x);
        while (end < width && heightAt(end) === height) end++;
        pen.fillRect(x, floor - height, end - x, height);
      }
      shares[tone].forEach((share, x) => (tops[x] -= share));
    }
  }
}
