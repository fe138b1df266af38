// The form's controls, read as a request and written from a link.

import { byId } from "./dom.js";
import * as editor from "./editor.js";

const LONGEST_SLIDER = 64;
const form = byId("request");
const controls = [...form.querySelectorAll("[name]")];
const sliders = [...form.querySelectorAll("[data-for]")];

// What is no number goes as typed, so that the server says what is wrong with it.
const TO_JSON = {
  text: (text) => JSON.stringify(text),
  number: (text) => JSON.stringify(text.trim() && Number.isFinite(Number(text)) ? Number(text) : text),
  lines: (text) => JSON.stringify(text.split("\n").filter(Boolean).map((line) => line.replaceAll("\\n", "\n"))),
  json: (text) => text,
};

export const control = (name) => controls.find((each) => each.name === name);

/** Each filled control's text, by name. A built-in table is only on show: the request names it. */
export function values() {
  const onShow = control("model").value && control("table");
  const isSent = (each) => each.value && !each.matches(":disabled") && each !== onShow;
  return Object.fromEntries(controls.filter(isSent).map((each) => [each.name, each.value]));
}

/** Each field's JSON text, by name. */
export function request() {
  const toJson = ([name, text]) => [name, TO_JSON[control(name).dataset.kind ?? "text"](text)];
  return Object.fromEntries(Object.entries(values()).map(toJson));
}

export function setValues(given) {
  for (const each of controls) each.value = given[each.name] ?? "";
  editor.setText(given.table ?? "");
  if (controls.some((each) => each.value && byId("more").contains(each))) byId("more").open = true;
  moveSliders();
}

/** Shows, in the controls left empty, the values that the server uses. The length's slider ends at a table's depth. */
export function showDefaults(parameters) {
  form.querySelector("[data-for=max_tokens]").max = Math.min(parameters.table_depth ?? Infinity, LONGEST_SLIDER);
  for (const [name, value] of Object.entries(parameters)) {
    const input = control(name);
    if (input?.matches("input") && !input.value) input.placeholder = value ?? "";
  }
  moveSliders();
}

function moveSliders() {
  for (const slider of sliders) {
    const input = control(slider.dataset.for);
    slider.value = input.value || input.placeholder;
  }
}

form.addEventListener("input", ({ target }) => {
  if (target.dataset.for) control(target.dataset.for).value = target.value;
  else moveSliders();
});

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});

// On a phone the form stands above the results, and an open table would push them off the screen.
byId("table-section").open = matchMedia("(min-width: 860px)").matches;
