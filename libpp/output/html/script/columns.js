// The kinds of column that the tables share.

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} shareOf
 * @returns {Column<Row>}
 */
function shareColumn(title, shareOf) {
  const cell = (/** @type {Row} */ row) => {
    const share = shareOf(row);
    const meter = make("span", "meter", share ? formatShare(share) : "");
    meter.style.setProperty("--share", `${share * 100}%`);
    return meter;
  };
  return { title, width: "76px", style: "number", cell, order: shareOf };
}

/**
 * @template Row
 * @param {string} title
 * @param {string} unit
 * @param {(row: Row) => number} costOf
 * @returns {Column<Row>}
 */
function costColumn(title, unit, costOf) {
  const cell = (/** @type {Row} */ row) => (costOf(row) ? formatAmount(costOf(row), unit) : "");
  return { title, width: "92px", style: "number", cell, order: costOf };
}

/**
 * @template Row
 * @param {string} title
 * @param {string} width
 * @param {string} style
 * @param {(row: Row) => string} textOf
 * @returns {Column<Row>}
 */
function textColumn(title, width, style, textOf) {
  return { title, width, style, cell: textOf, order: textOf };
}
