// usage: node scenarios.mjs SCENARIO.html...
// The numbers follow from the samples that known_profile.h lists.
import { deepStrictEqual as same, match, ok } from "node:assert";
import { parse } from "node:path";
import { pathToFileURL } from "node:url";
import { Browser } from "./browser.mjs";
import { chartScenarios } from "./chart_scenarios.mjs";
import { TIMELINE, frame, frameName } from "./page_parts.mjs";
import { readingScenarios } from "./reading_scenarios.mjs";

const HOSTILE = [
  "</script><img/src=x/onerror=alert(1)>",
  "=cmd()",
  'a;b,"c"',
  "two\\x0afn=lines",
  "bad\\xff\\xc3",
  "(1)&amp;]]>\\N\\",
];

function colourName([red, , blue]) {
  const tint = Math.abs(red - blue);
  if (tint < 15) return "grey";
  return (tint < 60 ? "pale " : "") + (red > blue ? "red" : "blue");
}

/** By the name of the frame at each of these places in one row. */
async function frameColours(page, depth, places) {
  const colours = {};
  for (const across of places) {
    const pixel = await page.run(
      (across, y) => {
        const canvas = document.querySelector("#flame canvas");
        // Chromium warns when one canvas is read twice, so each pixel is read from a copy.
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, Math.round(canvas.width * across), y, 1, 1, 0, 0, 1, 1);
        return [...copy.getImageData(0, 0, 1, 1).data];
      },
      across,
      8 + depth * 19,
    );
    colours[await frameName(page, depth, across)] = colourName(pixel);
  }
  return colours;
}

async function selfSamples(page) {
  const rows = (await page.rows("#functions")).filter((row) => row.at(-3) !== "0");
  return Object.fromEntries(rows.map((row) => [row.at(-2), Number(row.at(-3))]));
}

const ALL_SAMPLES = {
  heavy: 500,
  light: 250,
  sys_read: 100,
  ...Object.fromEntries(HOSTILE.map((name) => [name, 25])),
};

