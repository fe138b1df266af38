// The bar that says what a slow call is doing, beside its stop button.

import { byId } from "./dom.js";

const QUIET_MS = 300; // A table answers sooner, and the bar would only flicker.
const panel = byId("progress");
const bar = panel.querySelector("progress");

let timer = null;

/** `share` is how much is done, from 0 to 1, where that is known. */
export function report(text, share) {
  byId("progress-text").textContent = text;
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
  if (timer !== null) return;
  const began = performance.now();
  timer = setInterval(() => {
    byId("progress-clock").textContent = `${Math.floor((performance.now() - began) / 1000)} s`;
    panel.hidden = false;
  }, QUIET_MS);
}

export function finish() {
  clearInterval(timer);
  timer = null;
  if (panel.contains(document.activeElement)) byId("run").focus({ preventScroll: true });
  panel.hidden = true;
}
