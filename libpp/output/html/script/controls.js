// What surrounds the views: tabs, the focus, the splitter and the keys that work anywhere.

const TABS = /** @type {const} */ (["direction", "list", "detail"]);

/**
 * Each pane shows one of its lists at a time.
 * @param {string} pane "list" or "detail".
 */
function focusPane(pane) {
  const list = document.querySelector(`[data-pane=${pane}] .grid:not([hidden])`);
  /** @type {HTMLElement | null} */ (list)?.focus();
}

/** The pane whose list has the focus, if any. */
function focusedPane() {
  return document.activeElement?.closest(".grid")?.parentElement?.dataset.pane;
}

/**
 * What Escape does: it undoes one thing that narrows the view.
 * @param {Store} store
 * @param {"search" | "zoom" | "period"} first
 */
function widenView(store, first) {
  const { search, zoom, from, to } = store.state;
  const undoing = {
    search: search && { search: "" },
    zoom: zoom && { zoom: "" },
    period: (from < to || store.state.moment >= 0) && NO_PERIOD,
  };
  store.go(undoing[first] || Object.values(undoing).find(Boolean) || {});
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
  /** @type {(group: (typeof TABS)[number], value: string) => void} */
  const choose = (group, value) => {
    const turns = group === "direction" && value !== store.state.direction;
    store.go({ [group]: value, ...(turns && { zoom: "" }) });
    if (group === "direction") byId("flame").focus();
    else focusPane(group);
  };
  for (const group of TABS) {
    for (const tab of byId(group).querySelectorAll("button")) {
      tab.addEventListener("click", () => choose(group, tab.value));
    }
  }
  const showHelp = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();
  byId("show-help").addEventListener("click", showHelp);
  onKeys(document.body, {
    "/": () => {
      byId("search").focus();
      /** @type {HTMLInputElement} */ (byId("search")).select();
    },
    Escape: () => widenView(store, "search"),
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
