// The sweep: each width's score, against the optimum's.

import { runWidth } from "./actions.js";
import { bounds } from "./cards.js";
import { byId, classes, fill, prose, svg } from "./dom.js";
import { head, log, visible } from "./format.js";
import { isSameSequence } from "./outcome.js";
import { runSweep } from "./runs.js";
import { whenChanged } from "./state.js";
import { NO_SEQUENCE, hasNoSequence } from "./verdict.js";

const HEIGHT = 210;
const PLOT = { left: 16, right: 16, top: 34, bottom: HEIGHT - 68 };
const ROOMY_SLOT = 56;
const frame = byId("chart");
const button = byId("run-sweep");

let shown = null;

/** `sweep` is the state's, and `width` is that of the outcome on show. */
export const showChart = whenChanged((sweep, width, isOld) => {
  const hadFocus = byId("sweep").contains(document.activeElement);
  shown = sweep?.reply ? { reply: sweep.reply, width } : null;
  fill(byId("sweep-note"), note(sweep, isOld));
  button.hidden = Boolean(shown) && !isOld;
  if (shown) draw();
  else fill(frame);
  if (hadFocus && button.hidden) frame.querySelector(".current")?.focus();
});

function note(sweep, isOld) {
  if (sweep?.reply) return isOld ? "This chart is of an earlier request." : summary(sweep.reply);
  if (sweep && !isOld) return prose(sweep.detail);
  return "Run the same request at several widths, to see what a wider beam buys.";
}

function summary({ widths, optimum }) {
  const scores = widths.map(({ best }) => best?.score ?? -Infinity);
  const worse = widths.find((_, index) => scores[index] < scores[index - 1] - 1e-3);
  const decline = worse && ` Width ${worse.beam_width} does worse than a narrower beam.`;
  return [reach(widths, optimum), decline, " Click a width to run it."];
}

function reach(widths, optimum) {
  if (hasNoSequence(optimum)) return NO_SEQUENCE;
  const first = widths.find((each) => each.matches_optimum);
  if (!first && optimum.proven) return "No width here finds the optimum.";
  if (!first) return `The optimum is not proven. ${bounds(optimum)}`;
  const isTie = !isSameSequence(first.best, optimum.sequence);
  if (first.beam_width === 1) return `Even greedy ${isTie ? "ties with" : "finds"} the optimum.`;
  return `Width ${first.beam_width} is the first here to ${isTie ? "tie with" : "find"} the optimum.`;
}

function draw() {
  const { widths, optimum } = shown.reply;
  const target = optimum.sequence?.score ?? null;
  const scores = [target, ...widths.map(({ best }) => best?.score ?? null)].filter((score) => score !== null);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const y = (score) => PLOT.top + ((high - score) / (high - low || 1)) * (PLOT.bottom - PLOT.top - 14);

  const right = frame.clientWidth - PLOT.right;
  const slot = (right - PLOT.left) / widths.length;
  const points = widths.map((each, index) => {
    const score = each.best?.score ?? null;
    // The optimum's score is written once. Where room is short, so is each run of equal scores.
    const isRepeat = index > 0 && widths[index - 1].best?.score === each.best?.score;
    const isLabelled = !each.matches_optimum && (slot > ROOMY_SLOT || !isRepeat);
    return { ...each, score, isLabelled, x: PLOT.left + (index + 0.5) * slot, y: score === null ? null : y(score) };
  });
  const line = points.map((point, index) => {
    const isJoined = index > 0 && points[index - 1].y !== null;
    return point.y === null ? "" : `${isJoined ? "L" : "M"}${point.x} ${point.y}`;
  });
  const name = optimum.proven ? "optimum" : "best found";
  fill(
    frame,
    svg(
      "svg",
      { width: frame.clientWidth, height: HEIGHT },
      target !== null && [
        svg("path", { class: "band", d: `M${PLOT.left} ${y(target)}H${right}` }),
        svg("text", { class: "target", x: PLOT.left, y: y(target) - 14 }, `${name} ${log(target)}`),
      ],
      svg("path", { class: "axis", d: `M${PLOT.left} ${HEIGHT - 46}H${right}` }),
      svg("text", { x: (PLOT.left + right) / 2, y: HEIGHT - 8 }, "beam width"),
      svg("path", { class: "edge winner", d: line.join("") }),
      points.map((point) => drawPoint(point, slot)),
    ),
  );
}

function drawPoint({ beam_width, best, matches_optimum, score, isLabelled, x, y }, slot) {
  const outcome = best ? `${head(visible(best.text), 80)}, score ${log(score)}` : "no sequence";
  const figure = best ? log(score, slot > ROOMY_SLOT ? 3 : 2) : "none";
  const point = svg(
    "g",
    {
      class: classes("point", matches_optimum && "matches", beam_width === shown.width && "current"),
      role: "button",
      tabindex: 0,
    },
    svg("title", {}, `Width ${beam_width}: ${outcome}${matches_optimum ? ", the optimum" : ""}`),
    svg("rect", { x: x - slot / 2 + 2, y: 26, width: slot - 4, height: HEIGHT - 48, rx: 8 }),
    y !== null && svg("circle", { cx: x, cy: y, r: 5 }),
    isLabelled && svg("text", { class: "figure", x, y: (y ?? PLOT.bottom - 14) + 22 }, figure),
    svg("text", { class: "width", x, y: HEIGHT - 29 }, String(beam_width)),
  );
  point.addEventListener("click", () => runWidth(beam_width));
  point.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    runWidth(beam_width);
  });
  return point;
}

button.addEventListener("click", runSweep);
addEventListener("resize", () => shown && frame.clientWidth && draw());
