// The flame graph. Its canvas is as tall as the pane, and only the rows in sight are painted.

const FRAME_HEIGHT = 19;
const FLAME_MARGIN = 6;

class FlameGraph {
  /** @type {Scene | undefined} */
  scene;
  /** @type {Branch | undefined} */
  root;
  /** @type {FlameLayout | undefined} */
  layout;
  /** @type {Box | undefined} Under the pointer, or where the arrow keys have led. */
  cursor;

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.pane = byId("flame");
    this.canvas = /** @type {HTMLCanvasElement} */ (this.pane.querySelector("canvas"));
    this.canvas.addEventListener("mousemove", (event) =>
      this.point(this.boxUnder(event), event.clientX, event.clientY),
    );
    this.canvas.addEventListener("mouseleave", () => this.point(undefined));
    this.canvas.addEventListener("click", (event) => {
      // The second click of a double one would land on whatever the first has moved there.
      if (event.detail < 2) this.zoomTo(this.boxUnder(event));
    });
    this.pane.addEventListener("blur", () => this.point(undefined));
    this.pane.addEventListener("scroll", () => {
      if (this.pane.scrollTop !== this.paintedTop) this.paint();
    });
    new ResizeObserver(() => this.arrange()).observe(this.pane);
    byId("reset-zoom").addEventListener("click", () => {
      store.go({ zoom: "" });
      this.pane.focus();
    });
    onKeys(this.pane, {
      ArrowUp: () => this.move((_, box) => box.parent ?? undefined),
      ArrowDown: () => this.move((layout, box) => layout.firstChild(box)),
      ArrowLeft: () => this.move((layout, box) => layout.beside(box, -1)),
      ArrowRight: () => this.move((layout, box) => layout.beside(box, 1)),
      Enter: () => this.zoomTo(this.cursor),
      Escape: () => widenView(store, "zoom"),
    });
  }

  /** @param {Scene} scene */
  show(scene) {
    const { view, state, matches } = scene;
    const last = this.scene;
    this.scene = scene;
    const regrow = view !== last?.view || state.direction !== last.state.direction;
    if (regrow) this.root = state.direction === "up" ? invertedTree(view) : topDownTree(view);
    const moved = state.zoom !== last?.state.zoom || state.direction !== last.state.direction;
    const isChosen = state.fn !== last?.state.fn;
    if (regrow || moved) {
      this.arrange(() => this.scrollToDetail());
    } else if (isChosen || matches !== last.matches || scene.dark !== last.dark) {
      if (isChosen && state.search) this.scrollToFunction(state.fn);
      if (scene.dark !== last.dark) this.showLegend();
      this.paint();
    }
    byId("reset-zoom").hidden = !this.layout?.zoomed.parent;
    if (view === last?.view && matches === last.matches) return;
    byId("matched").textContent = matches ? `${formatShare(view.shareUnder(matches))} matched` : "";
  }

  showLegend() {
    const keys = this.layout ? (this.scene?.palette.legend(this.layout.rows) ?? []) : [];
    byId("legend").replaceChildren(
      ...keys.map(([colour, meaning]) => make("li", "", swatch(colour), meaning)),
    );
  }

  arrange(scroll = () => {}) {
    if (!this.scene || !this.root) return;
    this.canvas.style.height = `${this.pane.clientHeight}px`;
    this.layout = new FlameLayout(this.root, this.scene.state.zoom, this.canvas.clientWidth);
    const sheet = /** @type {HTMLElement} */ (this.canvas.parentElement);
    sheet.style.height = `${this.layout.rows.length * FRAME_HEIGHT + 2 * FLAME_MARGIN}px`;
    if (this.cursor) this.point(undefined);
    this.showLegend();
    scroll();
    this.paint();
  }

  /** @param {number} fn */
  scrollToFunction(fn) {
    const boxes = this.layout?.rows.flatMap((row) => row.filter((box) => box.branch.fn === fn));
    const [widest] = boxes?.sort((a, b) => b.width - a.width) ?? [];
    if (widest) this.reveal(widest.depth, 1);
  }

  /** Every program starts with a trunk of frames that tell nothing, and may fill the pane. */
  scrollToDetail() {
    if (!this.layout) return;
    const { zoomed } = this.layout;
    const depth = zoomed.parent ? zoomed.depth : this.layout.endOfTrunk();
    if (!zoomed.parent) this.pane.scrollTop = 0;
    this.reveal(depth, Math.floor(this.pane.clientHeight / FRAME_HEIGHT / 2));
  }

  /** @param {number} depth */
  topOf(depth) {
    return FLAME_MARGIN + depth * FRAME_HEIGHT - this.pane.scrollTop;
  }

  /**
   * Scrolls to a row, unless it and some more are in sight.
   * @param {number} depth
   * @param {number} rowsBelow
   */
  reveal(depth, rowsBelow) {
    const top = this.topOf(depth);
    const hidden = top < 0 || this.topOf(depth + 1 + rowsBelow) > this.pane.clientHeight;
    if (hidden) this.pane.scrollTop += top - 2 * FRAME_HEIGHT;
  }

  paint() {
    const { scene, layout } = this;
    if (!scene || !layout) return;
    const { profile } = scene.view;
    this.paintedTop = this.pane.scrollTop;
    const pen = startDrawing(this.canvas);
    const pixels = devicePixelRatio;
    const muted = themeValue("--muted");
    pen.font = `11px ${themeValue("--mono")}`;
    pen.strokeStyle = themeValue("--text");
    const letterWidth = pen.measureText("m").width;
    const first = Math.max(0, Math.floor(this.pane.scrollTop / FRAME_HEIGHT) - 1);
    const rows = layout.rows.slice(first, first + this.pane.clientHeight / FRAME_HEIGHT + 3);

    for (const row of rows) {
      const y = this.topOf(row[0].depth);
      pen.globalAlpha = row[0].depth < layout.zoomed.depth ? 0.55 : 1;
      for (const box of row) {
        const { fn } = box.branch;
        const faded = scene.matches && !scene.matches[fn];
        // Whole pixels are quicker to fill, and a frame that covers none is left out.
        const x = Math.round(box.x * pixels) / pixels;
        const width =
          Math.round((box.x + box.width) * pixels) / pixels - x - (box.width > 3 ? 1 : 0);
        if (width <= 0) continue;
        pen.fillStyle = faded ? scene.palette.faded : scene.palette.ofBranch(box.branch);
        pen.fillRect(x, y, width, FRAME_HEIGHT - 1);
        if (box.crumbs && box.crumbs.width > 2) {
          pen.fillStyle = scene.palette.faded; // or they would look like the frame's own time
          pen.fillRect(box.crumbs.x, y + FRAME_HEIGHT, box.crumbs.width - 1, FRAME_HEIGHT - 1);
        }
        if (fn >= 0 && fn === scene.state.fn && width > 3 && !faded) {
          pen.strokeRect(x + 0.5, y + 0.5, width - 1, FRAME_HEIGHT - 2);
        }
        const room = Math.floor((width - 7) / letterWidth);
        if (room < 3) continue;
        const label = fitName(shownName(profile, fn), profile.functions.scope[fn] ?? 0, room);
        pen.fillStyle = faded ? muted : scene.palette.ink;
        pen.fillText(label, box.x + 4, y + FRAME_HEIGHT / 2);
      }
    }
  }

  /** @param {MouseEvent} event */
  boxUnder({ offsetX, offsetY }) {
    return this.layout?.boxAt(Math.floor((offsetY - this.topOf(0)) / FRAME_HEIGHT), offsetX);
  }

  /**
   * @param {Box | undefined} box
   * @param {number} x Of the tooltip.
   * @param {number} y
   */
  point(box, x = 0, y = 0) {
    if (box && this.scene) showTooltip(this.scene, box.branch, x, y);
    else hideTooltip();
    if (box === this.cursor) return;
    this.cursor = box;
    this.canvas.style.cursor = box ? "pointer" : "";
    const outline = byId("flame-cursor");
    outline.hidden = !box;
    if (!box) return;
    outline.style.translate = `${box.x}px ${FLAME_MARGIN + box.depth * FRAME_HEIGHT}px`;
    outline.style.width = `${box.width - 1}px`;
  }

  /** @param {(layout: FlameLayout, from: Box) => Box | undefined} step */
  move(step) {
    if (!this.layout) return;
    const firstInSight = this.layout.rows[Math.floor(this.pane.scrollTop / FRAME_HEIGHT)][0];
    const { zoomed } = this.layout;
    const from = this.cursor ?? (zoomed.parent ? zoomed : firstInSight);
    const box = step(this.layout, from) ?? from;
    this.reveal(box.depth, 0);
    const { left, top } = this.canvas.getBoundingClientRect();
    this.point(box, left + box.x, top + this.topOf(box.depth) + 4);
  }

  /** @param {Box | undefined} box */
  zoomTo(box) {
    if (!box || !this.scene) return;
    const { fn } = box.branch;
    const isCode = this.scene.view.profile.functions.binary[fn] >= 0;
    this.store.go({ zoom: FlameLayout.zoomOf(box), ...(isCode && choiceOf(fn)) });
  }
}
