// A request as a shell command or as Python. A link may come from a stranger, so no field's text can become code.

import { unicodeEscape } from "./format.js";
import { TOKEN, indent, jsonObject, parse } from "./json.js";

const PYTHON_WORDS = { true: "True", false: "False", null: "None" };
const LONGEST_ARGUMENT = 30_000; // Characters, which at four bytes each stay within Linux's 128 KiB.

export function asCurl({ request, audioFile, url, needsKey }) {
  const body = audioFile ? bodyWithAudio(request, audioFile) : shellString(jsonObject(request));
  // `printf` is part of the shell, so it takes what is too long for a program's argument.
  const isPiped = audioFile || body.length > LONGEST_ARGUMENT;
  return [
    `${isPiped ? `printf %s ${body} | ` : ""}curl ${shellString(`${url}/v1/decode`)}`,
    "-H 'Content-Type: application/json'",
    ...(needsKey ? ['-H "Authorization: Bearer $BEAMGAP_API_KEY"'] : []),
    `--data-binary ${isPiped ? "@-" : body}`,
  ].join(" \\\n  ");
}

/** One word for the shell: the JSON up to the audio's opening quote, the file in base64, and the rest. */
function bodyWithAudio(request, file) {
  const rest = '"\n}';
  const start = jsonObject({ ...request, audio: '""' }).slice(0, -rest.length);
  return `${shellString(start)}"$(base64 < ${shellString(file)} | tr -d '\\n')"${shellString(rest)}`;
}

export function asPython({ request: fields, audioFile, url, needsKey }) {
  const request = { ...fields, ...(audioFile && { audio: JSON.stringify(audioFile) }) };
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
