// Says in a sentence or two what happens at each position of the search.

import { html } from "./dom.js";
import { count, integer, ordinal } from "./format.js";

export function narrate({ step, phase, listed }, columns, outcome) {
  if (phase === "result") return result(columns[listed - 1], outcome);
  const heading = html("b", {}, `Step ${step} of ${outcome.frontiers.length}: ${phase}. `);
  const column = columns[step - 1];
  return [heading, phase === "expand" ? expansion(column, columns[step - 2], outcome) : cut(column, outcome)];
}

function expansion({ count: total, observation }, before, { isCtc }) {
  const parents = before ? having(before.nodes, "kept") : 0;
  const subject = parents ? `${count(parents, "kept prefix grows", "kept prefixes grow")}` : "The start grows";
  const growth = `${subject} by one token into ${count(total, "candidate")}. `;
  if (isCtc) return `${growth}A candidate’s probability sums all labellings that start with it. The blank ends one.`;
  const emission = observation && [", times that of emitting ", quoted(observation)];
  return [growth, "A candidate’s probability is its prefix’s times its token’s", emission, "."];
}

function cut(column, outcome) {
  const { nodes, count: total, hasLevels } = column;
  const [kept, finished] = [having(nodes, "kept"), having(nodes, "finished")];
  const tally = Object.entries({ kept, finished, pruned: total - kept - finished })
    .filter(([, number]) => number > 0)
    .map(([status, number]) => `${integer(number)} ${status}`);
  const rule = hasLevels
    ? "The beam’s places are shared among the levels of progress on the required words"
    : "One cut runs across all candidates, whatever their parents";
  const lost = outcome.optimum?.proven ? "optimum" : "best sequence found";
  const loss = nodes.some((node) => node.isCut) && ` The ${lost} is lost here.`;
  const leaving = kept > 0 && finished > 0 && " Finished ones leave the beam.";
  const above = prunedAboveCut(column, outcome);
  return [`${rule}: ${tally.join(", ")}.`, loss, above, !loss && !above && leaving];
}

/** Only a complete candidate can be pruned while one that ranks below it is kept. */
function prunedAboveCut({ nodes, hasLevels }, { parameters }) {
  const lastKept = nodes.findLast((node) => node.status === "kept");
  const node = nodes.find(({ status, rank }) => status === "pruned" && rank && rank < lastKept?.rank);
  if (!node || hasLevels) return null;
  const rule = `a complete candidate finishes only within the top ${parameters.beam_width}`;
  return [" ", quoted(node.label), ` ranks ${ordinal(node.rank)} and is pruned above the line: ${rule}.`];
}

function result(listed, outcome) {
  const { status, best, parameters } = outcome;
  const help = prunedAboveCut(listed, outcome) ?? " Step through with Play or ← →, or click a step for its frontier.";
  if (!best && status === "running") return [html("b", {}, "Searching. "), "Each step appears as it is computed."];
  if (!best && status === "interrupted") return [html("b", {}, "So far. "), "These steps came in time.", help];
  const rule = parameters.length_penalty
    ? "Steps rank by probability; the penalised score picks the winner."
    : "The likeliest finished sequence wins.";
  return [html("b", {}, "Result. "), best ? rule : "The beam has no winner.", help];
}

const having = (nodes, status) => nodes.filter((node) => node.status === status).length;

const quoted = (text) => html("span", { class: "text" }, text);
