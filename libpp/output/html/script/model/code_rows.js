// A function's source and assembly, with the cost of each row.

const CONTEXT_LINES = 6; // kContextLines in page_code.cpp

/**
 * @typedef {object} CodeRow
 * @property {string} position A line number or an address; empty for a caption.
 * @property {string} text
 * @property {number} self
 * @property {number} total
 * @property {number} file
 * @property {number} line
 * @property {boolean} [isCaption] The text is a remark and not code.
 * @property {string} [origin] The source line of an instruction.
 */

/**
 * @param {string} text
 * @param {number} file
 * @returns {CodeRow}
 */
function captionRow(text, file) {
  return { position: "", text, file, line: 0, self: 0, total: 0, isCaption: true };
}

/**
 * The lines that have samples and those around them, the costliest file first.
 * @param {View} view
 * @param {number} fn
 * @returns {CodeRow[]}
 */
function sourceRows(view, fn) {
  const { places, files, sources } = view.profile;
  const costs = costsWithin(view, fn, (place) => `${places.file[place]}:${places.line[place]}`);
  /** @type {Map<number, {line: number, total: number}[]>} */
  const byFile = new Map();
  for (const { place, total } of costs.values()) {
    if (places.line[place] > 0)
      addToGroup(byFile, places.file[place], { line: places.line[place], total });
  }
  const weigh = (/** @type {{total: number}[]} */ hits) => sumOf(hits, (hit) => hit.total);

  return [...byFile]
    .sort((a, b) => weigh(b[1]) - weigh(a[1]))
    .flatMap(([file, hits], index) => {
      const text = sources[file];
      // The heading names the first file.
      const rows = index ? [captionRow(files[file], file)] : [];
      const context = text ? CONTEXT_LINES : 0;
      let shown = 0;
      for (const hit of hits.sort((a, b) => a.line - b.line)) {
        const first = Math.max(shown + 1, hit.line - context);
        if (text && shown && first > shown + 1) rows.push(captionRow("⋯", file));
        shown = hit.line + context;
        for (let line = first; line <= shown; line++) {
          const cost = costs.get(`${file}:${line}`);
          if (!cost && text?.[line] === undefined) continue;
          rows.push({
            position: String(line),
            text: text
              ? (text[line] ?? "")
              : `${baseName(files[file])}: ${view.profile.whyNoSource[file]}`,
            file,
            line,
            isCaption: !text,
            self: cost?.self ?? 0,
            total: cost?.total ?? 0,
          });
        }
      }
      return rows;
    });
}

/**
 * @param {View} view
 * @param {number} fn
 * @returns {CodeRow[]}
 */
function assemblyRows(view, fn) {
  const { places, files, listings } = view.profile;
  const listing = listings[fn];
  if (!listing) return [];
  const costs = costsWithin(view, fn, (place) => places.instruction[place]);
  return listing.text.map((text, i) => {
    const { file, line } = listing;
    const moved = line[i] > 0 && (line[i] !== line[i - 1] || file[i] !== file[i - 1]);
    // The source charges inlined library code to the line that called it.
    const place = costs.get(i)?.place ?? -1;
    return {
      position: listing.address[i],
      text,
      file: places.file[place] ?? file[i],
      line: places.line[place] ?? line[i],
      self: costs.get(i)?.self ?? 0,
      total: costs.get(i)?.total ?? 0,
      origin: moved ? `${baseName(files[file[i]])}:${line[i]}` : "",
    };
  });
}
