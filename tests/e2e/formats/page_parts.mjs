// Where things are in the page.

export const TIMELINE = "#timeline canvas";

/** The arguments of Browser.click() for a place in the flame graph. */
export const frame = (depth, across) => ["#flame canvas", across, 15 + depth * 19];

export async function frameName(page, depth, across) {
  await page.hover(...frame(depth, across));
  return page.text("#tooltip strong");
}
