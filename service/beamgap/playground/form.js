// The form's fields. They show the state, and hand each edit to it.

import { edit } from "./actions.js";
import { byId, fill, html, option, prose } from "./dom.js";
import { applies, notesOn, usedValues } from "./request.js";
import { run } from "./runs.js";
import { currentSource, currentValues, isModel, isOwn } from "./sources.js";
import { state, whenChanged } from "./state.js";

const LONGEST_SLIDER = 64;
const PROMPT_HINTS = { table: "Tokens already written, if any", speech: "The text that came before, if any" };
const form = byId("request");
const controls = [...form.querySelectorAll("[name]")];
const textControls = controls.filter((each) => !each.matches("#model, [type=file]"));
const sliders = [...form.querySelectorAll("[data-for]")];
const hints = new Map(controls.map((each) => [each, each.placeholder]));
const languageNames = new Intl.DisplayNames("en", { type: "language", fallback: "none" });

export const control = (name) => controls.find((each) => each.name === name);

export function showForm() {
  showFields(state.served, state.key, state.drafts);
  showDefaults(state.served, state.key, state.drafts, state.outcome?.parameters);
  openSections(state.key);
}

const showFields = whenChanged(() => {
  const [source, values, used] = [currentSource(), currentValues(), usedValues()];
  for (const each of controls) each.closest(".field").hidden = !applies(each.name, source, values);
  listLanguages(control("source_language"), source.entry?.source_languages, values.source_language);
  listLanguages(control("target_language"), source.entry?.target_languages, values.target_language);
  for (const each of textControls) {
    // To write the same text again would move the caret, and empty the undo stack.
    if (each.value !== (values[each.name] ?? "")) each.value = values[each.name] ?? "";
  }
  for (const [name, note] of Object.entries(notesOn(used))) fill(byId(`${name}-note`), note && prose(note));

  byId("table-section").hidden = !applies("table", source, values);
  byId("prompt-label").textContent = used.chat ? "Message" : "Prompt";
  byId("prompt").placeholder = PROMPT_HINTS[source.kind] ?? "Text for the model";
  byId("run-hint").textContent = isModel(source) ? "or Ctrl+Enter" : "A table also runs as you type.";
});

/** An empty field shows in grey what the server uses. The length's slider ends at a table's depth. */
const showDefaults = whenChanged(() => {
  const { request = {}, parameters } = state.outcome?.key === state.key ? state.outcome : {};
  const defaults = currentSource().entry?.defaults;
  for (const input of textControls.filter((each) => each.matches("input"))) {
    const chosenByServer = input.name in request ? null : parameters?.[input.name];
    input.placeholder = chosenByServer ?? defaults?.[input.name] ?? hints.get(input);
  }
  const depth = parameters?.table_depth ?? defaults?.table_depth ?? Infinity;
  form.querySelector("[data-for=max_tokens]").max = Math.min(depth, LONGEST_SLIDER);
  for (const slider of sliders) {
    const input = control(slider.dataset.for);
    slider.value = input.value || input.placeholder;
  }
});

/** Nothing that a source brings with it stays folded away. */
const openSections = whenChanged((key) => {
  if (textControls.some((each) => each.value && byId("more").contains(each))) byId("more").open = true;
  if (isOwn(key)) byId("table-section").open = true;
});

/** The first option is the default. A code from a link or from another model is listed too, so that it shows. */
function listLanguages(select, codes = [], chosen = "") {
  const options = [...new Set([...codes, chosen])].filter(Boolean).map((code) => option(code, languageLabel(code)));
  const pending = !codes.length && html("option", { disabled: "" }, "The first run loads the list");
  fill(select, select.options[0], options.sort((a, b) => a.text.localeCompare(b.text)), pending);
}

function languageLabel(code) {
  const [language] = code.match(/^[a-z]{2,3}(?![a-z])/) ?? [];
  const name = language && languageNames.of(language);
  return name ? `${name} (${code})` : code;
}

form.addEventListener("input", ({ target }) => {
  if (target.dataset.for) edit(target.dataset.for, target.value);
  else if (textControls.includes(target)) edit(target.name, target.value);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await run();
  form.querySelector(".fault")?.scrollIntoView({ block: "center" });
});

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});

// On a phone the form stands above the results, and an open table would push them off the screen.
byId("table-section").open = matchMedia("(min-width: 860px)").matches;
