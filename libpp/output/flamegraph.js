// Zoom and search for the standalone SVG, which is a complete picture without them.
"use strict";
{
  const LETTER_WIDTH = 6.7; // kSvgLetterWidth
  const SLACK = 0.005; // positions are rounded

  const frames = Array.from(document.querySelectorAll("#frames > g"), (group) => {
    const [title, box, label] = group.children;
    const [x, y, width] = ["x", "y", "width"].map((name) => Number(box.getAttribute(name)));
    const [first, second] = (title.textContent ?? "").split("\n");
    const name = second ? first : first.replace(/ \([^(]*$/, "");
    return { group, box, label, name, x, y, width, fill: box.getAttribute("fill") ?? "" };
  });
  const [all] = frames;

  const zoomTo = (/** @type {typeof all} */ target) => {
    const scale = all.width / target.width;
    for (const { group, box, label, name, x, y, width } of frames) {
      const left = Math.max(x, target.x);
      const overlap = Math.min(x + width, target.x + target.width) - left;
      group.setAttribute("display", overlap > SLACK ? "inline" : "none");
      if (overlap <= SLACK) continue;
      const start = all.x + (left - target.x) * scale;
      const room = Math.floor((overlap * scale - 6) / LETTER_WIDTH);
      group.setAttribute("opacity", y > target.y ? "0.5" : "1");
      box.setAttribute("x", String(start));
      box.setAttribute("width", String(overlap * scale));
      label.setAttribute("x", String(start + 3));
      const fitted = name.length > room ? `${name.slice(0, room - 1)}…` : name;
      label.textContent = room < 3 ? "" : fitted;
    }
  };
  for (const frame of frames) frame.group.addEventListener("click", () => zoomTo(frame));

  const button = /** @type {Element} */ (document.getElementById("search"));
  button.textContent = "Search";
  const search = () => {
    const text = prompt("Mark the functions whose names contain:")?.toLowerCase();
    let covered = 0;
    let end = 0;
    for (const { box, name, x, width, fill } of frames) {
      const matches = text && name.toLowerCase().includes(text);
      box.setAttribute("fill", matches ? "#74b0ff" : fill);
      if (!matches || x < end - SLACK) continue;
      covered += width;
      end = x + width;
    }
    const share = ((covered / all.width) * 100).toFixed(1);
    button.textContent = text ? `${share}% matched · Search` : "Search";
  };
  button.addEventListener("click", search);
  addEventListener("keydown", ({ key }) => key === "/" && search());

  // The top of a tall graph is nearly empty.
  addEventListener("load", () => scrollTo(0, all.y));
}
