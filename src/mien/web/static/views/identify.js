// Naming the faces in photos that are not kept. The names follow the gallery's changes.

import { address } from "../address.js";
import { post, preview } from "../api.js";
import { button, failure, fill, h, outlet, quiet, sentence } from "../dom.js";
import { dropZone } from "../files.js";
import { follow } from "../live.js";
import { markedPhoto } from "../photo.js";
import { givenCrop } from "../pictures.js";

const [cards, remarks] = [h("div", { id: "identified", class: "stack" }), h("div")];
const page = h("div", { class: "narrow stack" },
  h("div", {}, h("h2", {}, "Who is it?"),
    h("p", { class: "lead" }, "Each face is looked up among the named people. In doubt, it gets no name. The photos are not kept.")),
  dropZone("Photos to identify", add), remarks, cards);

let photos = []; // as /api/preview gave them, each with the `node` that shows it
let [looking, refresh] = [Promise.resolve(), null];

export function open(root, _, signal) {
  fill(root, page);
  refresh = follow(signal, identifyAll, (results) => {
    fill(remarks);
    for (const [photo, faces] of results) draw(photo, faces);
  }, (error, retry) => fill(remarks, failure(error, retry)));
}

async function identifyAll() {
  const asked = photos;
  const embedded = asked.map(({ path, faces }) => ({ path, faces: faces.map(({ box, template }) => ({ box, template })) }));
  const answers = asked.length ? [await post("identify", embedded)].flat() : [];
  return asked.map((photo, index) => [photo, answers[index].faces]);
}

function add(files) {
  cards.prepend(...files.map((file) => {
    const [body, node] = [h("div"), h("div", { class: "found" })];
    const forget = () => {
      card.remove();
      photos = photos.filter((photo) => photo.node !== node);
    };
    const card = h("article", { class: "card stack" },
      h("div", { class: "heading" }, h("h3", {}, h("bdi", {}, file.name)),
        button("×", forget, { class: "plain", "aria-label": `Close ${file.name}` })),
      body);
    looking = looking.then(() => outlet(body)("Looking", async () => {
      photos = [...photos, { ...await preview(file), node }];
      refresh();
      return node;
    }));
    return card;
  }));
}

/** Nothing is written on the photo, where it would cover faces. A face and its row light up together. */
function draw(photo, faces) {
  if (photo.drawn === (photo.drawn = JSON.stringify(faces))) return;
  const rows = faces.map((face, index) => answer(face, photo.faces[index], () => point(index)));
  const picture = markedPhoto(photo, faces.map(({ box, name }, index) =>
    ({ box, kind: name ? "" : "unsure", onclick: () => rows[index].focus() })));
  function point(current) {
    for (const [index, mark] of picture.querySelectorAll(".mark").entries()) {
      for (const part of [mark, rows[index]]) part.classList.toggle("current", index === current);
    }
  }
  fill(photo.node,
    h("div", {}, picture, photo.note && quiet(sentence(photo.note))),
    faces.length ? h("ol", { class: "found-faces" }, rows) : h("p", {}, "No face found."));
}

function answer({ name, score, threshold, reason, candidates }, { crop, problem }, point) {
  const row = (one) => h("tr", {}, h("td", {}, h("bdi", {}, one.name)), h("td", {}, one.score.toFixed(2)));
  return h("li", { tabindex: 0, onpointerenter: point, onfocusin: point },
    givenCrop(crop),
    h("div", {},
      h("strong", {}, name ? h("a", { href: address("person", { name }) }, h("bdi", {}, name)) : "Unknown"),
      reason && h("p", {}, sentence(reason)),
      !problem && candidates.length > 0 && [
        quiet(`Score ${score.toFixed(2)}, needed ${threshold.toFixed(2)}`),
        h("details", {}, h("summary", {}, "Most alike"), h("table", {}, candidates.map(row))),
      ]));
}
