// Turns the text of the form's fields into a request, which maps each of the API's fields to its JSON text.

import { jsonObject, parse } from "./json.js";
import { currentSource, currentValues, isModel } from "./sources.js";
import { state } from "./state.js";

const asText = (text) => JSON.stringify(text);
const asTyped = (text) => text;
// What is no number goes as text, so that the server says what is wrong with it.
const asNumber = (text) => JSON.stringify(text.trim() && Number.isFinite(Number(text)) ? Number(text) : text);
const asLines = (text) => JSON.stringify(linesOf(text));
const asAlternatives = (text) => JSON.stringify(linesOf(text).map(alternativesOf));
const asListOrText = (text) => (text.trimStart().startsWith("[") ? text : asText(text));

/** How each field is written, in the order in which they are sent. */
const WRITERS = {
  model: asText,
  table: (text, values) => (isCsv(text) ? csvTable(values) : text),
  prompt: asText,
  messages: asTyped,
  observations: asListOrText,
  source_language: asText,
  target_language: asText,
  beam_width: asNumber,
  max_tokens: asNumber,
  length_penalty: asNumber,
  n_best: (text, values) => asNumber(isNBestCapped(values) ? values.beam_width : text),
  min_tokens: asNumber,
  length_form: asText,
  early_stopping: asTyped,
  max_nodes: asNumber,
  timeout: asNumber,
  no_repeat_ngram_size: asNumber,
  repetition_penalty: asNumber,
  starts_with: asText,
  required: asAlternatives,
  banned: asLines,
  stop: asLines,
  choices: asLines,
  regex: asText,
  json_schema: asTyped,
  pruned_per_step: asNumber,
  include: asTyped,
};

/** Cells have no place for a table's options, so these have fields of their own. */
const CSV_OPTIONS = ["values", "eos", "separator"];

/** The fields that only some sources have. Elsewhere they keep their text, but are neither shown nor sent. */
const APPLIES = {
  table: (source, values) => !values.model || Boolean(values.table),
  ...Object.fromEntries(CSV_OPTIONS.map((name) => [name, (source, { table }) => Boolean(table) && isCsv(table)])),
  // A served file's table is not shown, and may be an HMM. Rows of likelihoods need no emissions.
  observations: (source, { model, table, observations }) =>
    !isModel(source) && (areRows(observations) || (table?.includes('"emissions"') ?? Boolean(model))),
  prompt: (source, { table }) => !isCtc(table),
  audio: ({ kind }) => kind === "speech",
  source_language: (source, values) => hasLanguages(source, source.entry?.source_languages, values.source_language),
  target_language: (source, values) => hasLanguages(source, source.entry?.target_languages, values.target_language),
  chat: ({ entry }) => Boolean(entry?.chat),
  system: ({ entry }, { chat }) => Boolean(entry?.chat && chat),
  messages: isModel,
  repetition_penalty: isModel,
  regex: takesPatterns,
  json_schema: takesPatterns,
};

export const applies = (name, source, values) => APPLIES[name]?.(source, values) ?? true;

/** The text of each field that the source has. A served table's own text is only on show: `model` names it. */
export function usedValues() {
  const [source, values] = [currentSource(), currentValues()];
  const isUsed = (name) => applies(name, source, values) && !(name === "table" && values.model);
  return Object.fromEntries(Object.entries(values).filter(([name]) => isUsed(name)));
}

/** Why a field is not sent as typed, by its name. `currentRequest` does what these say. */
export function notesOn(values) {
  return {
    prompt: values.messages && values.prompt && "Not sent: `messages` takes its place.",
    max_tokens: values.observations && values.max_tokens && "Not sent: the observations fix the length.",
    n_best: isNBestCapped(values) && `Sent as ${values.beam_width}, which is all that this width can give.`,
  };
}

export function currentRequest() {
  const values = usedValues();
  if (isChatMessage(values)) values.messages = chatOf(values);
  if (values.messages) delete values.prompt;
  if (values.observations) delete values.max_tokens;
  const filled = Object.entries(WRITERS).filter(([name]) => values[name]);
  const request = Object.fromEntries(filled.map(([name, write]) => [name, write(values[name], values)]));
  if (state.clip && applies("audio", currentSource())) request.audio = `"${state.clip.dataUrl}"`;
  return request;
}

/** The field of the form that holds a place in the request, such as ["table", "eos"]. */
export function fieldAt([name, part], values) {
  if (name === "table" && CSV_OPTIONS.includes(part) && isCsv(values.table ?? "{")) return part;
  if (name === "messages" && isChatMessage(values)) return values.system && part === "0" ? "system" : "prompt";
  return name;
}

/** What a sweep shares with a decode: all but the fields that are about one beam. */
export function sweepable({ beam_width, n_best, include, pruned_per_step, ...shared }) {
  return shared;
}

export const isSameRequest = (a, b) => Object.keys({ ...a, ...b }).every((name) => a[name] === b[name]);

/** Cells are whatever is not meant as JSON. Broken JSON stays JSON, so that the server can say how to mend it. */
export const isCsv = (text) => !/^\s*(\{|\[\s*\[|```)/.test(text);

/** The cheap test comes first, since a table can be megabytes long. */
export const isCtc = (text) => Boolean(text?.includes('"blank"')) && typeof parse(text)?.blank === "string";

/** A request's observations, one for each step, or none. `table` is the table's text. */
export function observationsOf(request, table) {
  const given = parse(request.observations) ?? [];
  if (Array.isArray(given)) return given.map((each) => (typeof each === "string" ? each : JSON.stringify(each)));
  const separator = parse(table)?.separator ?? " ";
  return given.split("\n").flatMap((line) => (separator ? line.split(separator).filter(Boolean) : [...line]));
}

const linesOf = (text) => text.split("\n").filter(Boolean).map((line) => line.replaceAll("\\n", "\n"));

const alternativesOf = (line) => (line.includes(" | ") ? line.split(" | ") : line);

const isNBestCapped = ({ n_best, beam_width }) => Number(beam_width) >= 1 && Number(n_best) > Number(beam_width);

const areRows = (observations = "") => /^\s*\[\s*[[{]/.test(observations);

const isChatMessage = ({ chat, prompt, messages }) => Boolean(chat && prompt && !messages);

function chatOf({ system, prompt }) {
  const before = system ? [{ role: "system", content: system }] : [];
  return JSON.stringify([...before, { role: "user", content: prompt }]);
}

function csvTable(values) {
  const options = CSV_OPTIONS.filter((name) => values[name]).map((name) => [name, asText(values[name])]);
  return jsonObject({ csv: asText(values.table), ...Object.fromEntries(options) });
}

function takesPatterns(source, { table }) {
  return isModel(source) || isCtc(table);
}

/** A model lists its languages only once it has loaded. Until then, speech is sure to want the field. */
function hasLanguages({ kind, entry }, languages, chosen) {
  return entry?.loaded ? languages.length > 0 : kind === "speech" || Boolean(chosen);
}
