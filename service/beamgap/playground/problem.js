// Shows a problem at the foot of the window, where it is always in view, and each of its faults at its field.

import { byId, fill, html, prose } from "./dom.js";
import { markLines } from "./editor.js";
import { control } from "./form.js";
import { state, whenChanged } from "./state.js";

const banner = byId("problem");
const form = byId("request");

export const showProblem = () => draw(state.problem);

const draw = whenChanged((problem) => {
  for (const message of form.querySelectorAll(".fault")) message.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-errormessage");
  }
  const faults = problem?.faults.filter(({ name }) => control(name)) ?? [];
  faults.forEach(showAtField);
  markLines(faults.filter(({ name }) => name === "table").map(({ line }) => line));

  banner.hidden = !problem;
  if (!problem) return;
  const [first] = faults;
  const place = first && [html("code", {}, first.name), ": "];
  fill(byId("problem-text"), html("b", {}, `${problem.title}. `), place, prose((first ?? problem).detail));
});

function showAtField({ name, detail }, index) {
  const input = control(name);
  const message = html("p", { class: "fault", id: `fault-${index}` }, prose(detail));
  input.closest(".field").append(message);
  input.closest("details")?.setAttribute("open", "");
  input.setAttribute("aria-invalid", "true");
  input.setAttribute("aria-errormessage", message.id);
}

byId("dismiss").addEventListener("click", () => (banner.hidden = true));
