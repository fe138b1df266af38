// All that the page knows. Actions replace parts of it with `update`, and the views draw it and keep no copy.
// No part is changed in place, so a view can tell by identity that it has nothing to redraw.

export const state = {
  served: [], // The entries of GET /v1/models.
  key: "", // The source that is picked. See sources.js.
  drafts: new Map(), // What the reader has typed for each source, by key. The latest visited comes last.
  clip: null, // The audio for a speech model: {file, dataUrl}.
  request: null, // The latest request that was run. See request.js.
  outcome: null, // What came of the latest request that the server accepted. See outcome.js.
  sweep: null, // {request, reply}, or {request, detail} where it failed.
  activity: null, // What the page is waiting for: {text, share}.
  problem: null, // {title, detail, faults}
};

const views = [];

export const watch = (...more) => views.push(...more);

export function update(changes) {
  Object.assign(state, changes);
  for (const view of views) view();
}

/** Wraps `draw`, so that a call with the same arguments as the last one does nothing. */
export function whenChanged(draw) {
  let last = null;
  return (...parts) => {
    if (last?.every((part, index) => part === parts[index])) return;
    last = parts;
    draw(...parts);
  };
}
