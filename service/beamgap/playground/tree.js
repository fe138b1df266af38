// The window on the tree. Only the columns near it exist in the page, so that a long search draws quickly.

import { byId, fill, svg } from "./dom.js";
import { drawTree } from "./drawing.js";
import { GAP, NODE_HEIGHT, clamp } from "./layout.js";

const ZOOM = { least: 0.82, scrolling: 0.95, most: 1.4 };
const TALLEST_ZOOMED = 440;
const OVERSCAN = 200;
const frame = byId("tree");
// The ranked list says the same in words.
const canvas = frame.appendChild(svg("svg", { class: "drawing", "aria-hidden": "true" }));

let shown = null; // {tree, moment, zoom}
let drawnColumns;

/** The height that the tree may take before it has to scroll. */
export const roomForTree = () => Math.min(parseFloat(getComputedStyle(frame).maxHeight), TALLEST_ZOOMED);

export function showTree(tree, moment) {
  const zoom = zoomFor(tree);
  shown = { tree, moment, zoom };
  canvas.setAttribute("viewBox", `0 0 ${tree.width} ${tree.height}`);
  canvas.setAttribute("width", tree.width * zoom);
  canvas.setAttribute("height", tree.height * zoom);
  scrollToListed();
  drawnColumns = null;
  drawWindow();
}

/** A small tree grows, for a projector. One that almost fits shrinks, and any other scrolls. */
function zoomFor({ width, height }) {
  const toFit = (frame.clientWidth - 1) / width;
  return toFit < ZOOM.least ? ZOOM.scrolling : Math.min(toFit, clamp(roomForTree() / height, 1, ZOOM.most));
}

function scrollToListed() {
  const { tree, moment, zoom } = shown;
  const { x, width, nodes } = tree.columns[moment.listed - 1];
  const isResult = moment.phase === "result";
  const [left, right] = [(x - GAP) * zoom, (x + width + GAP) * zoom];
  if (left < frame.scrollLeft || right > frame.scrollLeft + frame.clientWidth) {
    // A step comes in at the right, after its parents. In a result, what followed it is worth some room too.
    const room = isResult ? (frame.clientWidth - (right - left)) / 2 : 0;
    frame.scrollLeft = right + room - frame.clientWidth;
  }
  const { y } = nodes.find((node) => node.isCut) ?? nodes.find((node) => isResult && node.isWinner) ?? nodes[0];
  const [top, bottom] = [(y - NODE_HEIGHT) * zoom, (y + 1.5 * NODE_HEIGHT) * zoom];
  if (top < frame.scrollTop || bottom > frame.scrollTop + frame.clientHeight) {
    frame.scrollTop = y * zoom - frame.clientHeight / 2;
  }
}

function drawWindow() {
  const { tree, moment, zoom } = shown;
  const left = (frame.scrollLeft - OVERSCAN) / zoom;
  const right = (frame.scrollLeft + frame.clientWidth + OVERSCAN) / zoom;
  const columns = tree.columns.filter(({ x, width }) => x + width > left && x - GAP < right);
  const range = `${columns[0]?.step} ${columns.length}`;
  if (range === drawnColumns) return;
  drawnColumns = range;
  fill(canvas, drawTree(tree, columns, moment));
}

frame.addEventListener("scroll", drawWindow, { passive: true });
