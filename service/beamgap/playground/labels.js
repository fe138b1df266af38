// Shortens long tokens, and keeps the parts that tell them apart.

import { head, visibleToken } from "./format.js";

const LONGEST = 16;
const START = 5; // Characters that a label always opens with.
const AROUND = { before: 2, after: 5 }; // Characters kept around each place where two tokens part.

/** Each token's label, by token. */
export function labelsOf(tokens) {
  const spelt = [...new Set(tokens)].map((token) => ({ token, characters: [...visibleToken(token)] }));
  const long = spelt.filter(({ characters }) => characters.length > LONGEST).map(({ characters }) => characters);
  const labels = new Map();
  for (const [label, alike] of Map.groupBy(spelt, ({ characters }) => head(characters.join(""), LONGEST))) {
    for (const { token, characters } of alike) labels.set(token, alike.length > 1 ? apart(characters, long) : label);
  }
  return labels;
}

function apart(characters, others) {
  const partings = others.filter((other) => other !== characters).map((other) => sharedLength(characters, other));
  const places = [...new Set(partings)];
  const isKept = (index) =>
    index < START || places.some((place) => index >= place - AROUND.before && index <= place + AROUND.after);
  return characters.map((character, index) => (isKept(index) ? character : isKept(index - 1) ? "…" : "")).join("");
}

function sharedLength(a, b) {
  const index = a.findIndex((character, at) => character !== b[at]);
  return index < 0 ? a.length : index;
}
