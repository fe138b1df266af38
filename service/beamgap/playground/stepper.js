// Steps through a search. Position 2s − 1 expands step s, 2s prunes it, and the last one is the result.

import { columnsOf } from "./columns.js";
import { byId, fill } from "./dom.js";
import { downloadTree } from "./download.js";
import { isReadable, isSimple } from "./format.js";
import { clamp, layOut } from "./layout.js";
import { narrate } from "./narration.js";
import { showRanking } from "./ranking.js";
import { whenChanged } from "./state.js";
import { roomForTree, showTree } from "./tree.js";

const PLAY_MS = { short: 1400, long: 450 };
const panel = byId("search");
const slider = byId("position");
const unitButtons = [...byId("units").children];

let outcome = null;
let tree;
let unit;
// The reader's choices. Each is null until they make it: so the position is the end, and follows a stream.
const chosen = { position: null, listed: null, unit: null };
let player = null;

const end = () => 2 * outcome.frontiers.length + 1;

const position = () => chosen.position ?? end();

const isOnShow = () => Boolean(outcome) && !panel.closest("[hidden]");

/** An outcome that grows as it streams keeps the reader's place. Another request's starts at its end. */
export function showSearch(next) {
  if (next.request !== outcome?.request) {
    pause();
    chosen.position = chosen.listed = null;
  }
  outcome = next;
  panel.hidden = !outcome.frontiers?.length;
  if (!panel.hidden) arrangeIfNew(outcome.frontiers, outcome.best, outcome.optimum?.sequence, outcome.status);
}

/** A proof reports several times a second, and to draw again would take the reader's scrolling from them. */
const arrangeIfNew = whenChanged(arrange);

function arrange() {
  const fractions = outcome.frontiers.flatMap(({ candidates }) => candidates.map(({ fraction }) => fraction));
  const hasFractions = fractions.some(isReadable);
  unit = chosen.unit ?? (fractions.every(isSimple) ? "fraction" : fractions.every(isReadable) ? "decimal" : "log");
  if (unit === "fraction" && !hasFractions) unit = "log";
  for (const button of unitButtons) {
    button.ariaPressed = button.value === unit;
    button.disabled = button.value === "fraction" && !hasFractions;
  }
  byId("legend-optimum").textContent = outcome.optimum?.proven === false ? "the best found" : "the optimum";
  tree = layOut(columnsOf(outcome), unit, roomForTree());
  draw();
}

function currentMoment() {
  const phase = position() === end() ? "result" : position() % 2 ? "expand" : "prune";
  const step = Math.min(Math.ceil(position() / 2), outcome.frontiers.length);
  // At the result, the frontier that matters most is the one that lost the optimum, or else the winner's last.
  const decisive = outcome.optimum?.lost_at?.step ?? outcome.best?.tokens.length;
  const listed = chosen.listed || (phase === "result" && decisive) || step;
  return { step, phase, listed };
}

function draw() {
  const moment = currentMoment();
  const { step, phase, listed } = moment;
  slider.max = end();
  slider.value = position();
  slider.ariaValueText = phase === "result" ? "result" : `step ${step}, ${phase}`;
  // A button that became `disabled` would drop the keyboard's focus.
  byId("first").ariaDisabled = byId("back").ariaDisabled = position() === 1;
  byId("last").ariaDisabled = byId("forward").ariaDisabled = phase === "result";
  fill(byId("narration"), narrate(moment, tree.columns, outcome));
  showTree(tree, moment);
  const isUndecided = phase === "expand" && listed === step;
  showRanking(tree.columns[listed - 1], { isUndecided, width: outcome.parameters.beam_width, unit });
}

function goTo(target, listed = null) {
  chosen.position = target >= end() ? null : clamp(target, 1, end());
  chosen.listed = listed;
  draw();
}

function move(target, listed) {
  pause();
  goTo(target, listed);
}

function togglePlay() {
  if (player !== null) return pause();
  const advance = () => {
    goTo(position() === end() ? 1 : position() + 1);
    if (position() === end()) pause();
  };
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
  back: () => move(position() - 1),
  play: togglePlay,
  forward: () => move(position() + 1),
  last: () => move(end()),
  download: () => downloadTree(tree, currentMoment()),
};
for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);

// The arrows step from anywhere that does not use them. The other keys scroll the page, except in this panel.
const KEYS = { ArrowLeft: ACTIONS.back, ArrowRight: ACTIONS.forward };
const PANEL_KEYS = { ...KEYS, Home: ACTIONS.first, End: ACTIONS.last, " ": togglePlay };

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!isOnShow() || event.altKey || event.ctrlKey || event.metaKey) return;
  if (target.closest("input, textarea, select, audio, pre, dialog") || (key === " " && target.closest("button"))) return;
  const action = (panel.contains(target) ? PANEL_KEYS : KEYS)[key];
  if (!action) return;
  event.preventDefault();
  action();
});

slider.addEventListener("input", () => move(Number(slider.value)));

byId("tree").addEventListener("click", ({ target }) => {
  const column = target.closest("[data-step]");
  if (column) move(position(), Number(column.dataset.step));
});

for (const button of unitButtons) {
  button.addEventListener("click", () => {
    chosen.unit = button.value;
    arrange();
  });
}

addEventListener("resize", () => isOnShow() && arrange());
