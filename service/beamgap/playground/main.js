// Wires the page together: the form makes a request, the API answers it, and the views draw the outcome.

import { Problem } from "./api.js";
import * as calls from "./calls.js";
import { clearChart, showChart } from "./chart.js";
import { showComparison } from "./comparison.js";
import { byId } from "./dom.js";
import { clearProblem, showProblem } from "./faults.js";
import * as form from "./form.js";
import * as progress from "./progress.js";
import { linkedValues, updateAddress } from "./share.js";
import * as source from "./source.js";
import { showSearch } from "./stepper.js";

const OPENING = { model: "greedy-trap", beam_width: "1" };
const TYPING_MS = 150;
const results = byId("results");

let call = new AbortController();
let typing;
let frame;
let shown; // The request whose outcome is on show, and the width that it used.

/** One call at a time: a new one ends the last, and the server then drops its search. */
async function start(action) {
  cancel();
  const { signal } = call;
  document.body.ariaBusy = true;
  try {
    await action(signal);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Problem)) throw error;
    showProblem(error, form.request());
    results.inert = true;
  } finally {
    if (signal === call.signal) settle();
  }
}

/** Drops the call without a trace. The stop button only aborts it, so that it shows how far it came. */
function cancel() {
  clearTimeout(typing);
  cancelAnimationFrame(frame);
  call.abort();
  call = new AbortController();
  settle();
}

function settle() {
  progress.finish();
  document.body.ariaBusy = false;
}

/** Until the list of models has come, there is nothing to run, so that is tried again. */
const run = () => start(source.isListed() ? decode : openLink);

async function openLink(signal) {
  if (!source.isListed()) await source.list();
  source.open(linkedValues() ?? OPENING);
  await decode(signal);
}

async function decode(signal) {
  await source.refresh(signal);
  if (shown || linkedValues()) updateAddress(); // The opening example keeps the bare address.
  clearProblem();
  byId("empty").hidden = true;
  const request = form.request();
  const outcome = calls.emptyOutcome(request, source.entry());
  if (source.isModel()) {
    clearChart();
    show(request, outcome);
  }
  try {
    const reply = await (source.isModel()
      ? calls.streamModel(request, source.entry(), outcome, signal, () => showSoon(request, outcome))
      : calls.decodeTable(request, signal));
    form.showDefaults(reply.parameters);
    show(request, Object.assign(outcome, reply, { state: "done" }));
  } catch (error) {
    if (signal !== call.signal) return;
    if (error.code !== "no_sequence") {
      if (source.isModel() || signal.aborted) show(request, Object.assign(outcome, { state: "stopped" }));
      throw error;
    }
    // A beam that completes nothing is still a search worth drawing.
    const { detail, frontiers, optimum, parameters = outcome.parameters } = error;
    form.showDefaults(parameters);
    show(request, Object.assign(outcome, { state: "failed", detail, frontiers, optimum, parameters, best: null }));
  }
  if (!source.isModel()) await sweep(signal);
}

/** A sweep costs a model several more searches, so there it waits to be asked for. */
async function sweep(signal) {
  try {
    showChart(await calls.sweep(shown.request, source.entry(), shown.width, signal), shown.width, pickWidth);
  } catch (error) {
    if (signal === call.signal) clearChart(error instanceof Problem ? error.detail : undefined);
    if (!(error instanceof Problem)) throw error;
  }
}

function show(request, outcome) {
  cancelAnimationFrame(frame);
  shown = { request, width: outcome.parameters.beam_width };
  results.hidden = results.inert = false;
  byId("sweep").hidden = outcome.state === "running" || outcome.state === "stopped";
  showComparison(outcome);
  showSearch(outcome);
}

/** Events can come faster than frames. */
function showSoon(request, outcome) {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => show(request, outcome));
}

function pickWidth(width) {
  form.control("beam_width").value = width;
  run();
}

function onPick() {
  source.open(source.freshValues());
  if (!source.isModel()) return run();
  cancel();
  clearProblem();
  updateAddress();
  results.hidden = true;
  byId("empty").hidden = false;
}

function onEdit() {
  if (source.isModel()) {
    byId("run-hint").textContent = "to apply your changes";
    return;
  }
  cancel();
  document.body.ariaBusy = true;
  typing = setTimeout(run, TYPING_MS);
}

byId("request").addEventListener("input", ({ target }) => (target.name === "model" ? onPick() : onEdit()));
byId("request").addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
byId("run-sweep").addEventListener("click", () => start(sweep));
byId("stop").addEventListener("click", () => call.abort());
addEventListener("hashchange", () => start(openLink));
start(openLink);