const scenarios = {
  ...readingScenarios,
  ...chartScenarios,

  async totals(page) {
    same(await page.text("#title"), 'split </script>"&\\x0a');
    same(await page.text("#selection"), "1,000 samples · 1 s");
    match(await page.text("#facts"), /CPU_CLOCK every 1 ms, PAGE_FAULTS at 100 Hz/);
    match(await page.text("#facts"), /1\.00 s.*a test processor.*Lost samples10 .*Cut stacks50 /);
    await page.click("#facts .explained:last-child");
    match(await page.text("#notices"), /starts at \[truncated\].*too short \(50\).*--stack-size/);
    same(await selfSamples(page), ALL_SAMPLES);
    await page.click("#functions .head > :nth-child(2) button");
    same(
      (await page.rows("#functions")).slice(0, 3).map((row) => [row[1], row[3]]),
      [
        ["95.00%", "main"],
        ["50.00%", "heavy"],
        ["35.00%", "light"],
      ],
    );
    same((await page.rows("#functions")).find((row) => row[3] === "walk")[1], "10.00%");
    match(await page.text("#thread"), /<b>\\xff<\/b> \(200\)/);
    same(await page.run(() => document.querySelectorAll("img, b").length), 0);

    await page.send("Emulation.setEmulatedMedia", {
      features: [{ name: "prefers-color-scheme", value: "dark" }],
    });
    await page.until(() => getComputedStyle(document.body).colorScheme === "dark");
    await page.click("#theme");
    same(await page.run(() => getComputedStyle(document.body).colorScheme), "light");
    await page.click("#theme");
  },

  async zoom(page) {
    same(await frameName(page, 2, 0.1), "heavy");
    await page.click(...frame(2, 0.5));
    same(await page.text("#chosen"), "light");
    same(await frameName(page, 2, 0.99), "light");
    same(await frameName(page, 3, 0.3), "sys_read");
    match(await page.text("#tooltip"), /10\.00% · 100 ms/);

    const address = await page.run(() => location.href);
    await page.run(() => history.back());
    await page.until(() => document.getElementById("reset-zoom").hidden);
    same(await frameName(page, 2, 0.1), "heavy");
    await page.open(address);
    same(await frameName(page, 2, 0.1), "light");

    await page.click("#direction [value=up]");
    same(await frameName(page, 1, 0.45), "heavy");
    same(await frameName(page, 2, 0.45), "walk");
    await page.open(`${address.split("#")[0]}#fn=9999&zoom=x.1&cpu=y&sort=z&detail=w`);
    same(await page.text("#chosen"), "heavy");
  },

  async search(page) {
    const picture = () => page.run(() => document.querySelector("#flame canvas").toDataURL());
    const before = await picture();
    await page.press("/", ..."WAL|sys_");
    same(
      (await page.rows("#functions")).map((row) => row[3]),
      ["sys_read", "walk"],
    );
    same(await page.text("#matched"), "20.00% matched");
    ok((await picture()) !== before);
    await page.until(() => location.hash.includes("search=WAL"));
    await page.press("Escape", "/", ..."=cmd(");
    same(await selfSamples(page), { "=cmd()": 25 });
  },

  async details(page) {
    same(await page.rows("#calls"), [
      ["50.00%", "heavy"],
      ["40.00%", "main"],
      ["10.00%", "walk (recursive)"],
    ]);
    await page.click("#functions-1");
    await page.click("#detail [value=callees]");
    same(await page.rows("#calls"), [
      ["35.00%", "25.00%", "light"],
      ["10.00%", "10.00%", "sys_read"],
    ]);
    await page.click("#detail [value=source]");
    same(
      (await page.rows("#code")).filter((row) => row[1]),
      [["25.00%", "35.00%", "12", "NOINLINE void light(double seconds) {"]],
    );
    await page.click("#detail [value=assembly]");
    const [first, second] = await page.rows("#code");
    same([first[0], first[1], first[4], second[1]], ["25.00%", "35.00%", "split.c:12", ""]);
    match(first[3], /^[a-z]/);

    await page.click("#list [value=binaries]");
    await page.click("#binaries-1 .twisty");
    same((await page.rows("#binaries")).slice(1, 4), [
      ["50.00%", "heavy"],
      ["50.00%", "split.c:8"],
      ["25.00%", "light"],
    ]);
    await page.click("#binaries-2");
    match(await page.text("#code [aria-selected=true]"), /void heavy/);
    await page.press("Enter", "Enter");
    match(await page.text("#code [aria-selected=true]"), /^50.00%.*split.c:8$/);
  },

  async filters(page) {
    await page.drag(TIMELINE, 0.02, 0.28);
    same(await page.text("#selection"), "From 0 s to 0.3 s · 300 samples · 300 ms");
    same(await selfSamples(page), { heavy: 300 });
    same(await frameName(page, 2, 0.9), "walk");
    await page.until(() => location.hash === "#to=300");
    await page.open(await page.run(() => location.href));
    same(await selfSamples(page), { heavy: 300 });
    await page.click("#clear-filters");
    await page.drag(TIMELINE, 0.52, 0.98);
    same(await page.text("#selection"), "From 0.5 s to 1 s · 500 samples · 500 ms");
    await page.run(() => history.back());
    await page.until(() => document.getElementById("selection").textContent.startsWith("1,000"));

    await page.choose("#thread", "101");
    same(await selfSamples(page), { light: 250, sys_read: 100 });
    await page.choose("#process", "200");
    same(Object.keys(await selfSamples(page)).sort(), [...HOSTILE].sort());
    await page.click("#clear-filters");
    await page.choose("#cpu", "0");
    same(await selfSamples(page), { heavy: 500 });
    await page.choose("#event", "1");
    same((await page.rows("#functions"))[0].slice(0, 4), ["75.00%", "75.00%", "900", "heavy"]);
    match(await page.text("#functions .head"), /Page faults/);
    same(await page.text("#selection"), "1,200 page faults · 40 samples");
    await frameName(page, 2, 0.1);
    match(await page.text("#tooltip"), /75.00% · 900 page faults/);
    await page.hover(TIMELINE, 0.05);
    match(await page.text("#tooltip"), /240 page faults · 8 samples$/);
    await page.choose("#cpu", "1");
    same(await page.rows("#functions"), []);
  },

  // The samples of any_metric_test.cpp.
  async madeUp(page) {
    same(await page.text("#selection"), "7.5 kB");
    same(await page.text("#by-cup"), "All cup sizescup size 40 mlcup size 250 ml");
    await page.choose("#by-drink", "1");
    same((await page.rows("#functions"))[0].slice(0, 4), ["100.00%", "100.00%", "7 kB", "pour"]);
    await page.choose("#by-cup", "0");
    same(await page.rows("#functions"), []);
    await page.open(await page.run(() => location.href.replace("by-drink=1", "by-drink=0")));
    await page.until(() => document.getElementById("selection").textContent === "500 B");
  },

  async keyboard(page) {
    await page.focus("#flame");
    await page.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter");
    same(await page.text("#chosen"), "light");
    await page.press("Escape");
    same(await frameName(page, 2, 0.1), "heavy");
    await page.focus("#functions");
    await page.press("ArrowUp", "1");
    await page.focus("#calls");
    await page.press("End", "Enter");
    same(await page.text("#chosen"), "walk");
    same(
      (await page.rows("#calls")).map((row) => row.join()),
      ["10.00%,walk (recursive)", "10.00%,main"],
    );
    await page.focus(TIMELINE);
    await page.press("ArrowRight", "ArrowRight");
    match(await page.text("#selection"), /^From 0.1 s to 0.2 s · 100 samples/);
  },

  async difference(page) {
    const rows = await page.rows("#functions");
    same(rows[0].slice(0, 5), ["100 ms", "500 ms", "+400 ms", "+400 ms", "heavy"]);
    const row = (name) => rows.find((cells) => cells[4] === name).slice(0, 3);
    same(row("gone"), ["100 ms", "", "−100 ms"]);
    same(row("light"), ["300 ms", "250 ms", "(−50 ms)"]);
    same(await frameColours(page, 2, [0.1, 0.6, 0.83]), {
      light: "grey",
      heavy: "red",
      gone: "blue",
    });

    // The samples are on two CPUs, in two threads and at different times.
    same(await page.run(() => document.querySelectorAll("select:not([hidden])").length), 0);
    ok(await page.run(() => document.getElementById("timeline").hidden));
    await page.open(`${await page.run(() => location.href.split("#")[0])}#cpu=1&thread=101`);
    same(await page.rows("#functions"), rows);
  },

  // The samples of these three are in page_test.cpp.
  async changes(page) {
    match(await page.text("#selection"), /^Whole program per run: 850 ms → 625 ms, −225 ms/);
    match(await page.text("#facts"), /Before.*4 runs.*After.*5 runs.*spread between runs/);
    match(
      await page.text("#functions .head"),
      /Self before.*Self after.*Self change.*Total change/,
    );
    same(
      (await page.rows("#functions")).slice(0, 4).map((row) => row.slice(0, 5)),
      [
        ["300 ms", "30 ms", "−270 ms", "−270 ms", "load"],
        ["100 ms", "130 ms", "+30 ms", "+30 ms", "parse<&"],
        ["400 ms", "400 ms", "0", "0", "steady"],
        ["50 ms", "65 ms", "(+15 ms)", "(+15 ms)", "jumpy"],
      ],
    );
    const colours = { steady: "grey", load: "blue", read: "pale red", jumpy: "grey" };
    same(await frameColours(page, 2, [0.3, 0.7, 0.88, 0.98]), colours);
    match(await page.text("#tooltip"), /Total 50 ms → 65 ms, within noise/);
    same(await frameColours(page, 3, [0.88]), { "parse<&": "red" });
    match(await page.text("#tooltip"), /Self 100 ms → 130 ms, \+30 ms \(\+30\.0%\)/);
    same((await page.rows("#calls"))[0], ["300 ms", "30 ms", "−270 ms", "load"]);
    await page.press("i");
    same(await frameColours(page, 1, [0.3, 0.7, 0.98]), {
      steady: "grey",
      load: "blue",
      jumpy: "grey",
    });
  },

  async namedChanges(page) {
    same(
      (await page.rows("#functions")).map((row) => row.slice(3, 5)),
      [["+30 ms", "read"]],
    );
    same(await page.text("#chosen"), "read");
  },

  async changeGraph(page) {
    const frames = await page.run(() =>
      Array.from(document.querySelectorAll("#frames > g"), ({ children: [title, box] }) => ({
        lines: title.textContent.split("\n"),
        fill: getComputedStyle(box).fill.match(/\d+/g).map(Number),
        width: Math.round(box.getAttribute("width")),
      })),
    );
    same(
      frames.map(({ lines, fill, width }) => [lines[0], colourName(fill), width]),
      [
        ["all", "pale blue", 1180],
        ["main", "pale blue", 1180],
        ["load", "blue", 264],
        ["read", "pale red", 184],
        ["parse<&", "red", 184],
        ["jumpy", "grey", 92],
        ["steady", "grey", 640],
      ],
    );
    match(frames[4].lines.join(), /Total: 100\.0 -> 130\.0 ms.*Self: 100\.0 -> 130\.0 ms.*slower/);
    match(await page.text("svg"), /Before: .*4 runs[^]*After: .*5 runs[^]*in ms per run/);
    await page.click("#frames > g:nth-child(4)");
    same(await page.text("#frames > g:nth-child(4) text"), "parse<&");
  },

  async withoutSource(page) {
    await page.press("3");
    same((await page.rows("#code")).at(-1), [
      "50.00%",
      "50.00%",
      "8",
      "split.c: left out by --no-source",
    ]);
    const data = await page.run(async () =>
      JSON.stringify(await window.decodeProfile(document.getElementById("profile").textContent)),
    );
    ok(data.includes("split.c") && !data.includes("NOINLINE"));
  },

  async flat(page) {
    same(await selfSamples(page), ALL_SAMPLES);
    same([await frameName(page, 1, 0.7), await frameName(page, 2, 0.7)], ["split", "light"]);
    match(await page.text("#code"), /void heavy/);
    await page.press("1");
    match(await page.text("#calls"), /no call stacks/);
    await page.click("#show-notices");
    match(
      await page.run(() => document.body.innerText),
      /source is newer than the binary for split\.c/,
    );
  },

  async outdated(page) {
    match(await page.text("#code"), /split\.c: changed since it was compiled/);
  },

  async standalone(page) {
    await page.click("#frames > g:nth-child(4)");
    same(
      await page.run(() =>
        Array.from(document.querySelectorAll("#frames text"), (label) => label.textContent),
      ),
      ["all", "main", "light", "sys_read"],
    );
    await page.press("/", ..."walk");
    same(await page.text("#matched"), "10.0% matched");
  },
};

const page = await Browser.start();
try {
  for (const file of process.argv.slice(2)) {
    console.log(file);
    await page.open(pathToFileURL(file).href);
    try {
      await scenarios[parse(file).name](page);
      same(page.problems, []);
    } catch (error) {
      console.error(error.stack, page.problems.splice(0));
      process.exitCode = 1;
    }
  }
} finally {
  await page.close();
}
