// Zoom and search for the standalone SVG, which is a complete picture without them.

const SVG_LETTER_WIDTH = 6.7; // kSvgLetterWidth
const SVG_SLACK = 0.005; // positions are rounded
const SVG_MATCH_COLOUR = "#74b0ff";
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

/** @param {Element} group As flame_svg.cpp writes it. */
function readSvgFrame(group) {
  const box = /** @type {Element} */ (group.firstElementChild?.nextElementSibling);
  const title = group.firstElementChild?.textContent ?? "";
  const end = title.includes("\n") ? title.indexOf("\n") : title.lastIndexOf(" (");
  const number = (/** @type {string} */ name) => Number(box.getAttribute(name));
  return {
    group,
    box,
    title,
    name: title.slice(0, end),
    x: number("x"),
    y: number("y"),
    width: number("width"),
    fill: box.getAttribute("fill") ?? "",
  };
}

/** @typedef {ReturnType<typeof readSvgFrame>} SvgFrame */

/**
 * A browser crawls with tens of thousands of elements, so only frames with room for a label keep
 * theirs. The others are drawn together, as one path for each colour.
 */
class SvgFlameGraph {
  /** @type {{frame: SvgFrame, x: number, width: number}[]} */
  drawn = [];

  constructor() {
    this.labelled = /** @type {Element} */ (document.getElementById("frames"));
    this.frames = Array.from(this.labelled.children, readSvgFrame);
    this.all = this.zoomed = this.frames[0];
    this.height = Number(this.all.box.getAttribute("height"));
    this.narrow = svgElement("g", { id: "narrow", cursor: "pointer" });
    this.narrowTitle = svgElement("title");
    this.labelled.after(this.narrow);
    this.search = new NameSearch(
      this.frames.map(({ name }) => name),
      () => this.draw(),
    );
    this.tools = this.makeTools();

    this.narrow.addEventListener("mousemove", (event) => {
      this.narrowTitle.textContent = this.frameAt(event)?.title ?? "";
    });
    addEventListener("click", (event) => {
      // The second click of a double one would land on whatever the first has moved there.
      const isOnTools = this.tools.panel.contains(/** @type {Node} */ (event.target));
      if (event.detail < 2 && !isOnTools) this.zoomTo(this.frameAt(event));
    });
    addEventListener("keydown", (event) => this.onKey(event));
    addEventListener("popstate", () => this.followAddress());
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.placeTools());
    // The top of a tall graph is nearly empty.
    addEventListener("load", () => scrollTo(0, this.zoomed.y));
    this.followAddress();
    this.placeTools();
  }

  makeTools() {
    /** @type {(tag: string, id: string) => HTMLElement} */
    const html = (tag, id) =>
      Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), { id });
    const [bar, status] = [html("div", "tools"), html("output", "matched")];
    const reset = Object.assign(html("button", "reset-zoom"), { textContent: "Reset zoom" });
    const box = /** @type {HTMLInputElement} */ (html("input", "search"));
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
    else this.draw();
  }

  /** @param {MouseEvent} event */
  frameAt({ clientX, clientY }) {
    const { left, top } = document.documentElement.getBoundingClientRect();
    const [across, down] = [clientX - left, clientY - top];
    return this.drawn.find(
      ({ frame: { y }, x, width }) =>
        down >= y && down <= y + this.height && across >= x && across < x + width,
    )?.frame;
  }

  /** @param {SvgFrame | undefined} frame */
  zoomTo(frame) {
    if (!frame || frame === this.zoomed) return;
    location.hash = `zoom=${this.frames.indexOf(frame)}`;
    this.followAddress();
  }

  followAddress() {
    const frame = this.frames[Number(location.hash.replace("#zoom=", ""))] ?? this.all;
    if (frame === this.zoomed && this.drawn.length) return;
    this.zoomed = frame;
    this.draw();
  }

  draw() {
    const { all, zoomed, height } = this;
    const { text, hits } = this.search.found;
    const scale = all.width / zoomed.width;
    const groups = new DocumentFragment();
    /** @type {Map<string, string>} By colour. */
    const outlines = new Map();
    this.labelled.replaceChildren();
    this.drawn = [];
    this.frames.forEach((frame, index) => {
      const left = Math.max(frame.x, zoomed.x);
      const overlap = Math.min(frame.x + frame.width, zoomed.x + zoomed.width) - left;
      if (overlap <= SVG_SLACK && frame !== zoomed && zoomed !== all) return;
      const [x, width] = [all.x + (left - zoomed.x) * scale, overlap * scale];
      const fill = text && hits[index] ? SVG_MATCH_COLOUR : frame.fill;
      const room = Math.floor((width - 6) / SVG_LETTER_WIDTH);
      this.drawn.push({ frame, x, width });
      if (room < 3) {
        const [start, end] = [x, x + width].map((edge) => Math.round(edge * 100) / 100);
        const outline = `M${start} ${frame.y}H${end}v${height}H${start}z`;
        outlines.set(fill, (outlines.get(fill) ?? "") + outline);
        return;
      }
      const label = /** @type {Element} */ (frame.box.nextElementSibling);
      label.textContent = fitName(frame.name, Number(label.getAttribute("data-scope")), room);
      setAttributes(label, { x: x + 3 });
      setAttributes(frame.box, { x, width, fill });
      setAttributes(frame.group, { "fill-opacity": frame.y > zoomed.y ? 0.5 : 1 });
      groups.append(frame.group);
    });
    this.labelled.append(groups);
    const paths = Array.from(outlines, ([fill, d]) => svgElement("path", { fill, d }));
    this.narrow.replaceChildren(this.narrowTitle, ...paths);
    this.showTools();
  }

  showTools() {
    const { found, isBusy } = this.search;
    let [covered, end] = [0, 0];
    this.frames.forEach(({ x, width }, index) => {
      if (!found.text || !found.hits[index] || x < end - SVG_SLACK) return;
      covered += width;
      end = x + width;
    });
    const share = `${((covered / this.all.width) * 100).toFixed(1)}% matched`;
    const remark = found.isTooSlow ? "Too slow; as text, " : "";
    this.tools.status.textContent = isBusy ? "Searching…" : found.text && remark + share;
    this.tools.box.ariaBusy = String(isBusy);
    this.tools.reset.hidden = this.zoomed === this.all;
  }
}

new SvgFlameGraph();
