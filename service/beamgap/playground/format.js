// Numbers and tokens, as people read them. A `logprob` of null is a probability of 0.

const LONGEST_FRACTION = 13;
const UNSEEN = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\u200b\ufeff\ufffe\uffff]/gu;
const MARKS = { "\n": "↵", "\t": "⇥" };

export const integer = (number) => number.toLocaleString("en");

export const count = (number, one, many = `${one}s`) => `${integer(number)} ${number === 1 ? one : many}`;

export function ordinal(number) {
  const suffix = { one: "st", two: "nd", few: "rd", other: "th" };
  return integer(number) + suffix[new Intl.PluralRules("en", { type: "ordinal" }).select(number)];
}

export const log = (value, digits = 3) => (value === null ? "−∞" : value.toFixed(digits).replace("-", "−"));

/** e^logprob as a decimal. It works on the exponent, since a long sequence underflows a double. */
export function decimal(logprob, digits = 4) {
  if (logprob === null) return "0";
  const power = logprob / Math.LN10;
  if (power >= -4 && power < 6) return String(Number(Math.exp(logprob).toPrecision(digits)));
  const whole = Math.floor(power);
  const [mantissa, carry] = (10 ** (power - whole)).toExponential(2).split("e");
  return `${mantissa}e${whole + Number(carry)}`.replace("-", "−");
}

/** e^logRatio, with enough digits that a ratio near 1 does not read as 1. */
export function times(logRatio) {
  const zeros = -Math.floor(Math.log10(Math.abs(logRatio ?? 1)));
  return `${decimal(logRatio, Math.min(Math.max(zeros + 1, 3), 12))} ×`;
}

export const isReadable = (fraction) => Boolean(fraction) && fraction.length <= LONGEST_FRACTION;

/** Short enough to compare with another at a glance. */
export const isSimple = (fraction) => Boolean(fraction) && fraction.length <= "99/250".length;

/** A probability in a unit: "fraction", "decimal" or "log". */
export function amount({ logprob, fraction }, unit) {
  if (unit === "log") return log(logprob, 2);
  return unit === "fraction" && isReadable(fraction) ? fraction : decimal(logprob);
}

/** Spells out the characters that would be invisible, or would reorder the text around them, or that XML forbids. */
export function visible(text) {
  return text.replace(UNSEEN, (character) => MARKS[character] ?? unicodeEscape(character));
}

/** In a token a space counts too: " the" is not "the". Only CTC's blank can be empty. */
export const visibleToken = (token) => visible(token).replaceAll(" ", "␣") || "∅";

export const unicodeEscape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

export function head(text, length) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

export function tail(text, length) {
  const characters = [...text];
  return characters.length > length ? `…${characters.slice(1 - length).join("")}` : text;
}
