// What the page says of the recording, and the choice of light or dark.

const SIDE_FACTS = ["Before", "After", "Noise"]; // each has a line to itself
const NOTICE_LABELS = {
  finding: "Found",
  serious: "Affects the figures",
  warning: "Incomplete",
  note: "Note",
};

/** @param {Profile} profile */
function showHeader({ title, facts, notices }) {
  document.title = `${title} – profile`;
  byId("title").textContent = byId("title").title = title;

  // Closed, the list still shows its first item if that is a finding or puts the figures in doubt.
  const list = byId("notices");
  const button = byId("show-notices");
  const setOpen = (/** @type {boolean} */ open) => {
    button.ariaExpanded = String(open);
    list.classList.toggle("brief", !open);
    list.hidden = !open && !["finding", "serious"].includes(notices[0]?.rank);
  };
  setOpen(false);
  button.addEventListener("click", () => setOpen(button.ariaExpanded !== "true"));
  for (const { rank, text } of notices) {
    const sentence = text.replace(/warning: /i, "");
    list.append(make("li", rank, make("strong", "", NOTICE_LABELS[rank]), sentence));
  }
  const notes = notices.filter(({ rank }) => rank === "note").length;
  button.hidden = notices.length === 0;
  button.className = notices[0]?.rank ?? "";
  button.textContent = [countOf(notices.length - notes, "warnings"), countOf(notes, "notes")]
    .filter((count) => !count.startsWith("0"))
    .join(", ");

  for (const [label, value, explanation] of facts) {
    const style = SIDE_FACTS.includes(label) ? "side" : "";
    const fact = make("div", style, make("dt", "", label), make("dd", "", value));
    byId("facts").append(fact);
    if (!explanation) continue;
    fact.className = "explained";
    fact.title = explanation;
    fact.addEventListener("click", () => setOpen(true));
  }
}

/** It belongs to the reader and not to the view, so it is not in the address. */
class Theme {
  static KEY = "oprofile-theme";
  system = matchMedia("(prefers-color-scheme: dark)");
  /** Empty to follow the system. */
  chosen = Theme.withStorage((storage) => storage.getItem(Theme.KEY)) ?? "";

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.system.addEventListener("change", onChange);
    byId("theme").addEventListener("click", () => {
      const dark = !this.isDark;
      const name = dark ? "dark" : "light";
      this.chosen = dark === this.system.matches ? "" : name;
      Theme.withStorage((storage) => storage.setItem(Theme.KEY, this.chosen));
      onChange();
    });
  }

  get isDark() {
    return this.chosen ? this.chosen === "dark" : this.system.matches;
  }

  /**
   * @template Result
   * @param {(storage: Storage) => Result} use
   */
  static withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      return undefined; // a sandboxed frame has none
    }
  }
}
