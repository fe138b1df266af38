// Shows the outcome and its sweep, and marks each as old once it is not of the request in the form.

import { showCards } from "./cards.js";
import { showChart } from "./chart.js";
import { byId, fill, html, prose } from "./dom.js";
import { showNBest } from "./nbest.js";
import { isOld } from "./outcome.js";
import { currentRequest, isSameRequest, sweepable } from "./request.js";
import { missingInput } from "./runs.js";
import { state, whenChanged } from "./state.js";
import { showSearch } from "./stepper.js";
import { verdict } from "./verdict.js";

// A stream is drawn this often. Most tables end sooner, so they appear whole.
const STREAM_MS = 100;
const INVITATIONS = {
  table: "Paste a table into the editor, drop a CSV file on this page, or start from an example.",
  audio: "Choose an audio file, or drop one on this page. Then press Run.",
  none: "Press Run. Each frontier appears as it is computed.",
};

let timer = null;

export function showResults() {
  if (state.outcome?.status === "running") timer ??= setTimeout(draw, STREAM_MS);
  else draw();
}

function draw() {
  clearTimeout(timer);
  timer = null;
  const { outcome, sweep, activity } = state;
  byId("empty").hidden = Boolean(outcome || activity);
  byId("empty").textContent = INVITATIONS[missingInput() ?? "none"];
  byId("results").hidden = !outcome;
  if (!outcome) return;

  byId("results").classList.toggle("old", isOld(outcome));
  drawOutcome(outcome);
  byId("sweep").hidden = outcome.status === "running" || outcome.status === "interrupted";
  const isSweepOld = Boolean(sweep) && !isSameRequest(sweep.request, sweepable(currentRequest()));
  byId("chart").classList.toggle("old", isSweepOld && !isOld(outcome));
  if (!byId("sweep").hidden) showChart(sweep, outcome.parameters.beam_width, isSweepOld);
}

const drawOutcome = whenChanged((outcome) => {
  fill(byId("verdict"), verdict(outcome));
  showCards(outcome);
  showNBest(outcome);
  fill(byId("warnings"), outcome.warnings.map(warning));
  showSearch(outcome);
});

const warning = ({ detail }) => html("p", { class: "notice" }, html("b", {}, "Warning. "), prose(detail));
