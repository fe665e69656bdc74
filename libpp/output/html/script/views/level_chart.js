// A level over time, such as the size of the heap, stacked by its largest functions. Choosing a
// moment makes every other view show that reading.

const LEVEL_HUES = [24, 205, 140, 345, 46, 262, 172];
const LEVEL_HEADROOM = 8;

/**
 * The readings of a level that pass the filters, in the order of time.
 * @param {Profile} profile
 * @param {State} state
 * @returns {{period: number, time: number, weight: number, rows: number[]}[]}
 */
function readingsOf(profile, state) {
  const { counts, periods } = profile;
  const passes = rowFilter(profile, counts, state);
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  counts.period.forEach((period, row) => {
    if (counts.event[row] !== state.event) return;
    if (!groups.has(period)) groups.set(period, []);
    if (passes(row)) addToGroup(groups, period, row);
  });
  return Array.from(groups, ([period, rows]) => {
    const weight = sumOf(rows, (row) => counts.weight[row]);
    return { period, time: periods.begin[period], weight, rows };
  }).sort((a, b) => a.time - b.time);
}

/** @typedef {ReturnType<typeof readingsOf>[number]} Reading */

/**
 * @param {Reading[]} readings
 * @param {number} time
 */
function nearestReading(readings, time) {
  const distance = (/** @type {Reading} */ reading) => Math.abs(reading.time - time);
  return readings.reduce((best, each) => (distance(each) < distance(best) ? each : best));
}

/**
 * That of the chosen moment, or else the highest of the chosen period.
 * @param {Reading[]} readings
 * @param {State} state
 */
function chosenReading(readings, { moment, from, to }) {
  if (moment >= 0) return nearestReading(readings, moment);
  const within = readings.filter(({ time }) => from >= to || (time >= from && time < to));
  if (within.length === 0) return nearestReading(readings, (from + to) / 2);
  return within.reduce((best, each) => (each.weight > best.weight ? each : best));
}

class LevelChart {
  /** @type {Scene | undefined} */
  scene;
  /** The filters that `readings` and `bands` are for. */
  filters = "";
  /** @type {Reading[]} */
  readings = [];
  /** @type {{fn: number, weights: number[]}[]} From the bottom up, by reading; -1 is the rest. */
  bands = [];

  /**
   * @param {Store} store
   * @param {Profile} profile
   * @param {number} event
   */
  constructor(store, profile, event) {
    this.store = store;
    this.profile = profile;
    this.event = event;
    this.duration = profile.periods.end.reduce((a, b) => Math.max(a, b));
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("level").querySelector("canvas"));
    byId("level").hidden = false;

