// Steps through a search. Position 2s − 1 expands step s, 2s prunes it, and the last one is the result.

import { columnsOf } from "./columns.js";
import { byId, fill } from "./dom.js";
import { isReadable, isSimple } from "./format.js";
import { clamp } from "./layout.js";
import { narrate } from "./narration.js";
import { drawRanking } from "./ranking.js";
import { drawTree, setTree } from "./tree.js";

const PLAY_MS = { short: 1400, long: 450 };
const panel = byId("search");
const slider = byId("position");
const units = [...byId("units").querySelectorAll("input")];

let outcome = null;
let tree;
let position;
let end;
let clicked; // A step that the reader chose for the ranked list.
let chosenUnit = null;
let unit;
let player = null;

/** An outcome that grows as it streams keeps the reader's place, unless that was its end. */
export function showSearch(next) {
  const staysPut = next === outcome && position < end;
  if (next !== outcome) {
    pause();
    clicked = undefined;
  }
  outcome = next;
  panel.hidden = !outcome.frontiers?.length;
  if (panel.hidden) return;
  tree = columnsOf(outcome);
  slider.max = end = 2 * outcome.frontiers.length + 1;
  byId("legend-optimum").textContent = outcome.optimum?.proven === false ? "the best found" : "the optimum";
  applyUnit();
  goTo(staysPut ? position : end);
}

function applyUnit() {
  const fractions = outcome.frontiers.flatMap(({ candidates }) => candidates.map(({ fraction }) => fraction));
  const hasFractions = fractions.some(isReadable);
  unit = chosenUnit ?? (fractions.every(isSimple) ? "fraction" : fractions.every(isReadable) ? "decimal" : "log");
  if (unit === "fraction" && !hasFractions) unit = "log";
  for (const input of units) {
    input.checked = input.value === unit;
    input.disabled = input.value === "fraction" && !hasFractions;
  }
  setTree(tree, unit);
}

function goTo(target) {
  position = clamp(target, 1, end);
  const phase = position === end ? "result" : position % 2 ? "expand" : "prune";
  const step = Math.min(Math.ceil(position / 2), outcome.frontiers.length);
  // At the result, the frontier that matters most is the one that lost the optimum.
  const listed = clicked || (phase === "result" && outcome.optimum?.lost_at?.step) || step;
  const moment = { step, phase, listed };

  slider.value = position;
  slider.ariaValueText = phase === "result" ? "result" : `step ${step}, ${phase}`;
  // A button that became `disabled` would drop the keyboard's focus.
  byId("first").ariaDisabled = byId("back").ariaDisabled = position === 1;
  byId("last").ariaDisabled = byId("forward").ariaDisabled = position === end;
  fill(byId("narration"), narrate(moment, tree.columns, outcome));
  const isUndecided = phase === "expand" && listed === step;
  drawRanking(tree.columns[listed - 1], { isUndecided, width: outcome.parameters.beam_width, unit });
  drawTree(moment);
}

function move(target, step) {
  pause();
  clicked = step;
  goTo(target);
}

function togglePlay() {
  if (player !== null) return pause();
  const advance = () => {
    goTo(position === end ? 1 : position + 1);
    if (position === end) pause();
  };
  clicked = undefined;
  player = setInterval(advance, outcome.frontiers.length > 8 ? PLAY_MS.long : PLAY_MS.short);
  byId("play").textContent = "Pause";
  advance();
}

function pause() {
  clearInterval(player);
  player = null;
  byId("play").textContent = "Play";
}

const ACTIONS = {
  first: () => move(1),
  back: () => move(position - 1),
  play: togglePlay,
  forward: () => move(position + 1),
  last: () => move(end),
};
for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);

// The arrows step from anywhere that does not use them. The other keys scroll the page, except in this panel.
const KEYS = { ArrowLeft: ACTIONS.back, ArrowRight: ACTIONS.forward };
const PANEL_KEYS = { ...KEYS, Home: ACTIONS.first, End: ACTIONS.last, " ": togglePlay };

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!outcome || panel.closest("[hidden], [inert]") || event.altKey || event.ctrlKey || event.metaKey) return;
  if (target.closest("input, textarea, select, pre, dialog") || (key === " " && target.closest("button"))) return;
  const action = (panel.contains(target) ? PANEL_KEYS : KEYS)[key];
  if (!action) return;
  event.preventDefault();
  action();
});

slider.addEventListener("input", () => move(Number(slider.value)));

byId("tree").addEventListener("click", ({ target }) => {
  const column = target.closest("[data-step]");
  if (column) move(position, Number(column.dataset.step));
});

byId("units").addEventListener("change", ({ target }) => {
  chosenUnit = target.value;
  applyUnit();
  goTo(position);
});
