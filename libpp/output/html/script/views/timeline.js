// Activity over time. Dragging over it chooses the period that every other view shows.

const AXIS_HEIGHT = 16;

class Timeline {
  /** @type {Scene | undefined} */
  scene;
  /** The filters that `weights` and `samples`, which are by period, were added up for. */
  filters = "";

  /**
   * @param {Store} store
   * @param {Profile} profile
   */
  constructor(store, profile) {
    this.periods = profile.periods;
    this.weights = new Float64Array(this.periods.begin.length);
    this.samples = new Float64Array(this.periods.begin.length);
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline").querySelector("canvas"));
    this.picker = new PeriodPicker(store, profile, this.canvas, (from, to) =>
      this.describe(from, to),
    );
    this.duration = this.picker.duration;
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  /** @param {Scene} scene */
  show(scene) {
    const last = this.scene;
    this.scene = scene;
    const { hasStates, isLevel } = scene.view.event; // which have charts of their own
    byId("timeline").hidden = Boolean(this.picker.edges.length < 3 || hasStates || isLevel);
    if (scene.view === last?.view && scene.dark === last.dark) return;
    const filters = JSON.stringify([scene.state.event, scene.state.chosen]);
    if (filters !== this.filters) this.addUp(scene);
    this.filters = filters;
    this.paint();
  }

  /** @param {Scene} scene */
  addUp({ view: { profile }, state }) {
    const { counts } = profile;
    const passes = rowFilter(profile, counts, state);
    this.weights.fill(0);
    this.samples.fill(0);
    for (let row = 0; row < counts.period.length; row++) {
      if (!passes(row)) continue;
      this.weights[counts.period[row]] += counts.weight[row];
      this.samples[counts.period[row]] += counts.samples[row];
    }
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  describe(from, to) {
    const within = (/** @type {Float64Array} */ values) =>
      values.reduce((sum, value, i) => sum + value * overlapOf(this.periods, i, from, to), 0);
    return this.scene ? [this.scene.view.inWords(within(this.weights), within(this.samples))] : [];
  }

  /**
   * The weight that falls in each column of pixels.
   * @param {number} width
   */
  columns(width) {
    const { weights, periods } = this;
    const columns = new Float64Array(width);
    weights.forEach((weight, period) => {
      const left = (periods.begin[period] / this.duration) * width;
      const right = (periods.end[period] / this.duration) * width;
      for (let x = Math.floor(left); x < right; x++) {
        columns[x] += (weight * (Math.min(x + 1, right) - Math.max(x, left))) / (right - left);
      }
    });
    return columns;
  }

  paint() {
    const {
      scene,
      canvas: { clientWidth: width, clientHeight: height },
    } = this;
    if (!scene || !width) return;
    const pen = startDrawing(this.canvas);
    const floor = height - AXIS_HEIGHT;
    const columns = this.columns(width);
    const peak = Math.max(1, ...columns);
    pen.beginPath();
    pen.moveTo(-1, floor);
    columns.forEach((weight, x) => pen.lineTo(x, floor - (weight / peak) * (floor - 6)));
    pen.lineTo(width + 1, floor);
    pen.fillStyle = pen.strokeStyle = themeValue("--accent");
    pen.stroke();
    pen.globalAlpha = 0.22;
    pen.fill();
    pen.globalAlpha = 1;
    this.picker.paint(pen, scene.state, floor);
    paintTimeAxis(pen, this.duration, width, floor);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} duration
 * @param {number} width
 * @param {number} floor
 */
function paintTimeAxis(pen, duration, width, floor) {
  const least = (duration * 100) / width;
  const unit = [3_600_000, 60_000].find((milliseconds) => milliseconds <= least * 2) ?? 1;
  const decade = unit * 10 ** Math.max(0, Math.floor(Math.log10(least / unit)));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  pen.font = `10px ${themeValue("--sans")}`;
  pen.fillStyle = themeValue("--muted");
  for (let time = 0; time < duration; time += step) {
    const x = Math.round((time / duration) * width);
    if (time) pen.fillRect(x, floor, 1, 5);
    if (x < width - 50) pen.fillText(formatTime(time), x + 5, floor + AXIS_HEIGHT / 2 + 1);
  }
}
