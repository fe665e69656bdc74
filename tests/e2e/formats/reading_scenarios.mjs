// Finding one's way in the page and the SVG. The numbers follow from crowded_session.h.
import { deepStrictEqual as same, match, ok } from "node:assert";
import { readFileSync } from "node:fs";
import { TIMELINE, frame } from "./page_parts.mjs";

const SCOPE = "a_namespace_with_a_rather_long_name::and_another_one_that_is_just_as_long::Index::";
const LOOKUP = `${SCOPE}lookup`;
const SLOW_PATTERN = "(a+)+b$";

const focused = (page) => page.run(() => document.activeElement.id);
const cursor = (page, list) => page.text(`${list} .row[aria-selected=true] .own`);
const joined = async (page, list) => (await page.rows(list)).map((row) => row.join(" "));
const isHidden = (page, id) => page.run((id) => document.getElementById(id).hidden, id);

/** Whether all of an element is on the screen, uncovered and not cut short. */
function isInSight(page, selector) {
  return page.run((selector) => {
    const element = document.querySelector(selector);
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const isOnTop = (x) => element.contains(document.elementFromPoint(x, (top + bottom) / 2));
    return element.scrollWidth <= element.clientWidth && isOnTop(left + 3) && isOnTop(right - 3);
  }, selector);
}

/** What a reader would call the view. */
function viewOf(page) {
  return page.run(() => [
    ...["chosen", "selection", "legend", "function-count"].map(
      (id) => document.getElementById(id).textContent,
    ),
    document.getElementById("search").value,
    document.getElementById("reset-zoom").hidden,
    ...Array.from(document.querySelectorAll("[role=tab][aria-selected=true]"), (tab) => tab.value),
    document.querySelector("#functions [aria-sort]").textContent,
  ]);
}

async function choose(page, name) {
  await page.press("/");
  await page.type(`^${name}$`);
  await page.press("Enter", "Escape");
}

