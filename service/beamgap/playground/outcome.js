// An outcome is a decode reply, or as much of one as has come. A part that is still to come is undefined.
//
// Beside the reply's fields it has the `request`, the `key` of its source, its `observations`, and a `status`:
//   "running"
//   "done"
//   "failed": the beam completed nothing, and `detail` says why
//   "interrupted": `cause` is "stop", "connection", or the code of the server's problem

import { parse } from "./json.js";
import { currentRequest, isCtc, isSameRequest, observationsOf } from "./request.js";
import { currentSource, currentValues } from "./sources.js";
import { state } from "./state.js";

export function begin(request) {
  const { key, entry } = currentSource();
  const { table } = currentValues();
  // An inline table has no entry. Its width and penalty default as a served table's do.
  const { defaults } = entry ?? state.served.find(({ kind }) => kind === "table");
  const used = (name) => [name, parse(request[name]) ?? defaults[name]];
  return {
    status: "running",
    request,
    key,
    observations: observationsOf(request, table),
    isCtc: isCtc(table),
    prompt: parse(request.prompt) ?? "",
    parameters: Object.fromEntries(["beam_width", "length_penalty"].map(used)),
    frontiers: [],
    warnings: [],
  };
}

/** The outcome after one event of the stream. */
export function advance(outcome, { name, data }) {
  switch (name) {
    case "frontier":
      return { ...outcome, frontiers: [...outcome.frontiers, data] };
    case "beam":
      return { ...outcome, ...data };
    case "greedy":
      return { ...outcome, greedy: data };
    case "optimum":
      return { ...outcome, optimum: data };
    case "progress":
      return { ...outcome, optimum: outcome.optimum && { ...outcome.optimum, ...data } };
    case "result":
      return { ...outcome, ...data, status: "done" };
    default:
      return outcome;
  }
}

/** A beam that completes nothing is still a search worth drawing. */
export function fail(outcome, { detail, frontiers, optimum, parameters }) {
  const known = { frontiers, optimum, parameters: parameters ?? outcome.parameters };
  return { ...outcome, ...known, status: "failed", detail, best: null };
}

export function interrupt(outcome, cause) {
  return outcome?.status === "running" ? { ...outcome, status: "interrupted", cause } : outcome;
}

export const includes = ({ request }, part) => parse(request.include)?.includes(part) ?? true;

/** Whether the form has changed since the outcome on show, or a later run has yet to replace it. */
export function isOld({ request }) {
  return request !== state.request || !isSameRequest(request, currentRequest());
}

export const isSameSequence = (a, b) => spelling(a) === spelling(b);

const spelling = ({ token_ids, tokens }) => JSON.stringify(token_ids ?? tokens);
