// Usage: npm start -- URL

import { Beamgap, ProblemError } from "./beamgap.ts";

const client = new Beamgap(process.argv[2] ?? "http://127.0.0.1:8000", process.env.BEAMGAP_API_KEY);

const { best, optimum } = await client.decode({ model: "greedy-trap", beam_width: 1 });
console.log(`beam ${best.text} ${best.fraction}, optimum ${optimum?.sequence?.text} ${optimum?.sequence?.fraction}`);

for await (const { event, data } of client.stream({ model: "cat-sat", beam_width: 2 })) {
  // Testing `event` narrows the type of `data`.
  if (event === "frontier") {
    const survivors = data.candidates.filter((candidate) => candidate.status !== "pruned");
    console.log(`step ${data.step}: ${survivors.map((candidate) => candidate.preview).join(" | ")}`);
  } else if (event === "result") {
    console.log(`result: ${data.best.text}`);
  }
}

try {
  await client.decode({ table: { prefixes: { "": { yes: "0,45" } } } });
} catch (error) {
  if (!(error instanceof ProblemError)) throw error;
  console.log(`${error.problem.code} at ${error.problem.errors[0]?.pointer}`);
}
