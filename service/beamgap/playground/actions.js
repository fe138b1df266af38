// What the reader can do to the request. Each action changes the drafts, and runs what is due.

import { linkedValues, newEntry } from "./address.js";
import * as runs from "./runs.js";
import { OPENING, currentSource, currentValues, isModel, isOwn, keyForTable, sourceOf } from "./sources.js";
import { state, update } from "./state.js";

// A link that lacks one of these means the server's default, and not the text that the source starts with.
const UNLINKED = { prompt: "", chat: "", beam_width: "", max_tokens: "" };

/** Opens what the browser has gone to: an entry of this tab's history, a link, or the bare page. */
export function arrive() {
  const [entry, linked] = [history.state, linkedValues()];
  if (entry) restore(entry);
  else if (linked) openLink(linked);
  else visit(OPENING, {});
  runs.run();
}

export function edit(name, text) {
  if (name === "table" && !isOwn(state.key)) return adoptTable(text, currentValues());
  update({ drafts: withDraft(state.drafts, state.key, { ...state.drafts.get(state.key), [name]: text }) });
  if (!isModel(currentSource())) runs.runSoon();
}

/** A table has its own fields, which are as the reader left them. All models share one request. */
export function pick(key) {
  const isForModel = isModel(sourceOf(key));
  newEntry();
  visit(key, isForModel ? requestForModels() : (state.drafts.get(key) ?? {}));
  if (isForModel) runs.clear();
  else runs.run();
}

/** Makes a table the reader's own: a file, pasted cells, or a built-in table that they have begun to edit. */
export function adoptTable(text, { model, ...fields } = {}) {
  const table = text.replace(/\r\n?/g, "\n"); // As the editor will have it.
  const key = keyForTable(table);
  newEntry();
  visit(key, { ...state.drafts.get(key), ...fields, table });
  runs.runSoon();
}

export function runWidth(width) {
  edit("beam_width", String(width));
  runs.run();
}

/** A clip that is dropped beside some other source goes to the first speech model. */
export function chooseClip(file) {
  const listener = state.served.find(({ kind }) => kind === "speech");
  if (currentSource().kind !== "speech") pick(listener.id);
  const reader = new FileReader();
  reader.addEventListener("load", () => update({ clip: { file, dataUrl: reader.result } }));
  reader.readAsDataURL(file);
}

function openLink({ model, table, ...fields }) {
  if (model) visit(model, { ...UNLINKED, ...fields });
  else visit(keyForTable(table), { ...UNLINKED, ...fields, table });
}

/** Going back never undoes the reader's later work on a table of their own. */
function restore({ key, drafts }) {
  const draft = (isOwn(key) && state.drafts.get(key)) || drafts.get(key);
  visit(key, draft, new Map([...drafts, ...state.drafts]));
}

/** What the reader typed for the latest model, or else for this table. What a source started with stays behind. */
function requestForModels() {
  const from = [...state.drafts.keys()].findLast((key) => isModel(sourceOf(key))) ?? state.key;
  const { table, ...fields } = state.drafts.get(from);
  const { values: starting } = sourceOf(from);
  return Object.fromEntries(Object.entries(fields).filter(([name, text]) => text && text !== starting[name]));
}

function visit(key, draft, drafts = state.drafts) {
  update({ key, drafts: withDraft(drafts, key, draft), problem: null });
}

function withDraft(drafts, key, draft) {
  const others = [...drafts].filter(([each]) => each !== key);
  return new Map([...others, [key, draft]]);
}
