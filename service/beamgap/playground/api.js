// The public API, and the only file that touches the network. URLs are relative, to work under a proxy's path.

import { jsonObject } from "./json.js";
import { askForKey, authorization } from "./key.js";

/** A problem document from the server, or one of the same shape where no reply came. */
export class Problem extends Error {
  constructor(fields) {
    super(fields.detail);
    Object.assign(this, { errors: [] }, fields);
  }
}

export const listModels = async (signal) => (await json("v1/models", signal)).data;

export const getModel = (id, signal) => json(`v1/models/${id.split("/").map(encodeURIComponent).join("/")}`, signal);

export const sweep = (request, signal) => json("v1/sweep", signal, request);

/** Resolves, once the server has accepted the request, to its events as {name, data}. The last is "result". */
export const stream = async (request, signal) => events(await send("v1/decode/stream", signal, request), signal);

async function* events(response, signal) {
  let name;
  for await (const line of lines(response, signal)) {
    if (line.startsWith("event: ")) name = line.slice("event: ".length);
    if (!line.startsWith("data: ")) continue; // A heartbeat, or the gap between two events.
    const data = JSON.parse(line.slice("data: ".length));
    if (name === "error") throw new Problem(data);
    yield { name, data };
    if (name === "result") return;
  }
  throw unreachable();
}

async function json(path, signal, request) {
  return overNetwork((await send(path, signal, request)).json(), signal);
}

async function send(path, signal, request) {
  const post = request && { method: "POST", body: jsonObject(request) };
  const headers = { ...authorization(), ...(request && { "Content-Type": "application/json" }) };
  const response = await overNetwork(fetch(path, { ...post, headers, signal }), signal);
  if (response.ok) return response;
  if (response.status === 401 && (await askForKey())) return send(path, signal, request);
  if (response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
    throw new Problem(await overNetwork(response.json(), signal));
  }
  throw new Problem({ title: `HTTP ${response.status}`, detail: "Something in front of the server answered for it." });
}

async function* lines(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await overNetwork(reader.read(), signal);
    if (done) return;
    const parts = value.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop();
    yield* parts;
  }
}

/** Never resolves once `signal` is aborted, so an old run cannot draw over a newer one. */
async function overNetwork(promise, signal) {
  try {
    return await promise;
  } catch {
    throw unreachable();
  } finally {
    signal.throwIfAborted();
  }
}

function unreachable() {
  const detail = "The connection failed. Check that the server is up, then press Run.";
  return new Problem({ title: "No reply", code: "connection", detail });
}
