// The list of sources, and the examples beside the editor, which are short cuts into it.

import { pick } from "./actions.js";
import { byId, fill, html, option, prose } from "./dom.js";
import { currentSource, examples, ownKeys } from "./sources.js";
import { state, whenChanged } from "./state.js";

const picker = byId("model");
const buttons = examples.map(({ key, shape }) => html("button", { type: "button", value: key }, shape));

export function showPicker() {
  draw(state.served, state.key);
}

const draw = whenChanged((served, key) => {
  const source = currentSource();
  const ids = (isTable) => served.filter(({ kind }) => (kind === "table") === isTable).map(({ id }) => id);
  const groups = {
    Tables: [...ids(true), ...ownKeys()],
    Models: [...ids(false), ...(source.kind ? [] : [key])],
    "Shapes of table": examples.map((each) => each.key),
  };
  drawOptions(JSON.stringify(groups));
  picker.value = key;
  fill(byId("description"), prose(source.description));
  for (const button of buttons) button.ariaPressed = button.value === key;
});

/** New options would close the list under the reader's hand, so they come as text, which compares by value. */
const drawOptions = whenChanged((groups) => {
  const filled = Object.entries(JSON.parse(groups)).filter(([, keys]) => keys.length);
  fill(picker, filled.map(([label, keys]) => html("optgroup", { label }, keys.map((key) => option(key)))));
});

picker.addEventListener("input", () => pick(picker.value));
for (const button of buttons) button.addEventListener("click", () => pick(button.value));
byId("examples").append(...buttons);
