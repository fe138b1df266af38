// The buttons that copy the request: as a link, as curl, or as Python.

import { link, page } from "./address.js";
import { byId } from "./dom.js";
import { hasKey } from "./key.js";
import { currentRequest } from "./request.js";
import { asCurl, asPython } from "./snippets.js";
import { state, whenChanged } from "./state.js";

const copied = byId("copied");
const [note, text] = copied.children;

const WRITERS = { link, curl: () => asCurl(call()), python: () => asPython(call()) };

export const hideOldCopy = () => hide(state.drafts, state.clip);

const hide = whenChanged(() => (copied.hidden = true));

/** Copied code names the audio's file, which is far shorter than its base64. */
function call() {
  const { audio, ...request } = currentRequest();
  return { request, audioFile: audio && state.clip.file.name, url: page.replace(/\/$/, ""), needsKey: hasKey() };
}

/** Resolves to whether it worked. If not, the text is left selected. */
async function copy() {
  try {
    await navigator.clipboard.writeText(text.textContent);
    return true;
  } catch {
    // A page that came over plain HTTP from another machine has only the older way.
    getSelection().selectAllChildren(text);
    return document.execCommand("copy");
  }
}

byId("share").addEventListener("click", async ({ target }) => {
  if (!target.matches("button")) return;
  text.textContent = WRITERS[target.value]();
  note.textContent = "";
  copied.hidden = false;
  note.textContent = (await copy()) ? "Copied to the clipboard." : "Selected. Press Ctrl+C or ⌘C to copy it.";
  copied.scrollIntoView({ block: "nearest" });
});
