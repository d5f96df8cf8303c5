// Playing a gallery's video in the viewer's place.

import { get } from "./api.js";
import { h } from "./dom.js";

const node = h("video", { class: "player", controls: true, playsinline: true, hidden: true });
let turn = 0; // a download that is overtaken is not played

async function play(photo, time) {
  const [route, mine] = [`photos/${photo}/file`, ++turn];
  // A player's own request would carry no token, so then the whole file is fetched first.
  const source = sessionStorage.getItem("token") ? URL.createObjectURL(await get(route)) : `/api/${route}`;
  if (mine !== turn) return URL.revokeObjectURL(source);
  Object.assign(node, { src: source, currentTime: time, hidden: false });
  const isPlaying = await node.play().then(() => node.videoWidth > 0, (error) => error.name === "AbortError");
  if (isPlaying) return;
  stop();
  throw new Error("This browser cannot play the video. Download it to watch it.");
}

function stop() {
  turn++;
  URL.revokeObjectURL(node.src);
  node.removeAttribute("src");
  node.load();
  node.hidden = true;
}

export const player = { node, play, stop };
