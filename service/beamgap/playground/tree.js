// Draws the tree. Only the columns near the window exist in the page, so that a long search draws quickly.

import { byId, classes, fill, svg } from "./dom.js";
import { decimal, integer, log, visible } from "./format.js";
import { GAP, NODE_HEIGHT, PADDING, clamp, layOut } from "./layout.js";

const ZOOM = { least: 0.82, scrolling: 0.95, most: 1.4 };
const TALLEST_ZOOMED = 440;
const OVERSCAN = 200;
const frame = byId("tree");
const canvas = frame.appendChild(svg("svg", { "aria-hidden": "true" })); // The ranked list says the same in words.

let tree = null;
let size;
let view;
let zoom;
let drawn;

export function setTree(nodes, unit) {
  tree = nodes;
  size = layOut(tree, unit);
}

/** `moment` is {step, phase, listed}: how far the search has come, and the step that the list shows. */
export function drawTree(moment) {
  view = moment;
  resize();
  const { x, width, nodes } = tree.columns[view.listed - 1];
  const [left, right] = [(x - GAP) * zoom, (x + width + GAP) * zoom];
  if (left < frame.scrollLeft || right > frame.scrollLeft + frame.clientWidth) {
    // A step comes in at the right, after its parents. In a result, what followed it is worth some room too.
    const room = view.phase === "result" ? (frame.clientWidth - (right - left)) / 2 : 0;
    frame.scrollLeft = right + room - frame.clientWidth;
  }
  const y = (nodes.find((node) => node.isCut) ?? nodes[0]).y * zoom;
  if (y < frame.scrollTop || y > frame.scrollTop + frame.clientHeight) frame.scrollTop = y - frame.clientHeight / 2;
  drawn = null;
  drawWindow();
}

/** A small tree grows, for a projector. One that almost fits shrinks, and any other scrolls. */
function resize() {
  const toFit = (frame.clientWidth - 1) / size.width;
  const most = clamp(TALLEST_ZOOMED / size.height, 1, ZOOM.most);
  zoom = toFit < ZOOM.least ? ZOOM.scrolling : Math.min(toFit, most);
  canvas.setAttribute("viewBox", `0 0 ${size.width} ${size.height}`);
  canvas.setAttribute("width", size.width * zoom);
  canvas.setAttribute("height", size.height * zoom);
}

function drawWindow() {
  const left = (frame.scrollLeft - OVERSCAN) / zoom;
  const right = (frame.scrollLeft + frame.clientWidth + OVERSCAN) / zoom;
  const columns = tree.columns.filter(({ x, width }) => x + width > left && x - GAP < right);
  const range = `${columns[0]?.step} ${columns.length}`;
  if (range === drawn) return;
  drawn = range;
  fill(canvas, columns.map(drawColumn), drawRoot(tree.root));
}

function drawColumn({ step, count, x, width, nodes }) {
  const isResult = view.phase === "result";
  const isReached = isResult || step <= view.step;
  const isUndecided = step === view.step && view.phase === "expand";
  // Until the result, the tree holds only what the beam itself has seen.
  const shown = isReached ? nodes.filter((node) => isResult || node.status !== "unreached") : [];
  const name = classes("column", step === view.listed && "listed", isUndecided && "growing", !isReached && "ahead");
  return svg(
    "g",
    { class: name, ...(isReached && count && { "data-step": step }) },
    svg("rect", { class: "lane", x: x - 10, y: 4, width: width + 20, height: size.height - 8, rx: 8 }),
    svg("text", { class: "heading", x: x + width / 2, y: 22 }, `step ${step}`),
    isResult && shown.filter((node) => node.isOptimum).map(drawBand),
    shown.map((node) => svg("path", { class: classes("edge", ...look(node, isUndecided)), d: curve(node) })),
    shown.map((node) => drawNode(node, isUndecided)),
    !isUndecided && shown.filter((node) => node.isCut).map(drawCut),
  );
}

function look(node, isUndecided) {
  const paths = view.phase === "result" ? [node.isWinner && "winner", node.isOptimum && "optimum"] : [];
  return [isUndecided ? "candidate" : node.status, ...paths];
}

function drawNode(node, isUndecided) {
  const { x, y, width } = node;
  const place = node.rank ? `rank ${integer(node.rank)}, ` : "";
  const title = `${visible(node.preview ?? node.token)}\n${place}p ${decimal(node.logprob)}, ln p ${log(node.logprob)}`;
  return svg(
    "g",
    { class: classes("node", ...look(node, isUndecided)) },
    svg("title", {}, title),
    svg("rect", box(node, 0)),
    svg("text", { class: "token", x: x + PADDING, y }, node.label),
    svg("text", { class: "figure", x: x + width - PADDING, y }, node.figure),
  );
}

function drawRoot(root) {
  const label = svg("text", { class: "token", x: root.x + PADDING, y: root.y }, root.label);
  return svg("g", { class: "node root" }, svg("title", {}, visible(root.token)), svg("rect", box(root, 0)), label);
}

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

frame.addEventListener("scroll", () => view && drawWindow(), { passive: true });

addEventListener("resize", () => {
  if (!view) return;
  resize();
  drawWindow();
});
