// Gives each node its figure and its box. The tree's font is monospaced, so nothing needs measuring.

import { amount } from "./format.js";

export const NODE_HEIGHT = 22;
export const PADDING = 8;
export const GAP = 36; // Between columns, for the edges.

const CHARACTER = 7.3;
const HEADING = { plain: 34, observed: 50 };
const MARGIN = 14;
const ROW = { least: 26, most: 58 };
const HEIGHT = { least: 190, roomy: 270 };

/**
 * Sets `x` and `width` on columns, and those with `y` and `figure` on nodes. Returns the tree with its size.
 * Rows close up to keep its height within `room`, as far as they can.
 */
export function layOut({ root, columns }, unit, room) {
  const heading = columns[0].observation ? HEADING.observed : HEADING.plain;
  const rows = Math.max(...columns.map(({ nodes }) => nodes.length + nodes.some((node) => node.isCut)));
  const wanted = clamp(rows * ROW.most, HEIGHT.least, HEIGHT.roomy);
  const inner = Math.max(rows * ROW.least, Math.min(wanted, room - heading - MARGIN));
  const middle = heading + inner / 2;

  Object.assign(root, { x: MARGIN, y: middle, width: textWidth(root.label) + 2 * PADDING });

  let x = root.x + root.width + GAP;
  for (const column of columns) {
    // Siblings stay together, in their parents' order, so no two edges cross.
    const nodes = column.nodes.toSorted((a, b) => a.parent.y - b.parent.y);
    for (const node of nodes) node.figure = amount(node, unit);
    const texts = [column.observation ?? "", ...nodes.map((node) => `${node.label} ${node.figure}`)];
    const width = Math.max(...texts.map(textWidth)) + 2 * PADDING + 6;
    const slots = nodes.flatMap((node) => (node.isCut ? [node, null] : [node])); // The cut's caption takes a row.
    const pitch = Math.min(ROW.most, inner / slots.length);
    const reach = (pitch * (slots.length - 1)) / 2;
    const slack = inner / 2 - pitch / 2 - reach;
    const parents = nodes.reduce((sum, node) => sum + node.parent.y, 0) / nodes.length;
    const top = clamp(parents, middle - slack, middle + slack) - reach;
    slots.forEach((node, row) => node && Object.assign(node, { x, y: top + row * pitch, width }));
    Object.assign(column, { x, width });
    x += width + GAP;
  }
  return { root, columns, width: x - GAP / 2 + 4, height: heading + inner + MARGIN / 2 };
}

export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** East Asian characters and emoji take two cells. */
function textWidth(text) {
  const wide = text.match(/[\u1100-\u115f\u2e80-\ud7a3\uff00-\uff60\p{Extended_Pictographic}]/gu) ?? [];
  return Math.ceil(CHARACTER * ([...text].length + wide.length));
}
