// A small table of each shape, to start one's own from. Each has the fields that show it at its best.

import { pretty } from "./json.js";

export const EXAMPLES = [
  {
    shape: "prefixes",
    description: 'Each row is keyed by the whole sequence so far, and `""` is the start row.',
    table: pretty({
      prefixes: {
        "": { green: 0.55, black: 0.45 },
        green: { tea: 0.6, beans: 0.4 },
        black: { coffee: 0.9, tea: 0.1 },
      },
    }),
  },
  {
    shape: "transitions",
    description: 'Each row is keyed by the last token or tokens, and `""` is the start row.',
    table: pretty({
      transitions: { "": { sun: 0.7, rain: 0.3 }, sun: { sun: 0.6, rain: 0.4 }, rain: { sun: 0.1, rain: 0.9 } },
    }),
    fields: { max_tokens: "4" },
  },
  {
    shape: "matrix",
    description: "Row i of `matrix` follows token i of `vocabulary`. These values are counts.",
    table: pretty({
      vocabulary: ["low", "mid", "high"],
      values: "counts",
      start: [5, 3, 2],
      matrix: [[4, 5, 1], [3, 4, 3], [0, 1, 9]],
    }),
    fields: { max_tokens: "4" },
  },
  {
    shape: "steps",
    description: "Row t of `steps` is the distribution at step t, whatever came before.",
    table: pretty({ vocabulary: ["do", "re", "mi"], steps: [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]] }),
  },
  {
    shape: "CSV",
    description: "Each row is the state before, and the row with no name is the start row.",
    table: "state,browse,cart,buy\n,80%,20%,\nbrowse,50%,40%,10%\ncart,30%,25%,45%\nbuy,70%,20%,10%\n",
    fields: { max_tokens: "4" },
  },
  {
    shape: "HMM",
    description: "A hidden Markov model: `emissions` says how likely each state makes each observation.",
    table: pretty({
      transitions: {
        "": { fair: 0.7, bent: 0.3 },
        fair: { fair: 0.8, bent: 0.2 },
        bent: { fair: 0.1, bent: 0.9 },
      },
      emissions: { fair: { heads: 0.5, tails: 0.5 }, bent: { heads: 0.9, tails: 0.1 } },
    }),
    fields: { observations: "heads heads heads heads" },
  },
  {
    shape: "CTC",
    description:
      "With `blank`, repeats merge and blanks drop. The likeliest label of each row spells “ct”, " +
      "but the alignments of “cat” add up to more.",
    table: pretty({
      vocabulary: ["c", "a", "t", "-"],
      blank: "-",
      steps: [[0.8, 0.1, 0, 0.1], [0.1, 0.4, 0, 0.5], [0, 0.4, 0.1, 0.5], [0, 0.1, 0.8, 0.1]],
    }),
  },
];
