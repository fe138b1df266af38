// Saves the whole tree as an SVG file that looks the same anywhere.

import { html, svg } from "./dom.js";
import { drawTree } from "./drawing.js";

// Slide programs and editors know little CSS, so each shape gets the page's styles as attributes.
const STYLES = [
  ...["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "rx"],
  ...["font-family", "font-size", "font-style", "font-weight", "text-anchor"],
];

export function downloadTree(tree, moment) {
  const { width, height } = tree;
  const picture = svg(
    "svg",
    { class: "drawing", viewBox: `0 0 ${width} ${height}`, width, height },
    svg("rect", { class: "paper", width, height }),
    drawTree(tree, tree.columns, moment),
  );
  document.body.append(picture); // Only an element in the page has styles.
  const styles = new Map([picture, ...picture.querySelectorAll(":not(title)")].map((each) => [each, stylesOf(each)]));
  picture.remove();
  for (const [shape, own] of styles) writeStyles(shape, own, styles.get(shape.parentNode));

  const file = new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
  const name = moment.phase === "result" ? "result" : `step-${moment.step}-${moment.phase}`;
  const link = html("a", { href: URL.createObjectURL(file), download: `beam-${name}.svg` });
  link.click();
  URL.revokeObjectURL(link.href);
}

function stylesOf(shape) {
  const computed = getComputedStyle(shape);
  const plain = (value) => value.replace("rgba(0, 0, 0, 0)", "none").replace(/(\d)px/g, "$1");
  return Object.fromEntries(STYLES.map((name) => [name, plain(computed.getPropertyValue(name))]));
}

/** What a shape inherits is left out, to keep the file small. */
function writeStyles(shape, own, inherited = { rx: "auto" }) {
  for (const name of STYLES) {
    if (own[name] !== inherited[name]) shape.setAttribute(name, own[name]);
  }
}
