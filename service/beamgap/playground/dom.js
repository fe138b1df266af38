// Builds elements. Strings only ever become text nodes, so a token cannot become markup.

export const byId = (id) => document.getElementById(id);

export function html(tag, attributes, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children. Lists are flattened, and `condition && child` may be left in. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export const classes = (...names) => names.filter(Boolean).join(" ");

/** The server's messages put the names of fields in backticks. */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, children);
  return element;
}
