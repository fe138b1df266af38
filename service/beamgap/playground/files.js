// Takes in what the reader brings: a file that is chosen or dropped, and cells pasted from a spreadsheet.

import { adoptTable, chooseClip } from "./actions.js";
import { byId } from "./dom.js";
import { isCsv } from "./request.js";
import { state, update } from "./state.js";

const AUDIO = /\.(wav|flac|mp3|ogg|opus|m4a|webm)$/i;

async function openTable(file) {
  const text = textOf(new Uint8Array(await file.arrayBuffer()));
  if (!text.includes("\0")) return adoptTable(text);
  const detail = `${file.name} is not text. Save a spreadsheet as CSV, or paste its cells.`;
  update({ problem: { title: "Not a table", detail, faults: [] } });
}

/** Excel saves text as UTF-16, UTF-8 or Windows-1252. */
function textOf(bytes) {
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  try {
    return new TextDecoder(isUtf16 ? "utf-16" : "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

function onChoice(input, take) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // Or else the same file, once changed, could not be chosen again.
    if (file) take(file);
  });
}

onChoice(byId("table-file"), openTable);
onChoice(byId("audio"), chooseClip);

// The whole window takes a file, because a browser leaves the page for one that lands anywhere else.
const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");

addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());

addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  const [file] = event.dataTransfer.files;
  const isClip = AUDIO.test(file.name) && state.served.some(({ kind }) => kind === "speech");
  (isClip ? chooseClip : openTable)(file);
});

// Cells make no sense in the middle of JSON, or outside any field, so there they are a new table.
addEventListener("paste", (event) => {
  const pasted = event.clipboardData.getData("text/plain");
  const areCells = /\S\t/.test(pasted) && pasted.trim().includes("\n") && !/[{}]/.test(pasted);
  const field = event.target.closest("input, textarea");
  if (!areCells || (field && (field.name !== "table" || isCsv(field.value)))) return;
  event.preventDefault();
  adoptTable(pasted);
});
