// The chosen function: its callers, descendants, source and assembly.

class Details {
  /** @type {View | undefined} */
  view;
  shown = "";
  hottest = 0;
  isSource = false;

  /** @param {Store} store */
  constructor(store) {
    this.calls = new Outline(byId("calls"), store, {});
    byId("heaviest-path").addEventListener("click", () => {
      this.calls.openHeaviestPath();
      focusPane("detail");
    });
    /** @type {Grid<CodeRow>} */
    this.code = new Grid(byId("code"), {
      activate: ({ file, line }) =>
        store.go({ file, line, detail: this.isSource ? "assembly" : "source" }),
      scrolled: ({ file }) => this.nameFile(file),
      decorate: (row, element) => {
        element.classList.toggle("caption", Boolean(row.isCaption));
        if (row.total)
          element.style.setProperty("--warmth", `${4 + (30 * row.total) / this.hottest}%`);
      },
    });
  }

  /** @param {Scene} scene */
  show({ view, state }) {
    const { fn, file, line, detail } = state;
    const wanted = [fn, file, line, detail].join();
    if (view === this.view && wanted === this.shown) return;
    this.view = view;
    this.shown = wanted;

    byId("chosen").replaceChildren(fn < 0 ? "" : fittedFunction(view.profile, fn));
    this.isSource = detail === "source";
    const isCode = detail === "source" || detail === "assembly";
    byId("calls").hidden = isCode;
    byId("heaviest-path").hidden = isCode || !view.profile.hasStacks;
    byId("code").hidden = !isCode;
    if (detail === "source") {
      this.showCode(
        view,
        sourceRows(view, fn),
        state,
        "No source lines are known for these samples. They need debug information: build with -g.",
      );
    } else if (detail === "assembly") {
      const { binaries, functions, whyNoAssembly } = view.profile;
      const whyEmpty = binaries.isKernel[functions.binary[fn]]
        ? "No assembly for this function. Kernel code needs its vmlinux or module; see --image-path."
        : whyNoAssembly;
      this.showCode(view, assemblyRows(view, fn), state, whyEmpty);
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
    const look = { key: `${name} ${fn}`, cost: "Total", name };
    if (hasStacks) {
      const roots = [callers ? callersOf(view, fn) : descendantsOf(view, fn)].filter(
        ({ size }) => size,
      );
      this.calls.show(view, roots, { ...look, hasSelf: !callers, openDepth: 8 });
    } else {
      const whyEmpty = arcs.caller.length
        ? "No such calls were recorded."
        : view.profile.isDifference
          ? "Record both sides with operf --callgraph to see calls."
          : "This session has no call stacks. Record with operf --callgraph to see calls.";
      this.calls.show(view, arcsOf(view, fn, callers), {
        ...look,
        openDepth: 0,
        whyEmpty,
      });
    }
  }

  /**
   * @param {View} view
   * @param {CodeRow[]} rows
   * @param {State} state It starts at the line chosen there, or else at the hottest row.
   * @param {string} whyEmpty
   */
  showCode({ profile, now, unit }, rows, { fn, file, line }, whyEmpty) {
    const digits = rows.reduce(
      (most, row) => Math.max(most, row.position.length),
      this.isSource ? 4 : 7,
    );
    /** @type {(title: string, costOf: (row: CodeRow) => number) => Column<CodeRow>} */
    const column = (title, costOf) =>
      profile.isDifference
        ? costColumn(`${title} after`, unit, costOf)
        : shareColumn(title, (row) => now.share(costOf(row)));
    const columns = [column("Self", (row) => row.self)];
    if (profile.hasStacks) columns.push(column("Total", (row) => row.total));
    columns.push(
      textColumn(
        this.isSource ? "Line" : "Address",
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
    const hasOrigins = rows.some((row) => row.origin);
    if (hasOrigins) {
      columns.push({
        title: "Line",
        width: "140px",
        style: "origin muted optional",
        cell: ({ origin }) => (origin ? fittedText(origin, origin.lastIndexOf(":")) : ""),
      });
    }
    const letters = rows.reduce(
      (most, { text }) => Math.max(most, text.replaceAll("\t", "    ").length),
      0,
    );
    this.hottest = rows.reduce((most, row) => Math.max(most, row.total), 0);
    this.code.setColumns(columns);
    this.code.widenTo(Math.ceil(letters * monoLetterWidth()) + (hasOrigins ? 160 : 20));
    this.code.setRows(rows, now.total[fn] > 0 ? whyEmpty : undefined);
    this.code.element.scrollLeft = 0;
    const named = rows.filter((row) => line > 0 && row.file === file && row.line === line);
    const start = (named.length ? named : rows).reduce(
      (best, row) => (row.total > best.total ? row : best),
      named[0] ?? rows[0],
    );
    this.code.setCursor(rows.indexOf(start), true);
  }

  /**
   * The heading of the source names the file that is at the top.
   * @param {number} file
   */
  nameFile(file) {
    if (!this.isSource || !this.view) return;
    const { files, isDifference } = this.view.profile;
    const name = fittedPath(files[file]);
    name.id = "code-file";
    name.style.left = `${this.code.pinnedWidth + 8}px`;
    name.style.maxWidth = `calc(100cqw - ${this.code.pinnedWidth + 32}px)`;
    if (isDifference) name.append(make("span", "hint", " (after)"));
    this.code.head.lastElementChild?.replaceChildren(name);
  }
}

/** In a table's code. */
function monoLetterWidth() {
  const pen = /** @type {CanvasRenderingContext2D} */ (make("canvas", "").getContext("2d"));
  pen.font = `12px ${themeValue("--mono")}`;
  return pen.measureText("m").width;
}