export const readingScenarios = {
  async steps(page) {
    const views = [await viewOf(page)];
    for (const step of [
      async () => {
        // Choosing what is already shown is no step.
        await page.click("#functions-0");
        await page.click("#detail [value=callers]");
        await page.click("#functions-2");
      },
      () => page.press("ArrowDown"),
      () => page.hold("ArrowDown", 3),
      () => page.press("2"),
      () => page.doubleClick(...frame(2, 0.1)),
      async () => {
        await page.click("#theme");
        await page.drag(TIMELINE, 0.11, 0.25, 0.39);
      },
      () => page.drag(TIMELINE, 0.61, 0.79),
      () => page.press("/", ..."even"),
      () => page.choose("#process", "1"),
      () => page.click("#functions .head > :nth-child(2) button"),
      () => page.click("#list [value=binaries]"),
    ]) {
      await step();
      views.push(await viewOf(page));
    }
    same(new Set(views.map(String)).size, views.length);
    const theme = () => page.run(() => document.documentElement.dataset.theme);
    const chosenTheme = await theme();
    for (const view of views.toReversed().slice(1)) {
      await page.travel(-1);
      same([await viewOf(page), await theme()], [view, chosenTheme]);
    }
    await page.travel(7);
    same(await viewOf(page), views[7]);

    // A search that was typed and erased leaves no step behind.
    await page.press("/", "x", "Backspace");
    await page.travel(-1);
    await page.until(() => location.hash.includes("to=400"));
    await page.open(await page.run(() => location.href));
    same(await theme(), chosenTheme);
  },

  async doubleClick(page) {
    // The first click scrolls the graph, and so puts another frame under the pointer.
    await page.scroll("#flame", 0, 0);
    await page.doubleClick(...frame(14, 0.7));
    same(await page.text("#chosen"), "deep12");
    await page.travel(-1);
    ok(await isHidden(page, "reset-zoom"));
  },

  async recursion(page) {
    same(await joined(page, "#calls"), ["27.00% parse (recursive)", "27.00% main"]);
    await page.press("2");
    same(await joined(page, "#calls"), ["27.00% 27.00% parse (recursive)"]);
    await choose(page, "even");
    await page.press("1");
    same(await joined(page, "#calls"), ["15.00% even", "15.00% main", "10.00% odd"]);
  },

  async finding(page) {
    // Only the short name has this.
    await page.press("/");
    await page.type("Index::lookup");
    same(await page.text("#match-count"), "2 matches");
    same(await page.text("#matched"), "23.00% matched");
    await page.press("Enter");
    same([await page.text("#match-count"), await page.text("#chosen")], ["1 of 2", LOOKUP]);
    await page.click("#next-match");
    same((await page.rows("#calls"))[0][0], "3.00%");
    await page.press("n");
    same(await page.text("#match-count"), "1 of 2");
    await page.press("N");
    same(await page.text("#match-count"), "2 of 2");

    // One of these has no samples of its own, and they are in two binaries.
    await page.press("/");
    await page.type("^(odd|leaf7)$");
    const listed = (await page.rows("#functions")).map((row) => row[3]);
    same(listed, ["leaf7", "odd"]);
    await page.click("#list [value=binaries]");
    same(
      (await page.rows("#binaries")).map((row) => row[1]),
      ["second.jo", "leaf7", "first.jo", "odd"],
    );
    await page.press("N");
    same(await cursor(page, "#binaries"), "odd");
    await page.press("/");
    await page.type("second.jo");
    same(await page.text("#function-count"), "200 functions");
    await page.type("x");
    match(await page.text("#binaries"), /No function matches/);

    // This would take longer than a lifetime, and the page must answer meanwhile.
    await page.press("Escape", "/");
    await page.send("Input.insertText", { text: SLOW_PATTERN });
    await page.until(() => /too slow/.test(document.getElementById("match-count").textContent));
    await page.press("Escape", "/");
    await page.type("^a+!");
    same(await page.text("#match-count"), "1 match");
  },

  async longNames(page) {
    match(await page.text("#functions-1"), /Index::lookup …int\)/);
    await page.click("#functions-1");
    for (const place of ["#functions-1", "#chosen", "#calls-0"])
      ok(await isInSight(page, `${place} .own`), place);
    same(await page.text("#functions-1 .own"), "lookup");
    await page.run(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      window.painted = [];
      CanvasRenderingContext2D.prototype.fillText = function (...words) {
        window.painted.push(words[0]);
        fillText.apply(this, words);
      };
    });
    await page.press("ArrowDown", "ArrowUp");
    await page.hover(...frame(2, 0.3));
    match(await page.text("#tooltip"), /Index<int>::lookup\(int\)/);
    match(await page.run(() => window.painted.join()), /,…Index::lookup,/);

    await page.press("3");
    const first = "#code .rows .row:nth-child(8)";
    await page.scroll("#code", 5000, 700);
    same(await page.text("#code-file .own"), "index.cpp");
    ok(await isInSight(page, "#code-file .own"));
    ok(await isInSight(page, `${first} > :nth-child(3)`));
    const overhang = await page.run((first) => {
      const text = new Range();
      text.selectNodeContents(document.querySelector(first).lastChild);
      const list = document.getElementById("code");
      return text.getBoundingClientRect().right - list.getBoundingClientRect().right;
    }, first);
    ok(overhang < 0 && overhang > -80, `the line ends ${overhang} pixels past the edge`);
    await page.press("End");
    same(await page.text("#code-file .own"), "index.h");
  },

  async wholeNames(page) {
    same(await page.text("#functions-1 .own"), "lookup(int)");
    ok(await isInSight(page, "#functions-1 .own"));
  },

  async trees(page) {
    await choose(page, "main");
    await page.press("2", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
    const opened = await joined(page, "#calls");
    same(opened.slice(3, 5), ["15.00% 5.00% even", "10.00%  odd"]);
    await page.press("1", "2");
    await choose(page, "parse");
    await choose(page, "main");
    await page.choose("#process", "1");
    await page.choose("#process", "-1");
    same([await joined(page, "#calls"), await cursor(page, "#calls")], [opened, "even"]);

    await page.press("2", "ArrowDown", "ArrowDown", "*");
    same(await cursor(page, "#calls"), "deep59");
    ok(await isInSight(page, "#calls .row[aria-selected=true] .own"));
    await page.press("Home");
    await page.click("#heaviest-path");
    same(await cursor(page, "#calls"), "parse");
  },

  async listKeys(page) {
    for (const [key, list] of Object.entries({ f: "functions", b: "binaries" })) {
      await choose(page, "parse");
      await page.press("1", key);
      same([await focused(page), await cursor(page, `#${list}`)], [list, "parse"]);
      await page.press("ArrowDown", "Enter");
      same([await focused(page), await page.text("#chosen")], ["calls", LOOKUP]);
    }
    await page.press("ArrowDown", "Enter");
    same([await focused(page), await page.text("#chosen")], ["calls", "main"]);
    await page.click("#detail [value=source]");
    same(await focused(page), "code");
    await page.travel(-1);
    same(await focused(page), "calls");

    for (const [key, list] of Object.entries({
      f: "functions",
      b: "binaries",
      1: "calls",
      3: "code",
    })) {
      await page.click(...frame(1, 0.1));
      await page.press("/", "e", "ArrowDown", key, "Escape");
      same([await isHidden(page, "matches"), await isHidden(page, "reset-zoom")], [true, false]);
      await page.press("Escape");
      same([await isHidden(page, "reset-zoom"), await focused(page)], [true, list]);
    }
  },

  async afterFilters(page) {
    match(await page.text("#facts"), /Lost samplesnone/);
    same(await page.text("#legend"), "first.josecond.jo");
    same(await page.text("#process"), "All processesdemo --key=<secret> in.txt (1)demo (2)");
    await page.scroll("#functions", 0, 9000);
    await page.choose("#process", "1");
    same(await page.text("#menu-detail"), "/bin/demo --key=<secret> in.txt");
    ok(await isInSight(page, "#functions-0 .own"));
    same(await page.text("#legend"), "first.jo");
    same(await page.text("#thread"), "All threadsdemo (1)");
    await page.choose("#process", "2");
    same(await page.text("#legend"), "second.jo");
    same(await page.text("#thread"), "All threadsdemo (2)");
    await page.press("b", "End");
    await page.press("ArrowRight", "End");
    await page.choose("#process", "1");
    ok(await isInSight(page, "#binaries-0 .own"));
    await page.click("#clear-filters");
    same(await page.text("#thread"), "All threadsdemo (1)demo (2)");
  },

  async withoutCommands(page) {
    same(await page.text("#process"), "All processesdemo (1)demo (2)");
    const data = await page.run(async () =>
      JSON.stringify(await window.decodeProfile(document.getElementById("profile").textContent)),
    );
    ok(data.includes("leaf7") && !data.includes("secret"));
  },

  async ranked(page) {
    const shown = () => page.run(() => document.getElementById("notices").innerText.split("\n"));
    same(await page.text("#show-notices"), "2 warnings, 1 note");
    match((await shown()).join("|"), /^Affects the figures.*Lost samples detected[^|]*$/);
    await page.click("#show-notices");
    match((await shown()).join("|"), /^Affects.*\|Incomplete.*index.cpp.*\|Note.*overflow \(100\)/);
  },

  async periods(page) {
    const period = async () => (await page.text("#selection")).split(" · ")[0];
    await page.hover(TIMELINE, 0.35);
    same(await page.text("#tooltip"), "0.3 s to 0.4 s100 samples · 100 ms");
    await page.drag(TIMELINE, 0.21, 0.39);
    await page.drag(TIMELINE, 0.4, 0.62);
    same(await period(), "From 0.2 s to 0.6 s");
    await page.drag(TIMELINE, 0.2, 0.38);
    same(await period(), "From 0.4 s to 0.6 s");
    await page.drag(TIMELINE, 0.5, 0.8);
    same(await period(), "From 0.7 s to 0.9 s");
    await page.click(TIMELINE, 0.1);
    same(await period(), "1,000 samples");
  },

  async crowdedGraph(page) {
    const labels = () =>
      page.run(() => Array.from(document.querySelectorAll("#frames text"), (t) => t.textContent));
    const whole = await labels();
    match(whole.join(), /,…Index::lookup,/);
    // Without a script, the picture has the same labels.
    const written = readFileSync(new URL(await page.run(() => document.URL)), "utf8");
    for (const label of whole) ok(written.includes(`>${label}<`), label);

    // The leaves are too narrow to have elements.
    const leaf = await page.run(() => {
      const { left, top, width } = document.querySelector("#frames rect").getBoundingClientRect();
      return { x: left + width * 0.9005, y: top - 9 };
    });
    await page.mouse("mouseMoved", leaf, "none");
    const [name] = (await page.run(() => document.getElementById("narrow").title)).match(
      /^leaf\d+(?= \(1 samples, 0.10%\))/,
    );
    await page.clickAt(leaf);
    await page.clickAt({ ...leaf, y: leaf.y + 17 }, 2);
    same(await labels(), ["all", name]);
    for (const undo of [
      () => page.click("#reset-zoom"),
      () => page.press("Escape"),
      () => page.travel(-1),
    ]) {
      await undo();
      same(await labels(), whole);
      await page.clickAt(leaf);
    }

    await page.resize(600, 400);
    for (const distance of [2000, -2000]) {
      await page.run((distance) => scrollBy(distance, distance), distance);
      await page.settle();
      ok(await isInSight(page, "#search"));
      ok(await isInSight(page, "#reset-zoom"));
    }
    await page.press("/");
    await page.type("^(parse|odd)$");
    same(await page.text("#matched"), "37.0% matched");
    await page.send("Input.insertText", { text: `|${SLOW_PATTERN}` });
    await page.until(() => /Too slow/.test(document.getElementById("matched").textContent));
    await page.resize();
  },
};
