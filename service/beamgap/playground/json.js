// JSON as text. A request maps each field's name to its JSON text, and a pasted table is never parsed on its
// way out: JSON.parse would drop a repeated key and round a long number before the server could judge them.

export const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

/** The value of a JSON text, or undefined where it has none. */
export function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const indent = (text, spaces) => text.trimEnd().replaceAll("\n", `\n${" ".repeat(spaces)}`);

/** One JSON text, from the JSON text of each of its fields. */
export function jsonObject(texts) {
  const fields = Object.entries(texts).map(([name, text]) => `  "${name}": ${indent(text, 2)}`);
  return `{\n${fields.join(",\n")}\n}`;
}

/** The line of `jsonObject(request)` on which each field starts, counted from 1. */
export function firstLines(request) {
  const lines = new Map();
  let line = 2;
  for (const [name, text] of Object.entries(request)) {
    lines.set(name, line);
    line += lineCount(text.trimEnd());
  }
  return lines;
}

export const lineCount = (text) => text.split("\n").length;

export function pathOf(pointer) {
  return pointer.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The line of a valid JSON text that holds `path`, or as much of the path as exists. */
export function lineOf(text, path) {
  const here = []; // An index in a list, a key in an object, or null while a key is due.
  let found = { depth: 0, index: 0 };
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const last = here.length - 1;
    if (token === "}" || token === "]") here.pop();
    else if (token === ",") here[last] = typeof here[last] === "number" ? here[last] + 1 : null;
    else if (token !== ":") {
      if (here[last] === null) here[last] = JSON.parse(token);
      if (here.length > found.depth && here.every((step, depth) => String(step) === path[depth])) {
        found = { depth: here.length, index };
      }
      if (token === "{" || token === "[") here.push(token === "[" ? 0 : null);
    }
  }
  return lineCount(text.slice(0, found.index));
}

/** A table's text, with one row on each line. */
export function pretty(value, depth = 0) {
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const isList = Array.isArray(value);
  const parts = Object.entries(value).map(
    ([key, item]) => (isList ? "" : `${JSON.stringify(key)}: `) + pretty(item, depth + 1),
  );
  const isRow = depth > 0 && Object.values(value).every((item) => item === null || typeof item !== "object");
  const inside = isRow ? parts.join(", ") : `\n ${indent(parts.join(",\n"), 1)}\n`;
  return isList ? `[${inside}]` : `{${inside}}`;
}
