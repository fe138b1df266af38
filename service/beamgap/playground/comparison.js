// Greedy, the beam and the optimum side by side, under one sentence that says how the beam did.

import { byId, classes, fill, html, prose } from "./dom.js";
import { count, decimal, head, integer, isReadable, isSimple, log, visible, visibleToken } from "./format.js";

const STOPPED_BY = {
  max_nodes: "it used up `max_nodes`",
  timeout: "it ran out of time",
  memory: "it ran out of memory",
  shutdown: "the server shut down",
  running: "it was stopped",
};

export function showComparison(outcome) {
  const { best, greedy, optimum, sequences = [], parameters, warnings } = outcome;
  const isUnproven = optimum?.sequence && !optimum.proven;
  fill(byId("verdict"), verdict(outcome));
  fill(
    byId("cards"),
    card("greedy", "Greedy", "width 1", greedy, outcome),
    card("beam", "Beam", `width ${parameters.beam_width}`, best, outcome),
    card("optimum", isUnproven ? "Best found" : "Optimum", proofLabel(optimum), optimum?.sequence, outcome),
  );
  byId("sequences").hidden = sequences.length < 2;
  fill(byId("sequences").querySelector("ol"), sequences.map(listed));
  fill(byId("warnings"), warnings.map(warning));
}

const listed = (sequence) => html("li", {}, text(sequence), html("span", {}, log(sequence.score)));

const warning = ({ detail }) => html("p", { class: "notice" }, html("b", {}, "Warning. "), prose(detail));

function verdict({ state, detail, best, optimum, parameters, frontiers }) {
  const width = parameters.beam_width;
  if (state === "failed") return prose(detail);
  if (!best && state === "running") return frontiers.length ? "The beam is searching…" : "Getting ready…";
  if (!best) return frontiers.length ? `Stopped after ${count(frontiers.length, "step")}.` : "Stopped.";
  if (optimum?.matches_beam === true) return `At width ${width} the beam finds the optimum.`;
  if (optimum?.matches_beam !== false) {
    if (state === "running") return "The beam has its answer. Is there a better one?";
    if (!optimum) return `At width ${width} the beam’s answer scores ${log(best.score)}.`;
    return "Nothing better than the beam’s answer was found, but it is not proven to be the optimum.";
  }
  const what = optimum.proven ? "the optimum" : "a better sequence";
  if (!optimum.lost_at) return `At width ${width} the beam missed ${what}.`;
  const { step, rank } = optimum.lost_at;
  return [
    `The beam lost ${what} at step ${step}, where `,
    step > 1 && "its prefix ending in ",
    html("q", { class: "text" }, head(visibleToken(optimum.sequence.tokens[step - 1]), 24)),
    ` ranked ${ordinal(rank)} and width ${width} pruned it.`,
  ];
}

function card(part, title, label, sequence, outcome) {
  const heading = html("h2", {}, title, " ", html("span", { class: "label" }, label));
  const body = sequence
    ? [
        text(sequence),
        numbers(sequence, outcome),
        part === "optimum" ? proof(outcome) : ratio(sequence, outcome),
      ]
    : html("p", { class: "hint" }, absence(part, outcome));
  const isUnproven = part === "optimum" && sequence && !outcome.optimum.proven;
  return html("article", { id: `card-${part}`, class: classes("card panel", isUnproven && "unproven") }, heading, body);
}

function absence(part, { state, wants }) {
  if (part !== "beam" && !wants(part)) return "Not asked for.";
  if (state === "running") return "Still to come…";
  if (state === "stopped") return "Stopped before it came.";
  if (part === "greedy" && state === "failed") return "Not reported when the beam completes nothing.";
  return part === "optimum" ? "No complete sequence was found." : "It completed no sequence.";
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
  const likely = `${decimal(logRatio, 3)} × as likely as ${what}`;
  const isSame = spelling(sequence) === spelling(target);
  if (isPenalised(parameters)) {
    const behind = sequence.score === null ? "" : `; ${log(target.score - sequence.score)} lower in score`;
    return footer(null, isSame ? `The same as ${what}` : likely + behind);
  }
  return footer(Math.exp(logRatio ?? -Infinity), isSame ? `The same as ${what}` : likely);
}

function proof({ state, optimum, best, parameters }) {
  const share = isPenalised(parameters) ? null : 1;
  const isAhead = share && optimum.gap > 0 && best;
  const lead = isAhead ? `${decimal(optimum.gap, 3)} × as likely as the beam’s` : "";
  if (optimum.proven) return footer(share, lead || "No sequence scores higher");
  const why = STOPPED_BY[optimum.stopped] ?? `of \`${optimum.stopped}\``;
  const ending = state === "running" ? "The search goes on." : `The search ended because ${why}.`;
  const bound = `No sequence can score above ${log(optimum.upper_bound)}`;
  return footer(share, prose([lead, bound, ending].filter(Boolean).join(". ")));
}

function footer(share, words) {
  const bar = html("span", {});
  bar.style.width = `${100 * Math.min(share, 1)}%`;
  return html("footer", {}, share !== null && html("div", { class: "bar" }, bar), html("p", {}, words));
}

const isPenalised = ({ length_penalty, repetition_penalty = 1 }) => Boolean(length_penalty) || repetition_penalty !== 1;

const spelling = ({ token_ids, tokens }) => JSON.stringify(token_ids ?? tokens);

const proofLabel = (optimum) => optimum?.sequence && (optimum.proven ? "proven" : "not proven");

function text(sequence) {
  return html("p", { class: "text" }, sequence.text ? visible(sequence.text) : html("i", { class: "hint" }, "no text"));
}

function ordinal(number) {
  const suffix = { one: "st", two: "nd", few: "rd", other: "th" };
  return integer(number) + suffix[new Intl.PluralRules("en", { type: "ordinal" }).select(number)];
}
