// Runs the request and its sweep. There is one run at a time: a new one ends the last, and the server drops its search.

import * as api from "./api.js";
import { locateFaults } from "./faults.js";
import { count } from "./format.js";
import { parse } from "./json.js";
import { advance, begin, fail, includes, interrupt, isOld } from "./outcome.js";
import { currentRequest, isSameRequest, sweepable, usedValues } from "./request.js";
import { currentSource, isModel } from "./sources.js";
import { state, update } from "./state.js";

const TYPING_MS = 150;
const TABLE_WIDTHS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
const MODEL_WIDTHS = [1, 2, 3, 5, 10];

let controller = new AbortController();

/** A sweep costs a model several more searches, so there it waits to be asked for. */
export function run(delay = 0) {
  return start(async (signal) => {
    if (delay) await pause(delay, signal);
    if ((await decode(signal)) && !isModel(currentSource())) await sweep(signal);
  });
}

export const runSoon = () => run(TYPING_MS);

/** The chart is of the request in the form, so that one is run first if it has not been. */
export function runSweep() {
  return start(async (signal) => {
    if (!isOld(state.outcome) || (await decode(signal))) await sweep(signal);
  });
}

export function stop() {
  controller.abort();
  update({ activity: null, outcome: interrupt(state.outcome, "stop") });
}

export function clear() {
  controller.abort();
  update({ activity: null, outcome: null, sweep: null });
}

/** What must be given before there is anything to run: "table", "audio" or nothing. */
export function missingInput() {
  const { model, table } = usedValues();
  if (!model && !table?.trim()) return "table";
  return currentSource().kind === "speech" && !state.clip ? "audio" : null;
}

/** Whatever aborts a task settles the state itself, so an aborted task leaves it alone. */
async function start(task) {
  stop();
  controller = new AbortController();
  const { signal } = controller;
  report("Waiting for the server…");
  try {
    await task(signal);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof api.Problem)) throw error;
    const problem = { title: error.title, detail: error.detail, faults: locateFaults(error, state.request) };
    update({ problem, outcome: interrupt(state.outcome, error.code) });
  } finally {
    if (!signal.aborted) update({ activity: null });
  }
}

/** Resolves to whether there was anything to run. */
async function decode(signal) {
  update({ request: null, problem: null });
  if (!state.served.length) update({ served: await servedEntries(signal) });
  if (missingInput()) {
    update({ outcome: null, sweep: null });
    return false;
  }
  const request = currentRequest();
  const { entry } = currentSource();
  let outcome = begin(request);
  update({ request });
  if (entry && !entry.loaded) report(`Loading ${entry.id}. Its first use may download it…`);
  try {
    const events = await api.stream(request, signal);
    if (entry && !entry.loaded) await refreshEntry(entry, signal);
    update({ outcome, activity: { text: "The beam is starting…" } });
    for await (const event of events) {
      outcome = advance(outcome, event);
      update({ outcome, activity: activityAfter(event, outcome) });
    }
  } catch (error) {
    if (error.code !== "no_sequence") throw error;
    update({ outcome: fail(outcome, error) });
  }
  return true;
}

/** The list leaves out a built-in table's text, which its own entry has. */
async function servedEntries(signal) {
  const listed = await api.listModels(signal);
  return Promise.all(listed.map((entry) => (entry.kind === "table" ? api.getModel(entry.id, signal) : entry)));
}

/** A model shows its own defaults and languages only once it has loaded. */
async function refreshEntry({ id }, signal) {
  const fresh = await api.getModel(id, signal);
  update({ served: state.served.map((each) => (each.id === id ? fresh : each)) });
}

function activityAfter({ name, data }, outcome) {
  if (name === "frontier") {
    const steps = parse(outcome.request.max_tokens);
    return { text: `The beam is at step ${data.step}${steps ? ` of ${steps}` : ""}…`, share: data.step / steps };
  }
  if (name === "beam") return { text: includes(outcome, "optimum") ? "Searching for the optimum…" : "Finishing…" };
  if (name === "progress") return { text: `Searching for the optimum: ${count(data.nodes, "prefix", "prefixes")}…` };
  return state.activity;
}

async function sweep(signal) {
  const source = currentSource();
  const request = sweepable(state.outcome.request);
  const width = state.outcome.parameters.beam_width;
  const isCharted = state.sweep?.reply?.parameters.beam_widths.includes(width);
  if (isCharted && isSameRequest(request, state.sweep.request)) return;

  const widths = [...new Set([...(isModel(source) ? MODEL_WIDTHS : TABLE_WIDTHS), width])]
    .filter((each) => each <= (source.entry?.limits.beam_width ?? Infinity))
    .sort((a, b) => a - b);
  report(`Sweeping ${count(widths.length, "width")}…`);
  try {
    update({ sweep: { request, reply: await api.sweep({ ...request, beam_widths: JSON.stringify(widths) }, signal) } });
  } catch (error) {
    if (!(error instanceof api.Problem)) throw error;
    update({ sweep: { request, detail: error.detail } });
  }
}

const report = (text) => update({ activity: { text } });

async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}
