// What surrounds the views: the header, tabs, the splitter and the keys that work anywhere.

const TABS = /** @type {const} */ (["direction", "list", "detail"]);
const SIDE_FACTS = ["Before", "After", "Noise"]; // each has a line to itself

/** @param {Profile} profile */
function showHeader({ title, facts, notices }) {
  document.title = `${title} – profile`;
  byId("title").textContent = byId("title").title = title;
  byId("facts").append(
    ...facts.map(([label, value]) =>
      make(
        "div",
        SIDE_FACTS.includes(label) ? "side" : "",
        make("dt", "", label),
        make("dd", "", value),
      ),
    ),
  );

  const list = byId("notices");
  const button = byId("show-notices");
  list.append(...notices.map((notice) => make("li", "", notice.replace(/warning: /i, ""))));
  button.hidden = notices.length === 0;
  button.textContent = countOf(notices.length, "warning");
  button.addEventListener("click", () => {
    list.hidden = !list.hidden;
    button.ariaExpanded = String(!list.hidden);
  });
}

/** @param {State} state */
function showTabs(state) {
  for (const group of TABS) {
    for (const tab of byId(group).querySelectorAll("button"))
      tab.ariaSelected = String(tab.value === state[group]);
  }
}

/** @param {Store} store */
function connectControls(store) {
  const choose = (/** @type {string} */ group, /** @type {string} */ value) =>
    store.go({ [group]: value, ...(group === "direction" && { zoom: "" }) });
  for (const group of TABS) {
    for (const tab of byId(group).querySelectorAll("button")) {
      tab.addEventListener("click", () => choose(group, tab.value));
    }
  }
  const showHelp = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();
  byId("show-help").addEventListener("click", showHelp);
  byId("theme").addEventListener("click", () =>
    store.adjust({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
  );
  onKeys(document.body, {
    "/": () => byId("search").focus(),
    "?": showHelp,
    i: () => choose("direction", store.state.direction === "up" ? "down" : "up"),
    f: () => choose("list", "functions"),
    b: () => choose("list", "binaries"),
    1: () => choose("detail", "callers"),
    2: () => choose("detail", "callees"),
    3: () => choose("detail", "source"),
    4: () => choose("detail", "assembly"),
  });
}

function connectSplitter() {
  const splitter = byId("splitter");
  const main = /** @type {HTMLElement} */ (splitter.parentElement);
  const growBy = (/** @type {number} */ pixels) => {
    const height = clamp(byId("flame-pane").offsetHeight + pixels, 80, main.clientHeight - 100);
    main.style.setProperty("--flame-height", `${height}px`);
  };
  splitter.addEventListener("pointerdown", (event) => splitter.setPointerCapture(event.pointerId));
  splitter.addEventListener("pointermove", (event) => {
    if (splitter.hasPointerCapture(event.pointerId))
      growBy(event.offsetY - splitter.offsetHeight / 2);
  });
  onKeys(splitter, { ArrowUp: () => growBy(-40), ArrowDown: () => growBy(40) });
}
