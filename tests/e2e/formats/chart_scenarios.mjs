// The page's charts of states and levels. The numbers follow from e2e/waiting/pictures_test.cpp.
import { deepStrictEqual as same, match } from "node:assert";
import { frame, frameName } from "./page_parts.mjs";

const LANES = "#lanes canvas";
const LEVEL = "#level canvas";

/** What the legend says of the colour at a place in a canvas. */
function meaningAt(page, selector, across, down) {
  return page.run(
    (selector, across, down) => {
      const canvas = document.querySelector(selector);
      const copy = new OffscreenCanvas(1, 1).getContext("2d");
      copy.drawImage(canvas, -Math.floor(canvas.width * across), -down);
      const pixel = copy.getImageData(0, 0, 1, 1).data;
      const colour = `rgb(${pixel.slice(0, 3).join(", ")})`;
      const keys = Array.from(document.querySelectorAll("#legend .swatch, #level-keys .swatch"));
      const key = keys.find((each) => getComputedStyle(each).backgroundColor === colour);
      return key?.parentElement.textContent ?? "nothing";
    },
    selector,
    across,
    down,
  );
}

const labelsOf = (page, selector) =>
  page.run((all) => Array.from(document.querySelectorAll(all), (one) => one.textContent), selector);

export const chartScenarios = {
  async states(page) {
    same(await labelsOf(page, "#lane-names button"), [
      "server (100)",
      "worker-101 (101)",
      "[idle: 5 threads in next_job, as one]",
    ]);
    const inLane = (lane, across) => meaningAt(page, LANES, across, lane * 16 + 8);
    same([await inLane(0, 0.1), await inLane(0, 0.9)], ["running", "blocked: I/O"]);
    same(
      [await inLane(1, 0.2), await inLane(1, 0.45), await inLane(1, 0.9), await inLane(2, 0.5)],
      ["blocked: contended lock", "runnable", "nothing", "blocked: other"],
    );
    await page.hover(LANES, 0.2, 24);
    match(await page.text("#tooltip"), /worker-101.*lock cache_lock in look_up/s);
    match(await page.text("#functions"), /28\.00%[^%]*%[^%]*load/);

    await page.click("#lane-names button");
    same(await page.text("#selection"), "10 s");
    same(await frameName(page, 1, 0.5), "main");
    match(await page.text("#tooltip"), /running 30%, blocked: I\/O 70%/);
    const [canvas, , down] = frame(2, 0);
    same(await meaningAt(page, canvas, 0.6, down - 6), "blocked: I/O");
    same(await meaningAt(page, canvas, 0.95, down - 6), "running");

    // Only a part of the one long wait for the disk.
    await page.drag(LANES, 0.501, 0.6, 0.699);
    same(await page.text("#selection"), "From 5 s to 7 s · 2 s");
  },

  async deadlock(page) {
    match(await page.run(() => document.body.innerText), /deadlock: 2 threads wait for each other/);
  },

  async level(page) {
    same(await page.text("#selection"), "At 2 s · 50 MB");
    same(await labelsOf(page, "#level-keys button"), ["keep", "load"]);
    same(await meaningAt(page, LEVEL, 0.49, 120), "load");
    same(await meaningAt(page, LEVEL, 0.99, 120), "keep");
    match(await page.text("#functions"), /80\.00%[^%]*%[^%]*load/);

    await page.click(LEVEL, 0.95);
    same(await page.text("#selection"), "At 4 s · 20 MB");
    same(await frameName(page, 2, 0.5), "keep");
    await page.press("ArrowLeft", "ArrowLeft");
    same(await page.text("#selection"), "At 0 s · 5 MB");
    await page.press("Escape");
    same(await page.text("#selection"), "At 2 s · 50 MB");
  },
};
