// The beam's n best beside the true n best, with what the beam missed marked.

import { sequenceText } from "./cards.js";
import { byId, classes, fill, html } from "./dom.js";
import { log } from "./format.js";
import { isSameSequence } from "./outcome.js";

export function showNBest({ sequences = [], optimum }) {
  const truth = optimum?.sequences ?? [];
  byId("sequences").hidden = Math.max(sequences.length, truth.length) < 2;
  fill(
    byId("sequences"),
    sequences.length > 0 && list("beam-best", `The beam’s ${sequences.length} best`, sequences.map((each) => item(each))),
    truth.length > 0 && trueList(optimum, sequences),
  );
}

function trueList({ sequences: truth, proven_count }, found) {
  const title = proven_count >= truth.length ? `The true ${truth.length} best` : `The ${truth.length} best found`;
  // On a model a text has one place, however it is spelt.
  const isSame = (a, b) => (a.token_ids ? a.text === b.text : isSameSequence(a, b));
  const items = truth.map((sequence, index) =>
    item(sequence, { isMissed: !found.some((each) => isSame(each, sequence)), isUnproven: index >= proven_count }),
  );
  return list("true-best", title, items);
}

function list(id, title, items) {
  const heading = html("h2", {}, title, " ", html("span", { class: "hint" }, "score"));
  return html("div", { id }, heading, html("ol", { tabindex: 0 }, items));
}

function item(sequence, { isMissed, isUnproven } = {}) {
  return html(
    "li",
    { class: classes(isMissed && "missed") },
    html("span", { class: "score" }, log(sequence.score)),
    sequenceText(sequence),
    isMissed && html("span", { class: "tag" }, "missed"),
    isUnproven && html("span", { class: "hint" }, "not proven"),
  );
}
