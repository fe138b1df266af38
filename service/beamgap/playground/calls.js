// Runs a decode or a sweep for the page, and reports its progress.
//
// An outcome is a decode reply, or as much of one as has come, with a `state`: "running", "done", "stopped",
// or "failed" with the problem's `detail`. A part that is still to come is undefined.

import * as api from "./api.js";
import { count } from "./format.js";
import { parse } from "./json.js";
import { report } from "./progress.js";

const TABLE_WIDTHS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
const MODEL_WIDTHS = [1, 2, 3, 5, 10];

/** `entry` is the source's entry in the list of models, if it has one. */
export function emptyOutcome(request, entry) {
  const used = (name) => parse(request[name]) ?? entry?.defaults[name];
  return {
    state: "running",
    prompt: parse(request.prompt) ?? "",
    wants: (part) => parse(request.include)?.includes(part) ?? true,
    parameters: { beam_width: used("beam_width"), length_penalty: used("length_penalty") },
    frontiers: [],
    warnings: [],
  };
}

export function decodeTable(request, signal) {
  report("Searching…");
  return api.decode(request, signal);
}

/** Adds each event to `outcome`, calls `onChange`, and resolves to the reply. */
export function streamModel(request, entry, outcome, signal, onChange) {
  const steps = parse(request.max_tokens);
  report(entry.loaded ? "Waiting for the model…" : `Loading ${entry.id}. Its first use may download it…`);
  return api.stream(request, signal, (name, data) => {
    if (name === "open") report("Reading the prompt…");
    if (name === "frontier") {
      outcome.frontiers.push(data);
      report(`The beam is at step ${data.step}${steps ? ` of ${steps}` : ""}…`, steps && data.step / steps);
    }
    if (name === "beam") {
      Object.assign(outcome, data);
      report(outcome.wants("optimum") ? "Searching for the optimum…" : "Finishing…");
    }
    if (name === "optimum") {
      outcome.optimum = data;
      report(`Searching for the optimum. The best so far came after ${count(data.nodes, "prefix", "prefixes")}…`);
    }
    onChange();
  });
}

export function sweep(request, entry, width, signal) {
  const usual = entry && entry.kind !== "table" ? MODEL_WIDTHS : TABLE_WIDTHS;
  const widths = [...new Set([...usual, width])].filter((each) => each <= (entry?.limits.beam_width ?? Infinity));
  const { beam_width, n_best, include, pruned_per_step, ...shared } = request;
  report(`Sweeping ${count(widths.length, "width")}…`);
  return api.sweep({ ...shared, beam_widths: JSON.stringify(widths.sort((a, b) => a - b)) }, signal);
}
