// What changed between two profiles, and whether it is more than noise.

const WITHIN_NOISE = -1; // kWithinNoise in page_comparison.h

class Change {
  /**
   * @param {number} before
   * @param {number} after
   * @param {number} noise That of the function which this cost is a part of; see Comparison.
   */
  constructor(before, after, noise) {
    this.before = before;
    this.after = after;
    this.amount = after - before;
    this.isReal = noise >= 0 && Math.abs(this.amount) > noise * Math.sqrt(before + after);
    // From -1 (gone) to 1 (new), and 0 within noise.
    this.strength = this.isReal ? this.amount / Math.max(before, after) : 0;
  }

  /** @param {string} unit */
  label(unit) {
    const sign = this.amount > 0 ? "+" : "−";
    const text = this.amount ? sign + formatAmount(Math.abs(this.amount), unit) : "0";
    if (this.isReal) return make("span", this.amount > 0 ? "more" : "less", text);
    const label = make("span", "muted", this.amount ? `(${text})` : text);
    label.title = "Within noise";
    return label;
  }

  /**
   * @param {string} unit
   * @returns {(Node | string)[]}
   */
  describe(unit) {
    const costs = `${formatAmount(this.before, unit)} → ${formatWeight(this.after, unit)}`;
    if (!this.isReal) return [`${costs}, within noise`];
    const percent = ((100 * Math.abs(this.amount)) / this.before).toFixed(1);
    const relative = this.before ? `${this.amount > 0 ? "+" : "−"}${percent}%` : "new";
    return [`${costs}, `, this.label(unit), ` (${relative})`];
  }
}

/**
 * Before, after and the change.
 * @template Row
 * @param {string} kind "Self" or "Total".
 * @param {string} unit
 * @param {(row: Row) => Change} changeOf
 * @returns {Column<Row>[]}
 */
function changeColumns(kind, unit, changeOf) {
  return [
    {
      ...costColumn(`${kind} before`, unit, (/** @type {Row} */ row) => changeOf(row).before),
      style: "number optional",
    },
    costColumn(`${kind} after`, unit, (row) => changeOf(row).after),
    {
      title: `${kind} change`,
      width: "106px",
      style: "number",
      cell: (row) => changeOf(row).label(unit),
      // The largest come first, either way, and then the unchanged by their cost.
      order: (row) => {
        const { before, after, amount, isReal } = changeOf(row);
        return isReal ? Math.abs(amount) : -1 / (1 + before + after);
      },
    },
  ];
}
