// The link that restores a request, and the copy buttons.

import { byId } from "./dom.js";
import * as form from "./form.js";
import { hasKey } from "./key.js";
import { asCurl, asPython } from "./snippets.js";

const LONGEST_ADDRESS = 100_000; // Browsers stall on longer ones, or refuse them.
const page = location.origin + location.pathname;
const server = page.replace(/\/$/, "");
const copied = byId("copied");

// The fragment never reaches a server, so prompts stay out of proxies' logs.
const link = () => `${page}#${new URLSearchParams(form.values())}`;

const WRITERS = {
  link,
  curl: () => asCurl(form.request(), server, hasKey()),
  python: () => asPython(form.request(), server, hasKey()),
};

/** The form's values as the address holds them, or null. */
export function linkedValues() {
  const values = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return values.model || values.table ? values : null;
}

export function updateAddress() {
  const address = link();
  history.replaceState(null, "", address.length > LONGEST_ADDRESS ? page : address);
}

byId("share").addEventListener("click", async ({ target }) => {
  if (!target.matches("button")) return;
  const [note, text] = copied.children;
  text.textContent = WRITERS[target.value]();
  copied.hidden = false;
  try {
    await navigator.clipboard.writeText(text.textContent);
    note.textContent = "Copied to the clipboard.";
  } catch {
    // A page that came over plain HTTP from another machine has no clipboard.
    getSelection().selectAllChildren(text);
    note.textContent = "Selected. Press Ctrl+C or ⌘C to copy it.";
  }
  copied.scrollIntoView({ block: "nearest" });
});

byId("request").addEventListener("input", () => (copied.hidden = true));