    const { canvas } = this;
    const under = (/** @type {PointerEvent} */ { offsetX }) =>
      nearestReading(this.readings, (offsetX / canvas.clientWidth) * this.duration);
    let gesture = {};
    canvas.addEventListener("pointerdown", (pointer) => {
      if (pointer.button !== 0) return;
      canvas.setPointerCapture(pointer.pointerId);
      this.choose(under(pointer), (gesture = {}));
    });
    canvas.addEventListener("pointermove", (pointer) => {
      if (canvas.hasPointerCapture(pointer.pointerId)) this.choose(under(pointer), gesture);
      placeTooltip(this.describe(under(pointer)), pointer.clientX, pointer.clientY);
    });
    canvas.addEventListener("pointerleave", hideTooltip);
    onKeys(canvas, {
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      Escape: () => store.go(NO_PERIOD),
    });
    new ResizeObserver(() => this.paint()).observe(canvas);
  }

  /**
   * @param {Reading} reading
   * @param {object} gesture
   */
  choose({ time }, gesture) {
    this.store.go({ ...NO_PERIOD, event: this.event, moment: time }, gesture);
  }

  /** @param {number} direction */
  step(direction) {
    const { readings, store } = this;
    const index = readings.indexOf(chosenReading(readings, store.state)) + direction;
    this.choose(readings[clamp(index, 0, readings.length - 1)], store.press);
  }

  /** @param {Scene} scene */
  show(scene) {
    const last = this.scene;
    this.scene = scene;
    if (scene.view === last?.view && scene.dark === last.dark) return;
    const filters = JSON.stringify([scene.state.chosen, scene.dark]);
    if (filters !== this.filters) {
      this.readings = readingsOf(this.profile, { ...scene.state, event: this.event });
      this.findBands();
      this.showLegend();
    }
    this.filters = filters;
    this.paint();
  }

  findBands() {
    const { counts, places, stacks } = this.profile;
    /** @type {Map<number, number[]>} */
    const byFunction = new Map();
    this.readings.forEach(({ rows }, i) => {
      for (const row of rows) {
        const fn = places.fn[stacks.place[(counts.charged ?? counts.stack)[row]]];
        const weights = byFunction.get(fn) ?? this.readings.map(() => 0);
        byFunction.set(fn, weights);
        weights[i] += counts.weight[row];
      }
    });
    const ranked = Array.from(byFunction, ([fn, weights]) => ({
      fn,
      weights,
      most: Math.max(...weights),
    })).sort((a, b) => b.most - a.most);
    const rest = ranked.splice(LEVEL_HUES.length);
    const weights = this.readings.map((_, i) => sumOf(rest, (band) => band.weights[i]));
    this.bands = rest.length ? [...ranked, { fn: -1, weights }] : ranked;
  }

  /** @param {number} band */
  colourOf(band) {
    const dark = this.scene?.dark;
    if (this.bands[band].fn < 0) return dark ? "#5b6472" : "#cfd4dc";
    return `hsl(${LEVEL_HUES[band]} ${dark ? "48% 56%" : "68% 68%"})`;
  }

  /** @param {number} band */
  keyOf(band) {
    const { fn } = this.bands[band];
    return [swatch(this.colourOf(band)), fn < 0 ? "others" : shownName(this.profile, fn)];
  }

  showLegend() {
    const keys = this.bands.map(({ fn }, band) => {
      const button = make("button", "", ...this.keyOf(band));
      button.title = this.profile.functions.name[fn] ?? "";
      button.disabled = fn < 0;
      button.tabIndex = -1; // the list of functions does the same
      button.addEventListener("click", () => this.store.go(choiceOf(fn)));
      return button;
    });
    byId("level-keys").replaceChildren(...keys.reverse());
  }

  /** @param {number} weight */
  inWords(weight) {
    return formatWeight(weight, this.profile.events[this.event].unit);
  }

  /** @param {Reading} reading */
  describe(reading) {
    const index = this.readings.indexOf(reading);
    const lines = this.bands.flatMap(({ weights }, band) =>
      weights[index] > 0
        ? [make("div", "", ...this.keyOf(band), ` · ${this.inWords(weights[index])}`)]
        : [],
    );
    const title = `${this.inWords(reading.weight)} at ${formatTime(reading.time)}`;
    return [make("strong", "", title), ...lines.reverse()];
  }

  paint() {
    const { scene, readings, canvas } = this;
    if (!scene || !canvas.clientWidth) return;
    const pen = startDrawing(canvas);
    const floor = canvas.clientHeight - AXIS_HEIGHT;
    const peak = Math.max(1, ...readings.map(({ weight }) => weight));
    const xOf = (/** @type {number} */ time) => (time / this.duration) * canvas.clientWidth;
    const yOf = (/** @type {number} */ weight) =>
      floor - (weight / peak) * (floor - LEVEL_HEADROOM);

    // From the top down, each band over the one before, so that there are no seams.
    const tops = readings.map(({ weight }) => weight);
    for (let band = this.bands.length - 1; band >= 0; band--) {
      pen.beginPath();
      pen.moveTo(xOf(readings[0].time), floor);
      readings.forEach(({ time }, i) => pen.lineTo(xOf(time), yOf(tops[i])));
      const end = xOf(readings[readings.length - 1].time + 1);
      pen.lineTo(end, yOf(tops[tops.length - 1]));
      pen.lineTo(end, floor);
      pen.fillStyle = this.colourOf(band);
      pen.fill();
      this.bands[band].weights.forEach((weight, i) => (tops[i] -= weight));
    }
    paintTimeAxis(pen, this.duration, canvas.clientWidth, floor);

    const isShown = scene.state.event === this.event;
    const marked = chosenReading(readings, isShown ? scene.state : DEFAULT_STATE);
    const words = `${this.inWords(marked.weight)} at ${formatTime(marked.time)}`;
    const label = marked.weight === peak ? `Peak: ${words}` : words;
    this.paintMark(
      pen,
      xOf(marked.time),
      floor,
      label,
      themeValue(isShown ? "--focus" : "--muted"),
    );
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} x
   * @param {number} floor
   * @param {string} label
   * @param {string} colour
   */
  paintMark(pen, x, floor, label, colour) {
    pen.font = `600 11px ${themeValue("--sans")}`;
    const width = pen.measureText(label).width + 10;
    const left = x + width + 4 > this.canvas.clientWidth ? x - width - 3 : x + 3;
    pen.fillStyle = themeValue("--card");
    pen.fillRect(left, 2, width, 17);
    pen.fillStyle = colour;
    pen.fillRect(Math.round(x) - 1, 0, 2, floor);
    pen.fillText(label, left + 5, 11);
  }
}
