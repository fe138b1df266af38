// Keeps the reader's work in the tab's history, so that Back and a reload lose nothing.
//
// The address is a link to the request, for other people. The history entry holds every draft, however long.

import { usedValues } from "./request.js";
import { OPENING, currentSource } from "./sources.js";
import { state, whenChanged } from "./state.js";

const LONGEST_ADDRESS = 100_000; // Browsers stall on longer ones, or refuse them.
const REST_MS = 150; // Browsers refuse a page that rewrites its history more than ten times a second.

export const page = location.origin + location.pathname;

let resting = null;
let isDue = false;

/** The fragment never reaches a server, so prompts stay out of proxies' logs. */
export function link() {
  const { values: starting } = currentSource();
  // An empty field is left out, unless the source would fill it again.
  const fields = Object.entries(usedValues()).filter(([name, text]) => text || starting[name]);
  return `${page}#${new URLSearchParams(fields)}`;
}

/** The fields that the address holds, or null. */
export function linkedValues() {
  const values = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return values.model || values.table ? values : null;
}

export const showAddress = () => saveIfNew(state.served, state.key, state.drafts);

/** Starts a new entry, so that Back returns to things as they are now. */
export function newEntry() {
  write();
  history.pushState(history.state, "");
  clearTimeout(resting);
  resting = null;
}

const saveIfNew = whenChanged(save);

/** Brings the present entry up to date: at once, unless it has just been written. */
function save() {
  isDue = resting !== null;
  if (isDue) return;
  write();
  resting = setTimeout(() => {
    resting = null;
    if (isDue) save();
  }, REST_MS);
}

function write() {
  const { key, drafts } = state;
  history.replaceState({ key, drafts }, "", address());
}

function address() {
  const { served, key, drafts } = state;
  if (!served.length) return location.href; // Which fields a source has is not known yet.
  const isUntouched = key === OPENING && Object.keys(drafts.get(key)).length === 0;
  const whole = link();
  return isUntouched || whole.length > LONGEST_ADDRESS ? page : whole;
}
