// One photo above the current view, with its faces and what can be said of each.

import { address, amended, beneathViewer, here } from "./address.js";
import { get } from "./api.js";
import { moveFaces } from "./corrections.js";
import { button, byId, clock, failure, fill, h, isTyping, notice, quiet, sentence } from "./dom.js";
import { exportPhotos } from "./exporting.js";
import { correct, follow } from "./live.js";
import { choosePerson, isLabel } from "./names.js";
import { crop } from "./pictures.js";
import { player } from "./player.js";
import { Stage } from "./stage.js";

const SIDES = [1600, 8192]; // pixels that are fetched at first, and on zooming
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const stage = new Stage();
const [title, remarks, faces] = [h("div", { class: "title" }), h("div"), h("ul", { class: "found-faces" })];
const drawButton = button("Add a face", () => setDrawing(!stage.onDrawn), { title: "Key: A" });
const playButton = button("Play", () => player.play(photo.photo, startOf(moment())).catch((error) => fill(remarks, failure(error))));
const hint = notice("unsure", "Drag a box around the face. Or move this one with the arrow keys, size it with + and −, and press Enter.");
const node = h("div", { class: "viewer", role: "dialog", "aria-label": "Photo", tabindex: -1 },
  h("div", { class: "actions top" },
    button("Close", close), title,
    button("‹", () => step(-1), { "aria-label": "Previous photo" }),
    button("›", () => step(1), { "aria-label": "Next photo" }),
    button("−", () => stage.zoomBy(1 / 1.5), { "aria-label": "Zoom out" }),
    button("+", () => stage.zoomBy(1.5), { "aria-label": "Zoom in" })),
  stage.node, player.node,
  h("aside", {}, remarks, hint, faces,
    h("div", { class: "actions" }, drawButton, playButton, button("Download", () => exportPhotos([photo.photo], "photo")))));

let [photo, fetched, draft, showing, view] = [null, 0, null, null, null];

/** Open the photo of this id, or close the viewer for null. `beneath` is the current view. */
export function showPhoto(id, beneath) {
  const last = photo?.photo;
  showing?.abort();
  [photo, view] = [null, beneath];
  for (const part of document.querySelectorAll("body > :is(header, main, footer), #selection")) part.inert = Boolean(id);
  document.body.classList.toggle("viewing", Boolean(id));
  setDrawing(false);
  player.stop();
  stage.reset(1, 1);
  stage.setMarks([]);
  if (!id) {
    node.remove();
    if (last) view?.reveal(last);
    return;
  }
  for (const part of [title, remarks, faces]) fill(part);
  if (!node.isConnected) byId("dock").before(node);
  if (!node.contains(document.activeElement)) node.focus();
  showing = new AbortController();
  follow(showing.signal, () => get(`photos/${Number(id)}`), show, (error, retry) => fill(remarks, failure(error, retry)));
}

function close() {
  if (history.state?.isAbove) history.back();
  else location.replace(beneathViewer());
}

/** Open a photo, or a video at a `time`, so that closing it goes back in the browser's history. */
export function openPhoto({ photo: id, time }, isInstead = false) {
  const state = isInstead ? history.state : { isAbove: true };
  history[isInstead ? "replaceState" : "pushState"](state, "", amended({ photo: id, time: time?.toString() }));
  dispatchEvent(new Event("hashchange"));
}

function step(by) {
  const next = view?.beside(Number(here().query.get("photo")), by);
  if (next) openPhoto(next, true);
}

const isTrack = (face) => Number.isFinite(face.time);

/** The second of a video that is shown, and the one from which to play it. */
const moment = () => Number(here().query.get("time") ?? photo.faces[0]?.time ?? 0);
const startOf = (time) => photo.faces.find((face) => face.time === time)?.start ?? time;

function show(now) {
  const before = photo;
  photo = now;
  if (JSON.stringify(before) === JSON.stringify(now)) return;
  if (!before || before.path !== now.path) {
    stage.reset(now.width ?? 1, now.height ?? 1);
    fetched = 0;
    fill(remarks, now.missing && notice("unsure", sentence(now.missing)));
    sharpen();
  }
  const date = now.taken && new Date(now.taken).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  fill(title, h("bdi", { title: now.path }, now.path?.split(/[/\\]/).pop()), date && quiet(date));
  drawButton.disabled = !now.path;
  [drawButton.hidden, playButton.hidden] = [now.video, !now.video];
  const hadFocus = faces.contains(document.activeElement);
  fill(faces, now.faces.map(row), !now.faces.length && quiet("No face was found."));
  if (hadFocus) node.focus();
  point(null);
}

