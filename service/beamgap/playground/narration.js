// Says in a sentence or two what happens at each position of the search.

import { html } from "./dom.js";
import { count, integer } from "./format.js";

export function narrate({ step, phase }, columns, outcome) {
  if (phase === "result") return result(outcome);
  const { nodes, count: total } = columns[step - 1];
  const heading = html("b", {}, `Step ${step} of ${outcome.frontiers.length}: ${phase}. `);
  if (phase === "expand") {
    const parents = step === 1 ? 0 : having(columns[step - 2].nodes, "kept");
    const subject = parents ? `${count(parents, "kept prefix grows", "kept prefixes grow")}` : "The start grows";
    const rule = "A candidate’s probability is its prefix’s times its token’s.";
    return [heading, `${subject} by one token into ${count(total, "candidate")}. ${rule}`];
  }
  const [kept, finished] = [having(nodes, "kept"), having(nodes, "finished")];
  const tally = Object.entries({ kept, finished, pruned: total - kept - finished })
    .filter(([, number]) => number > 0)
    .map(([status, number]) => `${integer(number)} ${status}`);
  const lost = outcome.optimum?.proven ? "optimum" : "best sequence found";
  const loss = nodes.some((node) => node.isCut) && ` The ${lost} is lost here.`;
  const aside = kept > 0 && finished > 0 && " Finished ones leave the beam.";
  return [heading, `One cut runs across all candidates, whatever their parents: ${tally.join(", ")}.`, loss || aside];
}

function result({ state, best, parameters }) {
  if (!best && state === "running") return [html("b", {}, "Searching. "), "Each step appears as it is computed."];
  const rule = parameters.length_penalty
    ? "Steps rank by probability; the penalised score picks the winner."
    : "The likeliest finished sequence wins.";
  const help = "Step through with Play or ← →, or click a step for its frontier.";
  return [html("b", {}, "Result. "), `${best ? rule : "The beam has no winner."} ${help}`];
}

const having = (nodes, status) => nodes.filter((node) => node.status === status).length;
