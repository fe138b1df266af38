// Plays the clip for a speech model. It uses Web Audio, since the page's security policy lets an <audio> element
// load only what the server holds.

import { byId } from "./dom.js";
import { state, whenChanged } from "./state.js";

const button = byId("listen");
const bar = byId("listened");

let context = null;
let sound = null;
let playing = null;

export const showPlayer = () => load(state.clip);

const load = whenChanged(async (clip) => {
  playing?.stop();
  byId("player").hidden = true;
  byId("clip-name").textContent = clip?.file.name ?? "At most 30 s, as WAV, FLAC, MP3, Ogg, M4A or WebM.";
  if (!clip) return;
  context ??= new AudioContext();
  const decoded = await context.decodeAudioData(await clip.file.arrayBuffer()).catch(() => null);
  if (clip !== state.clip) return;
  sound = decoded;
  byId("clip-name").append(sound ? `, ${sound.duration.toFixed(1)} s` : ". This browser cannot play it.");
  byId("player").hidden = !sound;
});

function play() {
  playing = new AudioBufferSourceNode(context, { buffer: sound });
  playing.connect(context.destination);
  const began = context.currentTime;
  const ticker = setInterval(() => (bar.value = (context.currentTime - began) / sound.duration), 50);
  playing.addEventListener("ended", () => {
    clearInterval(ticker);
    playing = null;
    bar.value = 0;
    button.textContent = "Listen";
  });
  button.textContent = "Stop listening";
  playing.start(); // This also wakes a context that was made before the reader's first click.
}

button.addEventListener("click", () => (playing ? playing.stop() : play()));