async function sharpen() {
  const { photo: id, path, width, height } = photo ?? {};
  const side = SIDES[stage.zoom > 1.4 && Math.max(width, height) > SIDES[0] ? 1 : 0];
  if (!path || side <= fetched) return;
  fetched = side;
  try {
    const blob = await get(`photos/${id}/image`, { side, time: moment() });
    if (photo?.photo === id && fetched === side) stage.setImage(blob);
  } catch (error) {
    if (photo?.photo !== id) return;
    fetched = 0;
    fill(remarks, failure(error, () => fill(remarks) && sharpen()));
  }
}
stage.onZoom = sharpen;

/** Mark the faces, and one of them as the current one. */
function point(current) {
  stage.setMarks(photo.faces.map((face, index) => ({
    box: (!isTrack(face) || face.time === moment()) && face.box,
    label: face.group && !isLabel(face.group) && face.group.slice(0, 30),
    kind: face === current ? "current" : "other",
    onPick: () => faces.children[index].querySelector("button").focus(),
  })).filter((mark) => mark.box));
}

function row(face) {
  const { id, group, confirmed, problem, start, end, time } = face;
  const isNamed = group && !isLabel(group);
  const shownAs = (changes) => show({ ...photo, faces: photo.faces.map((one) => (one.id === id ? { ...one, ...changes } : one)) });
  const pointAtIt = () => photo && point(photo.faces.find((one) => one.id === id));
  return h("li", { onpointerenter: pointAtIt, onfocusin: pointAtIt },
    crop(id),
    h("div", { class: "stack tight" },
      group ? h("a", { href: address("person", { name: group }) }, h("bdi", {}, group)) : h("span", {}, "Unknown"),
      isTrack(face) && button(`${clock(start)} to ${clock(end)}`, () => openPhoto({ photo: photo.photo, time }, true),
        { class: "plain time", title: "Show this moment", "aria-current": time === moment() && "true" }),
      isNamed && !confirmed && quiet("mien's guess"),
      !group && problem && quiet(sentence(`this face is ${problem}, so mien cannot tell`)),
      h("div", { class: "actions small" },
        button(isNamed ? "Change" : "Name", () => moveFaces([id], group, (name) => shownAs({ group: name, confirmed: true }))),
        isNamed && !confirmed
          && button("Confirm", () => correct("faces/assign", { name: group, faces: [id] }, () => shownAs({ confirmed: true }))),
        isNamed && button("Not them", () => correct("faces/reject", { name: group, faces: [id] }, () => shownAs({ group: null }))),
        button("Hide", () => correct("faces/hide", { faces: [id] },
          () => show({ ...photo, faces: photo.faces.filter((one) => one.id !== id) }))))));
}

function setDrawing(isOn) {
  stage.onDrawn = isOn && photo?.path && !photo.video ? nameDrawn : null;
  stage.setDraft((draft = stage.onDrawn && stage.middle()));
  hint.hidden = !stage.onDrawn;
  drawButton.ariaPressed = String(Boolean(stage.onDrawn));
  node.classList.toggle("drawing", Boolean(stage.onDrawn));
  if (stage.onDrawn) node.focus();
}

async function nameDrawn(box) {
  const id = photo.photo;
  const chosen = await choosePerson("Who is this?", { fresh: (name) => `A new person, “${name}”` });
  setDrawing(false);
  if (chosen) correct("faces/mark", { photo: id, box, name: chosen.name });
}

function nudge(key) {
  const [x, y, width] = draft;
  const [[across, down], growth] = [ARROWS[key] ?? [0, 0], { "+": 0.1, "=": 0.1, "-": -0.1 }[key] ?? 0];
  const side = width * (1 + growth);
  stage.setDraft((draft = [x + width * (across / 8 - growth / 2), y + width * (down / 8 - growth / 2), side, side]));
}

addEventListener("keydown", (event) => {
  const { key, ctrlKey, metaKey, altKey } = event;
  if (!node.isConnected || isTyping(event) || (event.target === player.node && key !== "Escape") || ctrlKey || metaKey || altKey) return;
  const zoom = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[key];
  if (key === "Escape") (draft ? () => setDrawing(false) : close)();
  else if (draft && key === "Enter" && event.target === node) nameDrawn(draft);
  else if (draft && (ARROWS[key] || zoom)) nudge(key);
  else if (zoom) stage.zoomBy(zoom);
  else if (ARROWS[key] && stage.zoom > 1) stage.pan(...ARROWS[key].map((way) => 80 * way));
  else if (ARROWS[key]?.[0]) step(ARROWS[key][0]);
  else if (key === "a") setDrawing(!draft);
  else return;
  event.preventDefault();
});
