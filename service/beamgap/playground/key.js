// The API key: asked for when the server wants one, and kept for this tab alone.

import { byId } from "./dom.js";

const STORED_AS = "beamgap-api-key";
const dialog = byId("key-dialog");
const input = byId("key");

let key = withStorage((storage) => storage.getItem(STORED_AS));

export const hasKey = () => Boolean(key);

export function authorization() {
  // A header is bytes, and the server compares them with its key's UTF-8.
  return key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
}

/** Resolves to whether a key was given. */
export async function askForKey() {
  byId("key-refused").hidden = !key;
  input.value = dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (!dialog.returnValue) return false;
  key = input.value.trim();
  withStorage((storage) => storage.setItem(STORED_AS, key));
  return true;
}

function withStorage(action) {
  try {
    return action(sessionStorage);
  } catch {
    return null; // Storage is blocked, so the key lasts until the page is reloaded.
  }
}
