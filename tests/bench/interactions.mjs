// usage: node interactions.mjs PAGE.html | GRAPH.svg
// Prints, as JSON, how long each interaction takes in Chromium: from the input event until the frame
// after the one that shows its result. Each figure is the median of three rounds.
import { pathToFileURL } from "node:url";
import { Browser } from "../e2e/formats/browser.mjs";
import { TIMELINE, frame } from "../e2e/formats/page_parts.mjs";

const ROUNDS = 3;

function startTiming() {
  const nextFrame = () => new Promise(requestAnimationFrame);
  window.timings = [];
  const time = async ({ timeStamp }) => {
    do await nextFrame();
    while (document.querySelector("[aria-busy=true]"));
    await nextFrame();
    return performance.now() - timeStamp;
  };
  for (const type of ["click", "pointermove", "keydown", "input", "change", "scroll", "popstate"])
    addEventListener(type, (event) => window.timings.push(time(event)), true);
}

const pageInteractions = (page) => ({
  "point at a frame": () => page.hover(...frame(6, 0.3)),
  zoom: () => page.click(...frame(6, 0.3)),
  back: () => page.travel(-1),
  "scroll the graph": () => page.scroll("#flame", 0, 300),
  invert: () => page.press("i"),
  "choose a period, inverted": () => page.drag(TIMELINE, 0.05, 0.5, 0.95),
  "clear the period, inverted": () => page.click(TIMELINE, 0.99),
  "turn back": () => page.press("i"),
  "sort by total": () => page.click("#functions .head > :nth-child(2) button"),
  "choose functions": () => page.press("f", "Home", "PageDown", "PageDown", "ArrowDown"),
  callers: () => page.press("1", "*"),
  descendants: () => page.press("2", "*"),
  source: () => page.press("3"),
  assembly: () => page.press("4", "1"),
  "scroll the list": () => page.scroll("#functions", 0, 20_000),
  binaries: () => page.press("b", "ArrowDown", "f"),
  "search for text": () => page.press("/", ..."tree"),
  "next match": () => page.press("Enter", "Enter", "Escape"),
  "search for a pattern": () => page.press("/", ..."^c.*e$", "Escape"),
  "choose a period": () => page.drag(TIMELINE, 0.05, 0.5, 0.95),
  "point at the timeline": () => page.hover(TIMELINE, 0.4),
  "choose a process": async () => {
    await page.choose(
      "#process",
      await page.run(() => document.getElementById("process")[1].value),
    );
    await page.click("#clear-filters");
  },
  theme: () => page.click("#theme"),
});

const graphInteractions = (page) => ({
  "point at a frame": () => page.hover("#frames > g:nth-child(3)"),
  zoom: () => page.click("#frames > g:nth-child(3)"),
  "reset the zoom": () => page.click("#reset-zoom"),
  scroll: () => page.scroll("svg", 0, 300),
  "search for text": () => page.press("/", ..."tree", "Escape"),
  "search for a pattern": () => page.press(..."^c.*e$", "Escape"),
});

const file = process.argv[2];
const page = await Browser.start(1600, 1000);
try {
  const interactions = (file.endsWith(".svg") ? graphInteractions : pageInteractions)(page);
  const times = Object.fromEntries(Object.keys(interactions).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    await page.open(pathToFileURL(file).href);
    await page.run(startTiming);
    for (const [name, act] of Object.entries(interactions)) {
      await act();
      const taken = await page.run(() => Promise.all(window.timings.splice(0)));
      if (!taken.length || page.problems.length) throw new Error(`${name}: ${page.problems}`);
      times[name].push(Math.max(...taken));
    }
  }
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  const medians = Object.entries(times).map(([name, values]) => [name, median(values)]);
  console.log(JSON.stringify(Object.fromEntries(medians)));
} finally {
  await page.close();
}
