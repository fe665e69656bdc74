// Zoom and search for the standalone SVG, which is a complete picture without them.

const SVG_LETTER_WIDTH = 6.7; // kSvgLetterWidth
const SVG_SLACK = 0.005; // positions are rounded
const SVG_MATCH_COLOUR = "#74b0ff";
const SVG_LEAST_LABELLED = 6 + 3 * SVG_LETTER_WIDTH;
const SVG_TOOLS_WIDTH = 470;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function svgElement(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  return element;
}

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function setAttributes(element, attributes) {
  for (const name in attributes) element.setAttribute(name, String(attributes[name]));
}

/**
 * @param {string} tag
 * @param {string} id
 */
function htmlElement(tag, id) {
  return Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), { id });
}

/** @param {string} colour "#rrggbb" */
function colourNumber(colour) {
  return parseInt(colour.slice(1), 16);
}

/** @param {Element} group As flame_svg.cpp writes it. */
function readSvgFrame(group) {
  const box = /** @type {Element} */ (group.firstElementChild?.nextElementSibling);
  const title = group.firstElementChild?.textContent ?? "";
  const end = title.includes("\n") ? title.indexOf("\n") : title.lastIndexOf(" (");
  const number = (/** @type {string} */ name) => Number(box.getAttribute(name));
  const fill = box.getAttribute("fill") ?? "";
  return {
    group,
    box,
    title,
    name: title.slice(0, end),
    x: number("x"),
    y: number("y"),
    width: number("width"),
    fill,
    colour: colourNumber(fill),
    nameIndex: 0,
  };
}

/** @typedef {ReturnType<typeof readSvgFrame>} SvgFrame */

/**
 * A browser crawls with tens of thousands of elements, so frames without room for a label are
 * pixels instead: one line of a canvas for each row, stretched to the row's height.
 */
class NarrowFrames {
  /**
   * @param {SvgFrame} all The frame at the bottom.
   * @param {number} top Of the highest row.
   */
  constructor(all, top) {
    this.top = top;
    this.rowHeight = Number(all.box.getAttribute("height")) + 1;
    this.rows = (all.y - top) / this.rowHeight + 1;
    this.width = all.width;
    this.canvas = /** @type {HTMLCanvasElement} */ (htmlElement("canvas", "narrow"));
    this.canvas.style.cssText = "display:block;width:100%;height:100%;image-rendering:pixelated";
    const height = this.rows * this.rowHeight;
    const holder = svgElement("foreignObject", { x: all.x, y: top, width: all.width, height });
    holder.append(this.canvas);
    const gap = (/** @type {number} */ row) =>
      svgElement("rect", { y: top + (row + 1) * this.rowHeight - 1, width: "100%", height: 1 });
    this.element = svgElement("g", { fill: "#fff" });
    this.element.append(holder, ...Array.from({ length: this.rows }, (_, row) => gap(row)));
    this.image = new ImageData(1, 1);
  }

  clear() {
    const columns = Math.ceil(this.width * devicePixelRatio);
    if (this.image.width !== columns) {
      this.image = new ImageData(columns, this.rows);
      Object.assign(this.canvas, { width: columns, height: this.rows });
    }
    this.image.data.fill(255);
  }

  /**
   * Each pixel takes the colour in the measure that the frame covers it.
   * @param {number} x From the left of the graph.
   * @param {number} y
   * @param {number} width
   * @param {number} colour
   */
  add(x, y, width, colour) {
    const { data, width: columns } = this.image;
    const left = (x / this.width) * columns;
    const right = Math.min(((x + width) / this.width) * columns, columns);
    const start = ((y - this.top) / this.rowHeight) * columns;
    for (let column = Math.floor(left); column < right; column++) {
      const cover = Math.min(column + 1, right) - Math.max(column, left);
      const at = (start + column) * 4;
      data[at] -= cover * (255 - (colour >> 16));
      data[at + 1] -= cover * (255 - ((colour >> 8) & 255));
      data[at + 2] -= cover * (255 - (colour & 255));
    }
  }

