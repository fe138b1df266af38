// Gives each node its label and its box. The tree's font is monospaced, so nothing needs measuring.

import { amount, head, tail, visible, visibleToken } from "./format.js";

export const NODE_HEIGHT = 22;
export const PADDING = 8;
export const GAP = 36; // Between columns, for the edges.

const CHARACTER = 7.3;
const HEADING = 34;
const MARGIN = 14;
const ROW = { least: 26, most: 58 };
const HEIGHT = { least: 190, roomy: 270 };
const LONGEST_TOKEN = 16;

/** Sets `x` and `width` on columns, and those with `y`, `label` and `figure` on nodes. Returns the whole size. */
export function layOut({ root, columns }, unit) {
  const rows = Math.max(...columns.map(({ nodes }) => nodes.length + nodes.some((node) => node.isCut)));
  const inner = Math.max(rows * ROW.least, clamp(rows * ROW.most, HEIGHT.least, HEIGHT.roomy));
  const middle = HEADING + inner / 2;

  root.label = tail(visible(root.token), 11) || "start";
  Object.assign(root, { x: MARGIN, y: middle, width: textWidth(root.label) + 2 * PADDING });

  let x = root.x + root.width + GAP;
  for (const column of columns) {
    // Siblings stay together, in their parents' order, so no two edges cross.
    const nodes = column.nodes.toSorted((a, b) => a.parent.y - b.parent.y);
    for (const node of nodes) {
      node.label = head(visibleToken(node.token), LONGEST_TOKEN);
      node.figure = amount(node, unit);
    }
    const width = Math.max(...nodes.map((node) => textWidth(`${node.label} ${node.figure}`))) + 2 * PADDING + 6;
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
  return { width: x - GAP / 2 + 4, height: HEADING + inner + MARGIN / 2 };
}

export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** East Asian characters and emoji take two cells. */
function textWidth(text) {
  const wide = text.match(/[\u1100-\u115f\u2e80-\ud7a3\uff00-\uff60\p{Extended_Pictographic}]/gu) ?? [];
  return Math.ceil(CHARACTER * ([...text].length + wide.length));
}
