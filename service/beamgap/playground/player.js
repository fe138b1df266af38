// Plays the clip for a speech model.

import { byId } from "./dom.js";
import { state, whenChanged } from "./state.js";

const player = byId("player");
const name = byId("clip-name");

export const showPlayer = () => load(state.clip);

const load = whenChanged((clip) => {
  player.pause();
  player.hidden = true;
  URL.revokeObjectURL(player.src);
  name.textContent = clip?.file.name ?? "At most 30 s, as WAV, FLAC, MP3, Ogg, M4A or WebM.";
  if (clip) player.src = URL.createObjectURL(clip.file);
});

player.addEventListener("loadedmetadata", () => {
  player.hidden = false;
  // A browser's own recordings do not say how long they are.
  if (Number.isFinite(player.duration)) name.append(`, ${player.duration.toFixed(1)} s`);
});
player.addEventListener("error", () => name.append(". This browser cannot play it."));
