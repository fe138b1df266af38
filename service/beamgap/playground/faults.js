// Shows a problem above the results, and each of its errors at the field or the table's row that it points to.

import { byId, fill, html, prose } from "./dom.js";
import * as editor from "./editor.js";
import { control } from "./form.js";
import { firstLines, lineCount, lineOf, pathOf } from "./json.js";

const banner = byId("problem");
const form = byId("request");

export function clearProblem() {
  banner.hidden = true;
  editor.markLines([]);
  for (const message of form.querySelectorAll(".fault")) message.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-errormessage");
  }
}

export function showProblem(problem, request = {}) {
  clearProblem();
  const faults = locate(problem, request).filter(({ name }) => control(name));
  faults.forEach(showAtField);
  editor.markLines(faults.filter(({ name }) => name === "table").map(({ line }) => line));
  const [first] = faults;
  const place = first && [html("code", {}, first.name), first.line ? `, line ${first.line}: ` : ": "];
  fill(banner, html("b", {}, `${problem.title}. `), place, prose((first ?? problem).detail));
  banner.hidden = false;
}

/** Each error as {name, line, detail}. Only a field that is typed as JSON has lines. */
function locate(problem, request) {
  if (problem.syntax) return locateSyntax(problem.syntax, request);
  if (problem.code === "unknown_model") return [{ name: "model", detail: problem.detail }];
  return problem.errors.map(({ pointer, detail }) => {
    const [name, ...path] = pathOf(pointer);
    return { name, detail, line: path.length && name in request && isJson(name) ? lineOf(request[name], path) : null };
  });
}

/** The server counts the lines of the whole body. An unclosed brace is only noticed after its field has ended. */
function locateSyntax({ line, detail }, request) {
  const [name, first] = [...firstLines(request)].findLast(([name, first]) => first <= line && isJson(name)) ?? [];
  return name ? [{ name, line: Math.min(line - first + 1, lineCount(request[name].trimEnd())), detail }] : [];
}

const isJson = (name) => control(name)?.matches("textarea[data-kind=json]");

function showAtField({ name, line, detail }, index) {
  const input = control(name);
  const place = line && html("b", {}, `Line ${line}: `);
  const message = html("p", { class: "fault", id: `fault-${index}` }, place, prose(detail));
  input.closest(".field").append(message);
  input.closest("details")?.setAttribute("open", "");
  input.setAttribute("aria-invalid", "true");
  input.setAttribute("aria-errormessage", message.id);
}
