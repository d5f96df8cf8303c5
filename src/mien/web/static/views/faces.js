// The faces that are in no group: those that cannot be judged, and those that the user has hidden.

import { Album } from "../album.js";
import { post } from "../api.js";
import { moveFaces } from "../corrections.js";
import { count, failure, fill, h } from "../dom.js";
import { correct, follow } from "../live.js";

const SHELVES = {
  loose: ["Faces that mien cannot judge", "They are too small, blurred, dark or turned. You can name them."],
  hidden: ["Hidden faces", "They are in no group and no search."],
};

export function open(root, query, signal) {
  const shelf = query.get("shelf") === "hidden" ? "hidden" : "loose";
  const [[title, lead], hidden] = [SHELVES[shelf], shelf !== "hidden"];
  const [summary, remarks] = [h("p", { class: "lead", id: "summary" }), h("div")];
  const facesOf = (hits) => hits.map((hit) => hit.face);
  const album = new Album({
    asFaces: true, title: "photos",
    actions: [
      { label: "Name", key: "N", run: (hits) => moveFaces(facesOf(hits), null, () => album.without(hits)) },
      {
        label: hidden ? "Hide" : "Show again", key: "H",
        run: (hits) => correct("faces/hide", { faces: facesOf(hits), hidden }, () => album.without(hits)),
      },
    ],
  }, signal);
  fill(root, h("h2", {}, title), summary, remarks, album.node);
  follow(signal, () => post("find", { shelf }), (hits) => {
    fill(summary, `${count(hits.length, "face")}. ${lead}`);
    fill(remarks);
    album.set(hits);
  }, (error, retry) => fill(remarks, failure(error, retry)));
  return album.forViewer();
}
