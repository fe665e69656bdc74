// Choosing a period on any chart whose width is the whole recording, and its read-out.

const KEY_STEPS = 20;
const GRIP_PIXELS = 6;

/** @typedef {"from" | "to" | "both" | "new"} Grip What a drag moves. */

class PeriodPicker {
  /** @type {{grip: Grip, x: number, from: number, to: number, moved: boolean} | undefined} */
  drag;

  /**
   * @param {Store} store
   * @param {Profile} profile
   * @param {HTMLCanvasElement} canvas
   * @param {(from: number, to: number, y: number) => string[]} describe Lines for the read-out.
   */
  constructor(store, { periods, states }, canvas, describe) {
    this.store = store;
    this.canvas = canvas;
    this.describe = describe;
    // Only the period of a long wait is ever split, so a selection ends where one does.
    const ends = [...new Set([0, ...periods.begin, ...periods.end])].sort((a, b) => a - b);
    this.duration = ends[ends.length - 1];
    const step = Math.max(10, Math.ceil(this.duration / 2000) * 10);
    this.edges = ends.flatMap((end, i) => {
      const parts = states ? Math.floor(((ends[i + 1] ?? end) - end) / step) : 1;
      return Array.from({ length: Math.max(parts, 1) }, (_, part) => end + part * step);
    });

    canvas.addEventListener("pointerdown", ({ button, offsetX: x, pointerId }) => {
      if (button !== 0) return;
      const { from, to } = store.state;
      this.drag = { grip: this.gripAt(x), x, from, to, moved: false };
      canvas.setPointerCapture(pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      this.dragTo(event.offsetX);
      this.readOut(event);
    });
    canvas.addEventListener("pointerup", () => {
      if (this.drag?.moved === false) store.go(NO_PERIOD);
    });
    canvas.addEventListener("lostpointercapture", () => (this.drag = undefined));
    canvas.addEventListener("pointerleave", hideTooltip);
    onKeys(canvas, {
      ArrowLeft: (event) => this.nudge(-1, event.shiftKey),
      ArrowRight: (event) => this.nudge(1, event.shiftKey),
      Escape: () => widenView(store, "period"),
    });
  }

  /** @param {number} time */
  xOf(time) {
    return (time / this.duration) * this.canvas.clientWidth;
  }

  /** @param {number} x */
  timeAt(x) {
    return (x / this.canvas.clientWidth) * this.duration;
  }

  /**
   * The shortest choice that holds both moments.
   * @param {number} a
   * @param {number} b
   */
  around(a, b) {
    const { edges, duration } = this;
    const from = edges.findLast((edge) => edge <= Math.min(a, b) && edge < duration) ?? 0;
    return { from, to: edges.find((edge) => edge >= Math.max(a, b) && edge > from) ?? duration };
  }

  /** @param {number} time */
  nearestEdge(time) {
    const { from, to } = this.around(time, time);
    return time - from < to - time ? from : to;
  }

  /**
   * @param {number} x
   * @returns {Grip}
   */
  gripAt(x) {
    const { from, to } = this.store.state;
    if (from >= to) return "new";
    const [left, right] = [x - this.xOf(from), this.xOf(to) - x];
    if (Math.min(Math.abs(left), Math.abs(right)) <= GRIP_PIXELS)
      return Math.abs(left) < Math.abs(right) ? "from" : "to";
    return left > 0 && right > 0 && to - from < this.duration ? "both" : "new";
  }

  /** @param {number} x */
  dragTo(x) {
    const { drag } = this;
    if (!drag || (!drag.moved && Math.abs(x - drag.x) < 3)) return;
    drag.moved = true;
    const [start, time] = [this.timeAt(drag.x), this.timeAt(x)];
    let ends = [start, time];
    if (drag.grip === "from") ends = [this.nearestEdge(time), drag.to];
    if (drag.grip === "to") ends = [drag.from, this.nearestEdge(time)];
    if (drag.grip === "both") {
      const shift = clamp(time - start, -drag.from, this.duration - drag.to);
      const from = this.nearestEdge(drag.from + shift);
      ends = [from, this.nearestEdge(from + drag.to - drag.from)];
    }
    this.store.go(this.around(ends[0], ends[1]), drag);
  }

  /** @param {PointerEvent} event */
  readOut({ offsetX, offsetY, clientX, clientY }) {
    const cursors = { from: "ew-resize", to: "ew-resize", both: "grab", new: "" };
    this.canvas.style.cursor = cursors[this.drag?.grip ?? this.gripAt(offsetX)];
    const { from, to } = this.drag?.moved
      ? this.store.state
      : this.around(this.timeAt(offsetX), this.timeAt(offsetX + 1));
    const lines = this.describe(from, to, offsetY).map((line) => make("div", "", line));
    const title = make("strong", "", `${formatTime(from)} to ${formatTime(to)}`);
    placeTooltip([title, ...lines], clientX, clientY);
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
    store.go({ from: edges[from], to: edges[to] }, store.press);
  }

  /**
   * Fades what is outside the period, and gives its ends handles.
   * @param {CanvasRenderingContext2D} pen
   * @param {State} state
   * @param {number} height
   */
  paint(pen, { from, to }, height) {
    if (from >= to) return;
    const [left, right] = [from, to].map((time) => Math.round(this.xOf(time)));
    pen.fillStyle = themeValue("--card");
    pen.globalAlpha = 0.7;
    pen.fillRect(0, 0, left, height + 1);
    pen.fillRect(right, 0, this.canvas.clientWidth - right, height + 1);
    pen.globalAlpha = 1;
    pen.fillStyle = themeValue("--focus");
    for (const x of [left, right]) {
      pen.fillRect(x - 1, 0, 2, height);
      pen.fillRect(x - 3, height / 2 - 8, 6, 16);
    }
  }
}
