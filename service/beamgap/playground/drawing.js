// The tree's shapes, for the page and for the file that is downloaded.
//
// A moment is {step, phase, listed}: how far the search has come, and the step that the ranked list shows.

import { classes, svg } from "./dom.js";
import { decimal, integer, log, visible } from "./format.js";
import { NODE_HEIGHT, PADDING } from "./layout.js";

const BASELINE = 4; // From a line's middle down to its baseline. Slide programs ignore `dominant-baseline`.

/** `columns` are those of the tree's columns that are to be drawn. */
export function drawTree({ root, height }, columns, moment) {
  return [columns.map((column) => drawColumn(column, height, moment)), drawRoot(root)];
}

function drawColumn({ step, count, x, width, nodes, observation }, height, moment) {
  const isResult = moment.phase === "result";
  const isReached = isResult || step <= moment.step;
  const isUndecided = step === moment.step && moment.phase === "expand";
  // Until the result, the tree holds only what the beam itself has seen.
  const shown = isReached ? nodes.filter((node) => isResult || node.status !== "unreached") : [];
  const look = (node) =>
    classes(
      isUndecided ? "candidate" : node.status,
      isResult && node.isWinner && "winner",
      isResult && node.isOptimum && "optimum",
    );
  const name = classes("column", step === moment.listed && "listed", isUndecided && "growing", !isReached && "ahead");
  return svg(
    "g",
    { class: name, ...(isReached && count && { "data-step": step }) },
    svg("rect", { class: "lane", x: x - 10, y: 4, width: width + 20, height: height - 8, rx: 8 }),
    svg("text", { class: "heading", x: x + width / 2, y: 22 }, `step ${step}`),
    observation && svg("text", { class: "observation", x: x + width / 2, y: 39 }, observation),
    isResult && shown.filter((node) => node.isOptimum).map(drawBand),
    shown.map((node) => svg("path", { class: `edge ${look(node)}`, d: curve(node) })),
    shown.map((node) => drawNode(node, look(node))),
    !isUndecided && shown.filter((node) => node.isCut).map(drawCut),
  );
}

function drawNode(node, look) {
  const { x, y, width } = node;
  const place = node.rank ? `rank ${integer(node.rank)}, ` : "";
  const title = `${visible(node.preview ?? node.token)}\n${place}p ${decimal(node.logprob)}, ln p ${log(node.logprob)}`;
  return svg(
    "g",
    { class: `node ${look}` },
    svg("title", {}, title),
    svg("rect", box(node, 0)),
    drawLabel(node),
    svg("text", { class: "figure", x: x + width - PADDING, y: y + BASELINE }, node.figure),
  );
}

function drawRoot(root) {
  const title = svg("title", {}, visible(root.token));
  return svg("g", { class: "node root" }, title, svg("rect", box(root, 0)), drawLabel(root));
}

const drawLabel = ({ x, y, label }) => svg("text", { class: "token", x: x + PADDING, y: y + BASELINE }, label);

/** The optimum's path is a highlighter's stroke behind the tree, so the winner's line shows where they agree. */
function drawBand(node) {
  const halo = svg("rect", { class: `halo ${node.status}`, ...box(node, 4) });
  return [svg("path", { class: "band", d: curve(node) }), halo];
}

function drawCut({ x, y, width }) {
  return svg("text", { class: "cut", x: x + width / 2, y: y + NODE_HEIGHT + 5 }, "✂ lost here");
}

function box({ x, y, width }, outset) {
  const height = NODE_HEIGHT + 2 * outset;
  return { x: x - outset, y: y - height / 2, width: width + 2 * outset, height };
}

function curve({ parent, x, y }) {
  const from = parent.x + parent.width + 1;
  const middle = (from + x) / 2;
  return `M${from} ${parent.y}C${middle} ${parent.y} ${middle} ${y} ${x} ${y}`;
}
