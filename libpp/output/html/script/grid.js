// A table that keeps only the rows in sight in the document, so that any length scrolls smoothly.

const ROW_HEIGHT = 22;
const HEAD_HEIGHT = 26;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width As in grid-template-columns.
 * @property {string} style The classes of its cells; "optional" ones give way in a narrow table.
 * @property {(row: Row) => Node | string} cell
 * @property {string} [key] Makes its heading a button that sorts.
 * @property {(row: Row) => number | string} [order]
 */

/**
 * @template Row
 * @typedef {object} GridHandlers
 * @property {(row: Row) => void} [select] The cursor has moved to the row.
 * @property {(row: Row) => void} [activate] Enter, or a double click.
 * @property {(key: string) => void} [sort]
 * @property {(row: Row) => void} [scrolled] The row is now the first in sight.
 * @property {(row: Row, element: HTMLElement) => void} [decorate]
 */

/** @template Row */
class Grid {
  /** @type {Column<Row>[]} */
  columns = [];
  /** @type {Row[]} */
  rows = [];
  cursor = -1;
  /** Of the leading columns of numbers, which stay in sight when the rest scrolls sideways. */
  pinnedWidth = 0;
  /** @type {number[]} Where each of those starts. */
  pinnedAt = [];
  /** Of the table, if it is to scroll sideways. */
  leastWidth = 0;
  /** @type {Map<number, HTMLElement>} The rows in the document, by index. */
  painted = new Map();

  /**
   * @param {HTMLElement} element
   * @param {GridHandlers<Row>} handlers
   */
  constructor(element, handlers) {
    this.element = element;
    this.handlers = handlers;
    this.head = make("div", "row head");
    this.body = make("div", "rows");
    this.empty = make("p", "empty");
    this.head.role = "row";
    element.className = element.role = "grid";
    element.tabIndex = 0;
    element.append(this.head, this.body, this.empty);

    element.addEventListener("scroll", () => this.paint());
    // A double click is Enter, and must not select a word too.
    this.body.addEventListener("mousedown", (event) => event.detail > 1 && event.preventDefault());
    new ResizeObserver(() => this.paint()).observe(element);
    this.body.addEventListener("click", (event) => {
      const index = Math.floor(
        (event.clientY - this.body.getBoundingClientRect().top) / ROW_HEIGHT,
      );
      // Painting anew would drop the text that has just been selected.
      if (getSelection()?.type === "Range" && event.detail < 2) return;
      if (event.detail < 2) this.moveTo(index);
      if (event.detail === 2) this.activate();
    });
    const page = () => Math.floor(element.clientHeight / ROW_HEIGHT) - 2;
    onKeys(element, {
      ArrowDown: () => this.moveTo(this.cursor + 1),
      ArrowUp: () => this.moveTo(this.cursor - 1),
      PageDown: () => this.moveTo(this.cursor + page()),
      PageUp: () => this.moveTo(this.cursor - page()),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(this.rows.length - 1),
      Enter: () => this.activate(),
    });
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {string} sort As State has it.
   */
  setColumns(columns, sort = "") {
    const focused = [...this.head.children].findIndex((cell) =>
      cell.contains(document.activeElement),
    );
    this.columns = columns;
    this.pinnedAt = [];
    this.pinnedWidth = 0;
    for (const { style, width } of columns) {
      if (!style.includes("number")) break;
      this.pinnedAt.push(this.pinnedWidth);
      this.pinnedWidth += parseFloat(width);
    }
    const essential = columns.filter(({ style }) => !style.includes("optional"));
    for (const [name, shown] of Object.entries({ "--columns": columns, "--few": essential })) {
      this.element.style.setProperty(name, shown.map(({ width }) => width).join(" "));
    }
    this.head.replaceChildren(
      ...columns.map(({ title, key }, column) => {
        const cell = this.cellElement(column, key ? make("button", "", title) : title);
        cell.role = "columnheader";
        if (key) cell.addEventListener("click", () => this.handlers.sort?.(key));
        if (sort === key) cell.ariaSort = "ascending";
        if (sort === `-${key}`) cell.ariaSort = "descending";
        return cell;
      }),
    );
    this.head.children[focused]?.querySelector("button")?.focus();
  }

  /**
   * Lets the table scroll sideways if it has less room than this beside its pinned columns.
   * @param {number} width
   */
  widenTo(width) {
    this.leastWidth = this.pinnedWidth + width;
    this.head.style.minWidth = this.body.style.minWidth = `${this.leastWidth}px`;
  }

  /**
   * Follow it with setCursor() or paint().
   * @param {Row[]} rows
   * @param {string} whyEmpty
   */
  setRows(rows, whyEmpty = "No samples pass the filters.") {
    this.rows = rows;
    this.body.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.element.ariaRowCount = String(rows.length + 1);
    this.empty.textContent = whyEmpty;
    this.empty.hidden = rows.length > 0;
    this.head.hidden = rows.length === 0;
    this.painted.clear();
    this.body.replaceChildren(); // left where they were, the old rows would keep it scrolled
  }

  /**
   * Puts the cursor on a row, or on none, without telling the handlers.
   * @param {number} index
   * @param {boolean} centre
   */
  setCursor(index, centre = false) {
    const { element } = this;
    const top = Math.max(index, 0) * ROW_HEIGHT;
    const room = element.clientHeight - HEAD_HEIGHT - ROW_HEIGHT;
    this.cursor = index;
    element.scrollTop = centre ? top - room / 2 : clamp(element.scrollTop, top - room, top);
    this.paint();
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.rows.length) return;
    this.setCursor(clamp(index, 0, this.rows.length - 1));
    this.handlers.select?.(this.rows[this.cursor]);
  }

