// Turns an outcome's frontiers into the tree's nodes: one column a step.
//
// A node is a candidate with its `parent` node, its `label`, and flags for the paths that it lies on. The optimum's
// prefixes are added where no frontier lists them: pruned far down the ranking, or never reached.

import { tail, visible } from "./format.js";
import { labelsOf } from "./labels.js";

export function columnsOf({ frontiers, best, optimum, prompt, observations }) {
  const root = { preview: "", token: prompt, status: "root" };
  const columns = [];
  let byRank = new Map([[null, root]]);
  for (const { step, candidate_count, candidates } of frontiers) {
    const nodes = candidates.map((candidate) => ({
      ...candidate,
      parent: byRank.get(candidate.parent),
      isWinner: best?.ranks[step - 1] === candidate.rank,
    }));
    const hasLevels = nodes.some(({ progress }) => Number.isInteger(progress));
    columns.push({ step, count: candidate_count, hasLevels, nodes });
    byRank = new Map(nodes.map((node) => [node.rank, node]));
  }
  if (optimum?.sequence) traceOptimum(optimum, root, columns);
  label(root, columns, observations);
  return { root, columns };
}

function label(root, columns, observations) {
  const nodes = columns.flatMap((column) => column.nodes);
  const labels = labelsOf([...nodes.map(({ token }) => token), ...observations]);
  root.label = tail(visible(root.token), 11) || "start";
  for (const node of nodes) node.label = labels.get(node.token);
  for (const column of columns) column.observation = labels.get(observations[column.step - 1]);
}

function traceOptimum({ sequence, ranks, lost_at }, root, columns) {
  let parent = root;
  sequence.tokens.forEach((token, index) => {
    columns[index] ??= { step: index + 1, count: 0, nodes: [] }; // The beam ended before this step.
    const { count, nodes } = columns[index];
    // Not by rank: the optimum's ranks come only with the result, which a stopped run never gets.
    const identity = sequence.token_ids?.[index] ?? token;
    let node = nodes.find((each) => each.parent === parent && (each.token_id ?? each.token) === identity);
    if (!node) {
      const token_logprob = sequence.token_logprobs[index];
      node = {
        parent,
        token,
        token_logprob,
        logprob: token_logprob === null || parent.logprob === null ? null : (parent.logprob ?? 0) + token_logprob,
        fraction: index === sequence.tokens.length - 1 ? sequence.fraction : null,
        rank: ranks[index] ?? null,
        status: count && (parent === root || parent.status === "kept") ? "pruned" : "unreached",
      };
      nodes.push(node);
    }
    parent = Object.assign(node, { isOptimum: true, isCut: lost_at?.step === index + 1 });
  });
}
