// One sentence that says how the beam did.

import { html, prose } from "./dom.js";
import { count, log, ordinal, visibleToken } from "./format.js";
import { isSameSequence } from "./outcome.js";

export const NO_SEQUENCE = "There is no complete sequence, at any width.";

const INTERRUPTIONS = { stop: "Stopped", connection: "The connection was lost", timeout: "Time ran out" };

export function verdict(outcome) {
  const { status, detail, best, optimum, frontiers } = outcome;
  if (status === "failed") return [hasNoSequence(optimum) && `${NO_SEQUENCE} `, prose(detail)];
  if (best) return comparison(outcome);
  if (status === "running") return frontiers.length ? "The beam is searching…" : "Getting ready…";
  const when = frontiers.length ? `after ${count(frontiers.length, "step")}` : "before the beam had an answer";
  return `${interruption(outcome)} ${when}.`;
}

/** How an interrupted outcome ended, as the start of a sentence. */
export const interruption = ({ cause }) => INTERRUPTIONS[cause] ?? "The server gave up";

export const hasNoSequence = (optimum) => Boolean(optimum) && !optimum.sequence && optimum.stopped === "proven";

function comparison({ status, best, optimum, parameters }) {
  const width = parameters.beam_width;
  if (optimum?.matches_beam === false) return loss(optimum, width);
  if (optimum?.matches_beam) {
    if (isSameSequence(best, optimum.sequence)) return `At width ${width} the beam finds the optimum.`;
    return `At width ${width} the beam ties with the optimum: another sequence has the same score, and sorts first.`;
  }
  if (status === "running") return "The beam has its answer. Is there a better one?";
  if (!optimum) return `At width ${width} the beam’s answer scores ${log(best.score)}.`;
  return "Nothing better than the beam’s answer was found, but it is not proven to be the optimum.";
}

function loss({ sequence, proven, lost_at }, width) {
  const what = proven ? "the optimum" : "a better sequence";
  if (!lost_at) return `At width ${width} the beam missed ${what}.`;
  const { step, rank } = lost_at;
  return [
    `The beam lost ${what} at step ${step}, where `,
    step > 1 && "its prefix ending in ",
    html("q", { class: "text" }, visibleToken(sequence.tokens[step - 1])),
    ` ranked ${ordinal(rank)} and width ${width} pruned it.`,
  ];
}
