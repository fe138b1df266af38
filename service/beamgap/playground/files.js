// Takes in what the reader brings: a file that is chosen or dropped, and cells pasted from a spreadsheet.

import { adoptTable, chooseClip } from "./actions.js";
import { byId } from "./dom.js";
import { isCsv } from "./request.js";
import { state, update } from "./state.js";

const AUDIO = /\.(wav|flac|mp3|ogg|opus|m4a|webm)$/i;

function openTable(file) {
  const reader = new FileReader(); // Unlike `file.text()`, it reads Excel's UTF-16 too.
  reader.addEventListener("load", () => {
    if (!/[\0\ufffd]/.test(reader.result)) return adoptTable(reader.result);
    const detail = `${file.name} is not text in UTF-8. Save a spreadsheet as “CSV UTF-8”, or paste its cells.`;
    update({ problem: { title: "Not a table", detail, faults: [] } });
  });
  reader.readAsText(file);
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
