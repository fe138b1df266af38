// Greedy, the beam and the optimum, side by side.

import { byId, classes, fill, html, prose } from "./dom.js";
import { count, decimal, isReadable, isSimple, log, times, visible } from "./format.js";
import { includes, isSameSequence } from "./outcome.js";
import { hasNoSequence, interruption } from "./verdict.js";

const STOPPED_BY = {
  max_nodes: "it used up `max_nodes`",
  timeout: "it ran out of time",
  memory: "it ran out of memory",
  shutdown: "the server shut down",
};

export function showCards(outcome) {
  const { best, greedy, optimum, parameters } = outcome;
  const isUnproven = optimum?.sequence && !optimum.proven;
  fill(
    byId("cards"),
    card("greedy", "Greedy", "width 1", greedy, outcome),
    card("beam", "Beam", `width ${parameters.beam_width}`, best, outcome),
    card("optimum", isUnproven ? "Best found" : "Optimum", proofLabel(optimum), optimum?.sequence, outcome),
  );
}

export function sequenceText({ text }) {
  return html("p", { class: "text" }, text ? visible(text) : html("i", { class: "hint" }, "no text"));
}

/** What is known of an optimum that is not proven. */
export function bounds({ proven_up_to, upper_bound }) {
  const reach = proven_up_to > 0 ? `Proven best up to ${count(proven_up_to, "token")}. ` : "";
  return `${reach}No sequence can score above ${log(upper_bound)}.`;
}

function card(part, title, label, sequence, outcome) {
  const heading = html("h2", {}, title, " ", html("span", { class: "label" }, label));
  const body = sequence
    ? [
        sequenceText(sequence),
        numbers(sequence, outcome),
        part === "optimum" ? proof(outcome) : ratio(sequence, outcome),
      ]
    : html("p", { class: "hint" }, absence(part, sequence, outcome));
  const isUnproven = part === "optimum" && sequence && !outcome.optimum.proven;
  return html("article", { id: `card-${part}`, class: classes("card panel", isUnproven && "unproven") }, heading, body);
}

function absence(part, sequence, outcome) {
  const { status, optimum } = outcome;
  if (part !== "beam" && !includes(outcome, part)) return "Not asked for.";
  if (part !== "optimum" && sequence === null) return "It completed no sequence.";
  if (status === "running") return "Still to come…";
  if (status === "interrupted") return `${interruption(outcome)} before it came.`;
  return hasNoSequence(optimum) ? "There is no complete sequence." : "No complete sequence was found.";
}

/** The figure to compare by comes first and large, and in the same form on every card. */
function numbers({ fraction, logprob, score }, { best, greedy, optimum, parameters }) {
  const areSimple = [best, greedy, optimum?.sequence].every((each) => !each || isSimple(each.fraction));
  const exact = isReadable(fraction) && fraction.includes("/") && fraction;
  const [lead, ...rest] = [
    isPenalised(parameters) && `score ${log(score)}`,
    ...(areSimple ? [exact, decimal(logprob)] : [decimal(logprob), exact]),
    `ln p ${log(logprob)}`,
  ].filter(Boolean);
  return html("p", { class: "numbers" }, html("b", {}, lead), " ", html("span", {}, rest.join(" · ")));
}

/** Under a penalty the optimum need not be the likeliest, so the scores are compared as well. */
function ratio(sequence, { optimum, parameters }) {
  const target = optimum?.sequence;
  if (!target || target.logprob === null) return null;
  const what = optimum.proven ? "the optimum" : "the best found";
  const logRatio = sequence.logprob === null ? null : sequence.logprob - target.logprob;
  const share = isPenalised(parameters) ? null : Math.exp(logRatio ?? -Infinity);
  if (isSameSequence(sequence, target)) return footer(share, `The same as ${what}`);
  if (isTie(sequence, target)) return footer(share, `Ties with ${what}`);
  const behind = share === null && sequence.score !== null && `; ${log(target.score - sequence.score)} lower in score`;
  return footer(share, [`${times(logRatio)} as likely as ${what}`, behind]);
}

/** Equal fractions can differ in the last digit of their logs. */
function isTie(a, b) {
  const isSameFraction = a.fraction !== null && a.fraction === b.fraction;
  return a.score === b.score || (isSameFraction && a.tokens.length === b.tokens.length);
}

function proof(outcome) {
  const { optimum, best, parameters } = outcome;
  const share = isPenalised(parameters) ? null : 1;
  const lead = share && best && optimum.gap > 0 && `${times(optimum.gap)} as likely as the beam’s`;
  if (optimum.proven) return footer(share, lead || "No sequence scores higher");
  return footer(share, [lead && `${lead}. `, bounds(optimum), " ", prose(ending(outcome))]);
}

function ending(outcome) {
  if (outcome.status === "running") return "The search goes on.";
  if (outcome.status === "interrupted") return `${interruption(outcome)} before the proof ended.`;
  const { stopped } = outcome.optimum;
  return `The search ended because ${STOPPED_BY[stopped] ?? `of \`${stopped}\``}.`;
}

function footer(share, words) {
  const bar = html("span", {});
  bar.style.width = `${100 * Math.min(share, 1)}%`;
  return html("footer", {}, share !== null && html("div", { class: "bar" }, bar), html("p", {}, words));
}

const isPenalised = ({ length_penalty, repetition_penalty = 1 }) => Boolean(length_penalty) || repetition_penalty !== 1;

const proofLabel = (optimum) => optimum?.sequence && (optimum.proven ? "proven" : "not proven");
