// The bar that says what the page is waiting for, beside the button that stops it.

import { byId } from "./dom.js";
import { stop } from "./runs.js";
import { state, whenChanged } from "./state.js";

const panel = byId("progress");
const bar = panel.querySelector("progress");
const clock = byId("progress-clock");

let ticker;

export function showProgress() {
  showPanel(Boolean(state.activity));
  if (state.activity) showActivity(state.activity.text, state.activity.share);
}

const showPanel = whenChanged((isBusy) => {
  if (panel.contains(document.activeElement)) byId("run").focus({ preventScroll: true });
  document.body.ariaBusy = isBusy;
  panel.hidden = !isBusy;
  clearInterval(ticker);
  if (!isBusy) return;
  const began = performance.now();
  clock.textContent = "";
  ticker = setInterval(() => (clock.textContent = `${Math.round((performance.now() - began) / 1000)} s`), 1000);
});

/** `share` is how much is done, from 0 to 1, where that is known. */
const showActivity = whenChanged((text, share) => {
  byId("progress-text").textContent = text;
  if (share) bar.value = share;
  else bar.removeAttribute("value");
});

byId("stop").addEventListener("click", stop);
