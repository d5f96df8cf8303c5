// An uploaded photo as the server decoded it, with its faces marked, and the choice of one of them.

import { server } from "./api.js";
import { h, svg } from "./dom.js";
import { givenCrop } from "./pictures.js";

let choosers = 0;

/** `marks` has for each face its `box`, and perhaps `landmarks`, a `kind` and an `onclick`. */
export function markedPhoto({ image, extent, path }, marks, view = extent) {
  const [x, y, width, height] = extent;
  return svg("svg", { class: "photo", viewBox: view.join(" "), role: "img", "aria-label": path },
    svg("image", { href: image, x, y, width, height, preserveAspectRatio: "none" }),
    marks.map(marked));
}

/** The part of `extent` around a box: a square, if the photo has room for one. */
export function around([x, y, width, height], extent) {
  const [[left, across], [top, down]] = [x + width / 2, y + height / 2].map((centre, axis) => {
    const [start, length] = [extent[axis], extent[axis + 2]];
    const side = Math.min(2.2 * Math.max(width, height), length);
    return [Math.min(Math.max(centre - side / 2, start), start + length - side), side];
  });
  return [left, top, across, down];
}

export function marked({ box: [x, y, width, height], landmarks, kind = "", onclick }) {
  return svg("g", { class: `mark ${kind}`, ...(onclick && { onclick }) },
    svg("rect", { x, y, width, height, rx: width / 30 }),
    landmarks && server.outlines.map((line) =>
      svg("polyline", { points: line.map((point) => landmarks[point]).join(" ") })),
    landmarks?.map(([cx, cy]) => svg("circle", { class: "point", cx, cy, r: width / 95 })));
}

/** A row of a photo's faces. `onChoice` gets the index of the one that is picked. */
export function faceChooser({ faces, path }, chosen, onChoice) {
  const name = `face-${choosers++}`;
  return h("div", { class: "chooser", role: "radiogroup", "aria-label": `Faces in ${path}` },
    faces.map((face, index) => h("label", {},
      h("input", {
        type: "radio", class: "unseen", name, checked: index === chosen, "aria-label": `Face ${index + 1}`, onchange: () => onChoice(index),
      }),
      givenCrop(face.crop))));
}
