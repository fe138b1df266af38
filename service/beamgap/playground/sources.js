// What can be searched: a served table or model, an example, or one of the reader's own tables.
//
// A source has a `key`, which is its name in the picker, and `values`: the texts that its fields start with.
// A served one also has its `entry` in the list of models.

import { EXAMPLES } from "./examples.js";
import { pretty } from "./json.js";
import { state } from "./state.js";

export const OPENING = "greedy-trap";

const OWN = "Your own table";
const OWN_DESCRIPTION = "JSON, or cells from a spreadsheet. It stays in this tab while you try other tables.";
const TABLE_VALUES = { beam_width: "1" }; // A small table has most to show where the beam is too narrow for it.
const CHAT_VALUES = { chat: "on", prompt: "What is the capital of France?", max_tokens: "16" };
const MODEL_VALUES = {
  causal: { prompt: "The cat sat on the" },
  seq2seq: { prompt: "translate English to German: The house is wonderful." },
};

export const examples = EXAMPLES.map(({ shape, description, table, fields }) => ({
  key: `Example: ${shape}`,
  kind: "table",
  shape,
  description,
  values: { ...TABLE_VALUES, ...fields, table },
}));

export function sourceOf(key) {
  const entry = state.served.find(({ id }) => id === key);
  if (entry) return { key, kind: entry.kind, description: entry.description, entry, values: startingValues(entry) };
  if (isOwn(key)) return { key, kind: "table", description: OWN_DESCRIPTION, values: TABLE_VALUES };
  // An id that is not served still goes out, so that the server can say what it serves.
  return examples.find((each) => each.key === key) ?? { key, kind: null, description: "", values: { model: key } };
}

export const currentSource = () => sourceOf(state.key);

/** The text of each field: what the reader typed, over what the source starts with. */
export const currentValues = () => ({ ...currentSource().values, ...state.drafts.get(state.key) });

export const isModel = ({ kind }) => kind !== "table";

export const isOwn = (key) => key.startsWith(OWN);

/** In the order in which they were made. There is always a first, even if it is still blank. */
export function ownKeys() {
  const made = [...state.drafts.keys()].filter(isOwn).length;
  return Array.from({ length: made || 1 }, (_, index) => ownKey(index));
}

/** The source that has this table's text, or else a blank one. So a new table never replaces another. */
export function keyForTable(text) {
  const tableOf = (key) => state.drafts.get(key)?.table;
  const own = ownKeys();
  return (
    own.find((key) => tableOf(key) === text) ??
    examples.find(({ values }) => values.table === text)?.key ??
    own.find((key) => !tableOf(key)) ??
    ownKey(own.length)
  );
}

const ownKey = (index) => (index ? `${OWN} ${index + 1}` : OWN);

function startingValues({ id, kind, chat, table, observations }) {
  if (kind !== "table") return { model: id, ...(chat ? CHAT_VALUES : MODEL_VALUES[kind]) };
  return {
    model: id,
    ...TABLE_VALUES,
    ...(table && { table: pretty(table) }),
    ...(observations && { observations: observations.join(table.separator ?? " ") }),
  };
}
