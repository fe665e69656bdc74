// Small helpers for the document. Names only ever enter it as text nodes.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} colour */
function swatch(colour) {
  const element = make("span", "swatch");
  element.style.background = colour;
  return element;
}

/** @param {string} name A custom property of theme.css. */
function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * Clears a canvas and lets it be drawn in CSS pixels, sharply on any screen.
 * @param {HTMLCanvasElement} canvas
 */
function startDrawing(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return pen;
}

/**
 * Calls `handlers[key]` for keys pressed without Control, Alt or Meta.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} handlers
 */
function onKeys(element, handlers) {
  element.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (event.ctrlKey || event.altKey || event.metaKey || !Object.hasOwn(handlers, key)) return;
    if (byId("help").hasAttribute("open")) return;
    const isField = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const typing = isField && key !== "Escape";
    const pressing = target instanceof HTMLButtonElement && key === "Enter";
    if (target !== element && (typing || pressing)) return;
    event.preventDefault();
    event.stopPropagation();
    handlers[key](event);
  });
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
