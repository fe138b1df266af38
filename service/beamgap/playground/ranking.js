// One step's candidates in rank order, with the cut line across them.

import { byId, classes, fill, html } from "./dom.js";
import { amount, count, integer, visible } from "./format.js";

const frame = byId("ranking");

export function showRanking({ step, count: total, hasLevels, nodes }, { isUndecided, width, unit }) {
  const ranked = nodes.filter((node) => node.rank).sort((a, b) => a.rank - b.rank);
  const lastSurvivor = ranked.findLast((node) => node.status !== "pruned");
  const figure = unit === "log" ? "ln p" : "p";
  const headings = ["#", "candidate", "token", figure, hasLevels && "progress", "status"].filter(Boolean);
  const across = (name, words) =>
    html("tr", { class: name }, html("td", { colspan: headings.length }, html("span", {}, words)));
  const more = isUndecided ? "more" : "more, pruned";
  const unlisted = (number) => number > 0 && across("unlisted", `${integer(number)} ${more}`);
  // Each level of progress has a cut of its own, so there no one line parts the kept from the pruned.
  const cut = !isUndecided && !hasLevels && across("cut-line", `cut at width ${width}`);
  const rows = ranked.map((node, index) => [
    unlisted(node.rank - (ranked[index - 1]?.rank ?? 0) - 1),
    row(node, { isUndecided, hasLevels, unit }),
    node === lastSurvivor && cut,
  ]);
  fill(
    frame,
    html(
      "table",
      {},
      html("caption", {}, html("b", {}, `Frontier at step ${step}`), " ", html("span", {}, count(total, "candidate"))),
      html("thead", {}, html("tr", {}, headings.map((name) => html("th", { scope: "col" }, name)))),
      html("tbody", {}, !lastSurvivor && cut, rows, unlisted(total - ranked.at(-1).rank)),
    ),
  );
  // A wide beam's list is longer than its window, and the cut is the part to see.
  frame.scrollTop = cut.offsetTop > frame.clientHeight * 0.8 ? cut.offsetTop - frame.clientHeight * 0.6 : 0;
}

function row(node, { isUndecided, hasLevels, unit }) {
  const own = amount({ logprob: node.token_logprob, fraction: node.token_fraction }, unit);
  const { preview } = node.parent;
  const prefix = preview && html("span", { class: "prefix" }, html("bdi", {}, visible(preview)));
  const token = html("bdi", { class: "token" }, node.label);
  const isCut = node.isCut && !isUndecided;
  return html(
    "tr",
    { class: classes(isUndecided ? "candidate" : node.status, isCut && "optimum") },
    html("td", {}, integer(node.rank)),
    html("td", { title: visible(node.preview ?? node.token) }, html("div", {}, prefix, token)),
    html("td", {}, unit === "log" ? own : `×${own}`),
    html("td", {}, amount(node, unit)),
    hasLevels && html("td", { class: "level" }, String(node.progress ?? "")),
    html("td", {}, isCut && "✂ ", !isUndecided && node.status),
  );
}