  show() {
    this.canvas.getContext("2d")?.putImageData(this.image, 0, 0);
  }
}

class SvgFlameGraph {
  /** @type {SvgFrame[]} Those that have elements now. */
  labelled = [];

  constructor() {
    this.holder = /** @type {Element} */ (document.getElementById("frames"));
    this.frames = Array.from(this.holder.children, readSvgFrame);
    this.all = this.zoomed = this.frames[0];
    this.narrow = new NarrowFrames(
      this.all,
      this.frames.reduce((top, { y }) => Math.min(top, y), Infinity),
    );
    this.holder.before(this.narrow.element);
    /** @type {Map<string, number>} */
    const names = new Map();
    for (const frame of this.frames)
      names.set(frame.name, (frame.nameIndex = names.get(frame.name) ?? names.size));
    this.search = new NameSearch([...names.keys()], () => this.colourFrames());
    this.tools = this.makeTools();

    this.narrow.canvas.addEventListener("mousemove", (event) => {
      const { canvas } = this.narrow;
      canvas.title = this.frameAt(event)?.title ?? "";
      canvas.style.cursor = canvas.title && "pointer";
    });
    addEventListener("click", (event) => {
      // The second click of a double one would land on whatever the first has moved there.
      const isOnTools = this.tools.panel.contains(/** @type {Node} */ (event.target));
      if (event.detail < 2 && !isOnTools) this.zoomTo(this.frameAt(event));
    });
    addEventListener("keydown", (event) => this.onKey(event));
    addEventListener("popstate", () => this.followAddress());
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.placeTools());
    addEventListener("resize", () => this.colourFrames()); // magnifying changes the pixels
    // The top of a tall graph is nearly empty.
    addEventListener("load", () => scrollTo(0, this.zoomed.y));
    this.followAddress();
    this.placeTools();
  }

  makeTools() {
    const [bar, status] = [htmlElement("div", "tools"), htmlElement("output", "matched")];
    const reset = Object.assign(htmlElement("button", "reset-zoom"), { textContent: "Reset zoom" });
    const box = /** @type {HTMLInputElement} */ (htmlElement("input", "search"));
    box.placeholder = box.ariaLabel = "Search  ( / )";
    box.title = "Text or a regular expression";
    box.addEventListener("focus", () => this.search.prepare());
    box.addEventListener("input", () => this.find(box.value));
    reset.addEventListener("click", () => this.zoomTo(this.all));
    bar.append(status, reset, box);
    const panel = svgElement("foreignObject", { height: 32, "pointer-events": "none" });
    panel.append(bar);
    document.documentElement.append(panel);
    return { panel, status, reset, box };
  }

  /** At the top right of what is in sight, since nothing in an SVG can be fixed to the window. */
  placeTools() {
    const { left, top, right } = document.documentElement.getBoundingClientRect();
    const inSight = Math.min(right, visualViewport?.width ?? innerWidth);
    const width = Math.min(SVG_TOOLS_WIDTH, inSight);
    setAttributes(this.tools.panel, { x: inSight - left - width, y: Math.max(0, -top), width });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { box } = this.tools;
    if (event.key === "/" && event.target !== box) {
      event.preventDefault();
      box.focus({ preventScroll: true });
      box.select();
    } else if (event.key === "Escape" && box.value) {
      this.find((box.value = ""));
    } else if (event.key === "Escape") {
      this.zoomTo(this.all);
    }
  }

  /** @param {string} text */
  find(text) {
    this.search.ask(text);
    this.tools.box.ariaBusy = String(this.search.isBusy);
    if (this.search.isBusy) this.tools.status.textContent = "Searching…";
    else this.colourFrames();
  }

  /** @param {MouseEvent} event */
  frameAt({ clientX, clientY }) {
    const { left, top } = document.documentElement.getBoundingClientRect();
    const { all, zoomed, narrow } = this;
    const across = zoomed.x + ((clientX - left - all.x) / all.width) * zoomed.width;
    const down = clientY - top;
    if (across < zoomed.x || across >= zoomed.x + zoomed.width) return undefined;
    return this.frames.find(
      ({ x, y, width }) =>
        down >= y && down < y + narrow.rowHeight && across >= x && across < x + width,
    );
  }

  /** @param {SvgFrame | undefined} frame */
  zoomTo(frame) {
    if (!frame || frame === this.zoomed) return;
    location.hash = `zoom=${this.frames.indexOf(frame)}`;
    this.followAddress();
  }

  followAddress() {
    const frame = this.frames[Number(location.hash.replace("#zoom=", ""))] ?? this.all;
    if (frame === this.zoomed && this.labelled.length) return;
    this.zoomed = frame;
    this.placeLabelled();
    this.colourFrames();
  }

  /**
   * From the left of the graph, at the present zoom.
   * @param {number} x Without zoom.
   */
  zoomedX(x) {
    const { all, zoomed } = this;
    return Math.max(0, Math.min((x - zoomed.x) / zoomed.width, 1)) * all.width;
  }

  /** @param {SvgFrame} frame */
  zoomedWidth({ x, width }) {
    const { zoomed } = this;
    const overlap = Math.min(x + width, zoomed.x + zoomed.width) - Math.max(x, zoomed.x);
    const isSliver = overlap <= SVG_SLACK && overlap < Math.min(width, zoomed.width) / 2;
    return isSliver ? 0 : (overlap / zoomed.width) * this.all.width;
  }

  placeLabelled() {
    const groups = new DocumentFragment();
    this.holder.replaceChildren();
    this.labelled = this.frames.filter((frame) => this.zoomedWidth(frame) >= SVG_LEAST_LABELLED);
    for (const frame of this.labelled) {
      const [x, width] = [this.all.x + this.zoomedX(frame.x), this.zoomedWidth(frame)];
      const room = Math.floor((width - 6) / SVG_LETTER_WIDTH);
      const label = /** @type {Element} */ (frame.box.nextElementSibling);
      label.textContent = fitName(frame.name, Number(label.getAttribute("data-scope")), room);
      setAttributes(label, { x: x + 3 });
      setAttributes(frame.box, { x, width, "fill-opacity": frame.y > this.zoomed.y ? 0.5 : 1 });
      groups.append(frame.group);
    }
    this.holder.append(groups);
  }

  colourFrames() {
    const { text, hits } = this.search.found;
    const matchColour = colourNumber(SVG_MATCH_COLOUR);
    for (const { box, nameIndex, fill } of this.labelled) {
      const wanted = text && hits[nameIndex] ? SVG_MATCH_COLOUR : fill;
      if (box.getAttribute("fill") !== wanted) box.setAttribute("fill", wanted);
    }
    this.narrow.clear();
    for (const frame of this.frames) {
      const width = this.zoomedWidth(frame);
      if (width <= 0 || width >= SVG_LEAST_LABELLED) continue;
      const colour = text && hits[frame.nameIndex] ? matchColour : frame.colour;
      this.narrow.add(this.zoomedX(frame.x), frame.y, width, colour);
    }
    this.narrow.show();
    this.showTools();
  }

  showTools() {
    const { found, isBusy } = this.search;
    let [covered, end] = [0, 0];
    for (const { x, width, nameIndex } of found.text ? this.frames : []) {
      if (!found.hits[nameIndex] || x < end - SVG_SLACK) continue;
      covered += width;
      end = x + width;
    }
    const share = `${((covered / this.all.width) * 100).toFixed(1)}% matched`;
    const remark = found.isTooSlow ? "Too slow; as text, " : "";
    this.tools.status.textContent = isBusy ? "Searching…" : found.text && remark + share;
    this.tools.box.ariaBusy = String(isBusy);
    this.tools.reset.hidden = this.zoomed === this.all;
  }
}

new SvgFlameGraph();
