// What is searched: a served table, a model, or the reader's own table, which has no id.

import * as api from "./api.js";
import { byId, fill, html, prose } from "./dom.js";
import * as editor from "./editor.js";
import * as form from "./form.js";
import { pretty } from "./json.js";

const PROMPTS = { causal: "The cat sat on the", seq2seq: "translate English to German: The house is wonderful." };
const OWN_DESCRIPTION = "JSON in one of four shapes: `prefixes`, `transitions`, `matrix` or `steps`.";
const picker = byId("model");

let served = [];
let ownTable = pretty({
  transitions: { "": { sun: 0.7, rain: 0.3 }, sun: { sun: 0.6, rain: 0.4 }, rain: { sun: 0.1, rain: 0.9 } },
});
let measured = {};

export const entry = () => served.find((each) => each.id === picker.value);

export const isModel = () => Boolean(entry()) && entry().kind !== "table";

export const isListed = () => served.length > 0;

export async function list() {
  served = await api.listModels();
  const options = (isTable) => served.filter((each) => (each.kind === "table") === isTable).map(({ id }) => option(id));
  fill(
    picker,
    html("optgroup", { label: "Tables" }, options(true), option("", "Your own table")),
    options(false).length > 0 && html("optgroup", { label: "Models" }, options(false)),
  );
}

/** Fills the form from a link's values, or from the start of a new request. */
export function open(values) {
  // An id that is not served still goes out, so that the server can say what it serves.
  const isOffered = [...picker.options].some(({ value }) => value === values.model);
  if (values.model && !isOffered) picker.append(option(values.model));
  form.setValues(values);
  if (values.table) ownTable = values.table;
  if (entry()) form.showDefaults(entry().defaults);
  describe();
}

/** The values to start from when the picker changes. Only the width carries over. */
export function freshValues() {
  const source = picker.value ? { model: picker.value, prompt: PROMPTS[entry()?.kind] } : { table: ownTable };
  return { ...source, beam_width: form.control("beam_width").value };
}

/** Readies the form for a run: the latest entry, and a built-in table's text. */
export async function refresh(signal) {
  const listed = entry();
  if (listed) Object.assign(listed, await api.getModel(listed.id, signal));
  if (listed?.table && !editor.text()) editor.setText(pretty(listed.table));
  describe();
}

function describe() {
  fill(byId("description"), prose(picker.value ? (entry()?.description ?? "") : OWN_DESCRIPTION));
  byId("table-section").hidden = Boolean(picker.value) && !entry()?.table;
  byId("model-fields").hidden = byId("model-fields").disabled = !isModel();
  byId("prompt").placeholder = isModel() ? "Text for the model" : "Tokens already written, if any";
  byId("run-hint").textContent = isModel() ? "or Ctrl+Enter" : "A table also runs as you type.";
  if (!picker.value) byId("table-section").open = true;
}

const option = (value, label = value) => html("option", { value }, label);

// To edit a built-in table is to make it one's own.
byId("table").addEventListener("input", () => {
  picker.value = "";
  ownTable = editor.text();
  describe();
});
