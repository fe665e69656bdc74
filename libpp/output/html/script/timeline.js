// Activity over time. Dragging over it chooses the period that every other view shows.

const AXIS_HEIGHT = 16;
const KEY_STEPS = 20;

class Timeline {
  /** @type {Scene | undefined} */
  scene;
  /** @type {number | undefined} Where a drag began, in pixels. */
  anchor;
  /** @type {{key: string, columns: Float64Array} | undefined} Kept while only the period changes. */
  curve;

  /**
   * @param {Store} store
   * @param {Profile} profile
   */
  constructor(store, { periods }) {
    this.store = store;
    // A period is never split, so a selection ends where one does.
    this.edges = [...new Set([0, ...periods.begin, ...periods.end])].sort((a, b) => a - b);
    this.duration = this.edges[this.edges.length - 1];
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline").querySelector("canvas"));
    byId("timeline").hidden = this.edges.length < 3;

    new ResizeObserver(() => this.paint()).observe(this.canvas);
    this.canvas.addEventListener("pointerdown", (event) => {
      this.anchor = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
      store.go({ from: 0, to: 0 });
    });
    this.canvas.addEventListener("pointermove", (event) => this.drag(event.offsetX));
    this.canvas.addEventListener("lostpointercapture", () => (this.anchor = undefined));
    onKeys(this.canvas, {
      ArrowLeft: (event) => this.nudge(-1, event.shiftKey),
      ArrowRight: (event) => this.nudge(1, event.shiftKey),
      Escape: () => store.go({ from: 0, to: 0 }),
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    this.scene = scene;
    this.paint();
  }

  /** @param {number} x */
  drag(x) {
    if (this.anchor === undefined || Math.abs(x - this.anchor) < 3) return;
    const [from, to] = [Math.min(x, this.anchor), Math.max(x, this.anchor)].map(
      (end) => (end / this.canvas.clientWidth) * this.duration,
    );
    const isFirstMove = this.store.state.from >= this.store.state.to;
    this.store[isFirstMove ? "go" : "adjust"]({
      from: this.edges.findLast((edge) => edge <= from) ?? 0,
      to: this.edges.find((edge) => edge >= to) ?? this.duration,
    });
  }

  /**
   * @param {number} direction
   * @param {boolean} resize Moves only the end.
   */
  nudge(direction, resize) {
    const { edges, store } = this;
    const last = edges.length - 1;
    const stride = Math.ceil(last / KEY_STEPS);
    let from = edges.indexOf(store.state.from);
    let to = edges.indexOf(store.state.to);
    if (from < 0 || from >= to) {
      [from, to] = [0, stride];
    } else if (resize) {
      to = clamp(to + direction * stride, from + 1, last);
    } else {
      const shift = clamp(direction * stride, -from, last - to);
      [from, to] = [from + shift, to + shift];
    }
    store.adjust({ from: edges[from], to: edges[to] });
  }

  /**
   * The weight that falls in each column of pixels.
   * @param {Scene} scene
   * @param {number} width
   */
  columns({ view: { profile }, state }, width) {
    const { counts, periods } = profile;
    const passes = rowFilter(profile, counts, state);
    const weights = new Float64Array(periods.begin.length);
    for (let row = 0; row < counts.period.length; row++) {
      if (passes(row)) weights[counts.period[row]] += counts.weight[row];
    }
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
    const key = JSON.stringify([scene.state.event, scene.state.chosen, width]);
    if (this.curve?.key !== key) this.curve = { key, columns: this.columns(scene, width) };
    const { columns } = this.curve;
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
    this.paintSelection(pen, scene.state, width, floor);
    this.paintAxis(pen, width, floor);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {State} state
   * @param {number} width
   * @param {number} floor
   */
  paintSelection(pen, { from, to }, width, floor) {
    if (from >= to) return;
    const [left, right] = [from, to].map((time) => Math.round((time / this.duration) * width));
    pen.fillStyle = themeValue("--card");
    pen.globalAlpha = 0.7;
    pen.fillRect(0, 0, left, floor + 1);
    pen.fillRect(right, 0, width - right, floor + 1);
    pen.globalAlpha = 1;
    pen.fillStyle = themeValue("--focus");
    for (const x of [left, right]) pen.fillRect(x - 1, 0, 2, floor);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} width
   * @param {number} floor
   */
  paintAxis(pen, width, floor) {
    const least = (this.duration * 100) / width;
    const unit = [3_600_000, 60_000].find((milliseconds) => milliseconds <= least * 2) ?? 1;
    const decade = unit * 10 ** Math.max(0, Math.floor(Math.log10(least / unit)));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
    pen.font = `10px ${themeValue("--sans")}`;
    pen.fillStyle = themeValue("--muted");
    for (let time = 0; time < this.duration; time += step) {
      const x = Math.round((time / this.duration) * width);
      if (time) pen.fillRect(x, floor, 1, 5);
      if (x < width - 50) pen.fillText(formatTime(time), x + 5, floor + AXIS_HEIGHT / 2 + 1);
    }
  }
}