  activate() {
    if (this.cursor in this.rows) this.handlers.activate?.(this.rows[this.cursor]);
  }

  paint() {
    const { scrollTop, clientHeight, clientWidth } = this.element;
    const top = Math.floor(scrollTop / ROW_HEIGHT);
    const first = Math.max(0, top - 2);
    const end = Math.min(this.rows.length, top + clientHeight / ROW_HEIGHT + 2);
    if (top in this.rows) this.handlers.scrolled?.(this.rows[top]);
    // Pinned cells are slow to draw.
    this.element.classList.toggle("wide", this.leastWidth > clientWidth);
    for (const [index, row] of this.painted) {
      if (index >= first && index < end) continue;
      row.remove();
      this.painted.delete(index);
    }
    let next = this.body.firstChild;
    for (let index = first; index < end; index++) {
      const row = this.painted.get(index) ?? this.rowElement(this.rows[index], index);
      const isChosen = String(index === this.cursor);
      if (row.ariaSelected !== isChosen) row.ariaSelected = isChosen;
      if (row === next) next = row.nextSibling;
      else this.body.insertBefore(row, next);
      this.painted.set(index, row);
    }
    this.element.setAttribute("aria-activedescendant", `${this.element.id}-${this.cursor}`);
  }

  /**
   * @param {number} column
   * @param {Node | string} content
   */
  cellElement(column, content) {
    const cell = make("div", this.columns[column].style, content);
    if (column in this.pinnedAt) cell.style.left = `${this.pinnedAt[column]}px`;
    return cell;
  }

  /**
   * @param {Row} row
   * @param {number} index
   */
  rowElement(row, index) {
    const element = make(
      "div",
      "row",
      ...this.columns.map(({ style, cell }, column) => {
        const content = cell(row);
        const box = this.cellElement(column, content);
        box.role = "gridcell";
        if (typeof content === "string" && style.includes("optional")) box.title = content;
        return box;
      }),
    );
    element.id = `${this.element.id}-${index}`;
    element.role = "row";
    element.ariaRowIndex = String(index + 2);
    element.style.top = `${index * ROW_HEIGHT}px`;
    this.handlers.decorate?.(row, element);
    return element;
  }
}
