// A beamgap client for browsers and Node. Every type comes from openapi.json.

import type { components } from "./openapi.js";

type Schemas = components["schemas"];
export type DecodeRequest = Schemas["DecodeRequest"];
export type DecodeReply = Schemas["DecodeReply"];
export type StreamEvent = Exclude<Schemas["Event"], { event: "error" }>;

export class ProblemError extends Error {
  readonly problem: Schemas["Problem"];

  constructor(problem: Schemas["Problem"]) {
    super(`${problem.code}: ${problem.detail}`);
    this.problem = problem;
  }
}

export class Beamgap {
  readonly #url: string;
  readonly #apiKey?: string;

  constructor(url: string, apiKey?: string) {
    this.#url = url;
    this.#apiKey = apiKey;
  }

  async decode(request: DecodeRequest, signal?: AbortSignal): Promise<DecodeReply> {
    return (await this.#post("/v1/decode", request, signal)).json();
  }

  /** Leaving the loop early cancels the search. (`EventSource` cannot POST, so this reads the body itself.) */
  async *stream(request: DecodeRequest, signal?: AbortSignal): AsyncGenerator<StreamEvent> {
    for await (const block of blocks(await this.#post("/v1/decode/stream", request, signal))) {
      const [, name, data] = /^event: (.*)\ndata: (.*)$/.exec(block) ?? [];
      if (data === undefined) continue; // A comment, which keeps the connection open.
      const event = { event: name, data: JSON.parse(data) } as Schemas["Event"];
      if (event.event === "error") throw new ProblemError(event.data);
      yield event;
      if (event.event === "result") return;
    }
    throw new Error("The stream ended before its result.");
  }

  async #post(path: string, request: DecodeRequest, signal?: AbortSignal): Promise<Response> {
    const headers = new Headers({ "Content-Type": "application/json" });
    if (this.#apiKey) headers.set("Authorization", `Bearer ${this.#apiKey}`);
    const response = await fetch(this.#url + path, { method: "POST", headers, body: JSON.stringify(request), signal });
    if (response.ok) return response;
    if (response.headers.get("Content-Type") === "application/problem+json") {
      throw new ProblemError(await response.json());
    }
    throw new Error(`${response.url} answered ${response.status}.`);
  }
}

/** The text between blank lines. The network may cut the body anywhere, even inside a character. */
async function* blocks(response: Response): AsyncGenerator<string> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  try {
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const parts = (rest + chunk.value).split("\n\n");
      rest = parts.pop() ?? "";
      yield* parts;
    }
  } finally {
    await reader.cancel();
  }
}
