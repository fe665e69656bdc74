// The box that describes a frame, or a moment.

/**
 * @param {Scene} scene
 * @param {Branch} branch
 * @param {number} x In the window.
 * @param {number} y
 */
function showTooltip({ view, palette }, branch, x, y) {
  const { profile, now, unit } = view;
  const { fn, share, weight, self, change, selfChange } = branch;
  const lines = [];
  if (profile.isDifference) {
    // Among callers, the cost is that of the function at the top.
    lines.push(
      make(
        "div",
        "",
        selfChange || fn < 0 ? "Total " : "Self of the top frame ",
        ...change.describe(unit),
      ),
    );
    if (selfChange) lines.push(make("div", "", "Self ", ...selfChange.describe(unit)));
  } else {
    lines.push(make("div", "", `${formatShare(share)} · ${formatWeight(weight, unit)}`));
    if (self && self !== weight) {
      lines.push(
        make("div", "", `Self ${formatShare(now.share(self))} · ${formatWeight(self, unit)}`),
      );
    }
  }
  if (palette.mix && view.event.hasStates) lines.push(make("div", "", palette.mix.inWords(branch)));
  const { name, shortName, binary } = profile.functions;
  if (shortName[fn]) lines.push(make("div", "whole-name muted", name[fn]));
  const origin =
    name[fn] === "[truncated]" && binary[fn] < 0
      ? "The outer callers of these stacks are not known; see Cut stacks above."
      : (profile.binaries.path[binary[fn]] ?? "");
  const title = make("strong", "", shownName(profile, fn));
  placeTooltip([title, ...lines, make("div", "muted", origin)], x, y);
}

/**
 * @param {HTMLElement[]} lines
 * @param {number} x In the window.
 * @param {number} y
 */
function placeTooltip(lines, x, y) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...lines);
  tooltip.hidden = false;
  const fitsBelow = y + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(x + 12, 4, innerWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${fitsBelow ? y + 18 : y - 12 - tooltip.offsetHeight}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}
