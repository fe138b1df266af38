// The table's editor: a plain textarea over a copy of its lines, which carry the numbers and the error marks.

import { byId, fill, html } from "./dom.js";
import { whenChanged } from "./state.js";

const editor = byId("editor");
const lines = byId("editor-lines");
const textarea = byId("table");

export const showEditor = () => mirror(textarea.value);

/** Lines count from 1. The first one marked is brought into view. */
export function markLines(numbers) {
  for (const line of lines.querySelectorAll(".wrong")) line.classList.remove("wrong");
  const marked = numbers.map((number) => lines.children[number - 1]).filter(Boolean);
  for (const line of marked) line.classList.add("wrong");
  const top = marked[0]?.offsetTop;
  if (top < editor.scrollTop || top > editor.scrollTop + editor.clientHeight - 20) editor.scrollTop = top - 40;
}

const mirror = whenChanged((text) => fill(lines, text.split("\n").map((line) => html("div", {}, line || " "))));
