// The chosen function: its callers, descendants, source and assembly.

class Details {
  /** @type {View | undefined} */
  view;
  shown = "";
  hottest = 0;

  /** @param {Store} store */
  constructor(store) {
    this.calls = new Outline(byId("calls"), {
      activate: ({ branch: { fn } }) => {
        if (this.view && this.view.profile.functions.binary[fn] >= 0) store.go({ fn, line: 0 });
      },
    });
    /** @type {Grid<CodeRow>} */
    this.code = new Grid(byId("code"), {
      decorate: (row, element) => {
        element.classList.toggle("caption", Boolean(row.isCaption));
        if (row.total)
          element.style.setProperty("--warmth", `${4 + (30 * row.total) / this.hottest}%`);
      },
    });
  }

  /** @param {Scene} scene */
  show({ view, state: { fn, line, detail } }) {
    const wanted = [fn, line, detail].join();
    if (view === this.view && wanted === this.shown) return;
    this.view = view;
    this.shown = wanted;

    byId("chosen").textContent = byId("chosen").title = view.profile.functions.name[fn] ?? "";
    const isCode = detail === "source" || detail === "assembly";
    byId("calls").hidden = isCode;
    byId("code").hidden = !isCode;
    if (detail === "source") {
      this.showCode(
        view,
        sourceRows(view, fn),
        "Line",
        line,
        "No source lines are known for these samples. They need debug information: build with -g.",
      );
    } else if (detail === "assembly") {
      const { binaries, functions, whyNoAssembly } = view.profile;
      const whyEmpty = binaries.isKernel[functions.binary[fn]]
        ? "No assembly for this function. Kernel code needs its vmlinux or module; see --image-path."
        : whyNoAssembly;
      this.showCode(view, assemblyRows(view, fn), "Address", 0, whyEmpty);
    } else {
      this.showCalls(view, fn, detail === "callers");
    }
  }

  /**
   * @param {View} view
   * @param {number} fn
   * @param {boolean} callers
   */
  showCalls(view, fn, callers) {
    const { hasStacks, arcs } = view.profile;
    const name = callers ? "Called from" : "Calls";
    if (hasStacks) {
      const roots = [callers ? callersOf(view, fn) : descendantsOf(view, fn)].filter(
        ({ size }) => size,
      );
      this.calls.show(view, roots, { cost: "Total", name, hasSelf: !callers, openDepth: 8 });
    } else {
      const whyEmpty = arcs.caller.length
        ? "No such calls were recorded."
        : view.profile.isDifference
          ? "Record both sides with operf --callgraph to see calls."
          : "This session has no call stacks. Record with operf --callgraph to see calls.";
      this.calls.show(view, arcsOf(view, fn, callers), {
        cost: "Total",
        name,
        openDepth: 0,
        whyEmpty,
      });
    }
  }

  /**
   * @param {View} view
   * @param {CodeRow[]} rows
   * @param {string} positionTitle
   * @param {number} line Where to start; at the hottest row if 0.
   * @param {string} whyEmpty
   */
  showCode({ profile, now, unit }, rows, positionTitle, line, whyEmpty) {
    const digits = rows.reduce((most, row) => Math.max(most, row.position.length), 7);
    /** @type {(title: string, costOf: (row: CodeRow) => number) => Column<CodeRow>} */
    const column = (title, costOf) =>
      profile.isDifference
        ? costColumn(`${title} after`, unit, costOf)
        : shareColumn(title, (row) => now.share(costOf(row)));
    const columns = [column("Self", (row) => row.self)];
    if (profile.hasStacks) columns.push(column("Total", (row) => row.total));
    columns.push(
      textColumn(
        positionTitle,
        `${digits * 7.5 + 18}px`,
        "number code muted",
        (row) => row.position,
      ),
      textColumn(
        profile.isDifference ? "Code after" : "",
        "minmax(120px, 1fr)",
        "code",
        (row) => row.text,
      ),
    );
    if (rows.some((row) => row.origin)) {
      columns.push(
        textColumn("Line", "minmax(60px, 22%)", "muted optional", (row) => row.origin ?? ""),
      );
    }
    this.hottest = rows.reduce((most, row) => Math.max(most, row.total), 0);
    this.code.setColumns(columns);
    this.code.setRows(rows, whyEmpty);
    const start = rows.findIndex(
      (row) => row.total > 0 && (line ? row.position === String(line) : row.total === this.hottest),
    );
    this.code.setCursor(start, true);
    if (!line) this.code.cursor = -1;
    this.code.paint();
  }
}
