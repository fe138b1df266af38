// Finds the field of the form, and the line in it, that each of a problem's errors is about.

import { firstLines, lineCount, lineOf, parse, pathOf } from "./json.js";
import { fieldAt, usedValues } from "./request.js";

/** Each error as {name, line, detail}. `request` is null where the problem came before one was sent. */
export function locateFaults({ code, detail, syntax, errors }, request) {
  if (code === "unknown_model") return [{ name: "model", detail }];
  if (!request) return [];
  if (syntax) return [locateSyntax(syntax, request)];
  const values = usedValues();
  return errors.map(({ pointer, detail }) => {
    const path = pathOf(pointer);
    const name = fieldAt(path, values);
    // A pointer cannot reach into cells, so the server's words give their line.
    if (pointer === "/table/csv") return { name, detail, line: Number(detail.match(/^Line (\d+)/)?.[1]) };
    // Only JSON that went out as it was typed has the same lines here as in the request.
    const hasLines = path.length > 1 && name in request && request[name] === values[name];
    return hasLines ? atLine(name, lineOf(request[name], path.slice(1)), detail) : { name, detail };
  });
}

/**
 * The server counts the lines of the whole body, and notices an unclosed brace only in some later field.
 * So the fault is in the first field that is no JSON by itself, unless the server stopped before that one.
 */
function locateSyntax({ line, detail }, request) {
  const begun = [...firstLines(request)].filter(([, first]) => first <= line);
  const [name, first] = begun.find(([name]) => parse(request[name]) === undefined) ?? begun.at(-1);
  return atLine(name, Math.min(line - first + 1, lineCount(request[name].trimEnd())), detail);
}

const atLine = (name, line, detail) => ({ name, line, detail: `Line ${line}: ${detail}` });
