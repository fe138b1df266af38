// Turns an outcome's frontiers into the tree's nodes: one column a step.
//
// A node is a candidate with its `parent` node, and with flags for the paths that it lies on. The optimum's
// prefixes are added where no frontier lists them: pruned far down the ranking, or never reached.

export function columnsOf({ frontiers, best, optimum, prompt }) {
  const root = { preview: "", token: prompt, status: "root" };
  const columns = [];
  let byRank = new Map([[null, root]]);
  for (const { step, candidate_count, candidates } of frontiers ?? []) {
    const nodes = candidates.map((candidate) => ({
      ...candidate,
      parent: byRank.get(candidate.parent),
      isWinner: best?.ranks[step - 1] === candidate.rank,
    }));
    columns.push({ step, count: candidate_count, nodes });
    byRank = new Map(nodes.map((node) => [node.rank, node]));
  }
  if (optimum?.sequence && columns.length) traceOptimum(optimum, root, columns);
  return { root, columns };
}

function traceOptimum({ sequence, ranks, lost_at }, root, columns) {
  let parent = root;
  sequence.tokens.forEach((token, index) => {
    columns[index] ??= { step: index + 1, count: 0, nodes: [] }; // The beam ended before this step.
    const { count, nodes } = columns[index];
    const rank = ranks[index] ?? null;
    let node = nodes.find((each) => each.rank === rank);
    if (!node) {
      const token_logprob = sequence.token_logprobs[index];
      node = {
        parent,
        token,
        token_logprob,
        logprob: token_logprob === null || parent.logprob === null ? null : (parent.logprob ?? 0) + token_logprob,
        fraction: index === sequence.tokens.length - 1 ? sequence.fraction : null,
        rank,
        status: count && (parent === root || parent.status === "kept") ? "pruned" : "unreached",
      };
      nodes.push(node);
    }
    parent = Object.assign(node, { isOptimum: true, isCut: lost_at?.step === index + 1 });
  });
}
