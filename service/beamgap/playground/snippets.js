// A request as a shell command or as Python. A link may come from a stranger, so no field's text can become code.

import { unicodeEscape } from "./format.js";
import { TOKEN, bodyOf, indent, parse } from "./json.js";

const PYTHON_WORDS = { true: "True", false: "False", null: "None" };

export function asCurl(request, url, needsKey) {
  return [
    `curl ${shellString(`${url}/v1/decode`)}`,
    "-H 'Content-Type: application/json'",
    ...(needsKey ? ['-H "Authorization: Bearer $BEAMGAP_API_KEY"'] : []),
    `--data-binary ${shellString(bodyOf(request))}`,
  ].join(" \\\n  ");
}

export function asPython(request, url, needsKey) {
  const needsJson = Object.values(request).some((text) => parse(text) === undefined);
  const imports = [...(needsJson ? ["import json"] : []), ...(needsKey ? ["import os"] : [])];
  const key = needsKey ? ', api_key=os.environ["BEAMGAP_API_KEY"]' : "";
  return [
    ...(imports.length ? [...imports, ""] : []),
    "from beamgap.client import Client",
    "",
    `with Client(${pythonString(url)}${key}) as client:`,
    "    reply = client.decode(",
    ...Object.entries(request).map(([name, text]) => `        ${name}=${indent(pythonValue(text), 8)},`),
    "    )",
    "print(reply.best.text)",
  ].join("\n");
}

/** JSON and Python read these escapes alike, and a terminal would act on the raw characters. */
function withoutControls(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, unicodeEscape);
}

const shellString = (text) => `'${withoutControls(text).replaceAll("'", "'\\''")}'`;

const pythonString = (text) => withoutControls(JSON.stringify(text));

/** Token by token, so that a table keeps its layout and its numbers their digits. */
function pythonValue(text) {
  if (parse(text) === undefined) return `json.loads(${pythonString(text)})`;
  // Strings are spelt afresh: Python reads neither "\/" nor a pair of surrogates as JSON does.
  const convert = (token) => (token[0] === '"' ? pythonString(JSON.parse(token)) : (PYTHON_WORDS[token] ?? token));
  return text.trim().replace(TOKEN, convert);
}
