// Builds elements. Strings only ever become text nodes, so a token cannot become markup.

export const byId = (id) => document.getElementById(id);

export function html(tag, attributes, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const option = (value, label = value) => html("option", { value }, label);

/** Replaces an element's children. Lists are flattened, and `condition && child` may be left in. */
export function fill(element, ...children) {
  element.replaceChildren();
  // One at a time: a long table has more lines than a call can take arguments.
  for (const child of children.flat(Infinity)) if (child) element.append(child);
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
