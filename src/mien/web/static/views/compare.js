// Two photos, their landmarks, the verdict and why.

import { post, preview, server, upload } from "../api.js";
import { fill, h, notice, outlet, quiet, sentence } from "../dom.js";
import { dropZone } from "../files.js";
import { around, faceChooser, markedPhoto } from "../photo.js";

const HEADLINES = { same: "Same person", different: "Different people", unsure: "Unsure" };
const [verdict, why] = [h("div", { id: "verdict", role: "status" }), h("div", { id: "why" })];
const [showVerdict, showWhy] = [outlet(verdict), outlet(why)];

const sides = ["First", "Second"].map((word, index) => {
  const [frame, caption] = [h("span", { class: "frame" }), h("div", { class: "caption", role: "status" })];
  const zone = dropZone(`${word} photo`, (files) => {
    if (files.length === 1) take(sides[index], files[0]);
    else sides.forEach((side, number) => take(side, files[number]));
  });
  zone.append(frame);
  return { node: h("div", { id: `side-${"ab"[index]}` }, zone, caption), frame, show: outlet(caption) };
});

const page = h("div", { class: "narrow" },
  h("h2", {}, "Is it the same person?"),
  h("p", { class: "lead" }, "Give two photos. Neither is kept."),
  h("div", { class: "two pair" }, sides.map((side) => side.node)), verdict, why);

export function open(root) {
  fill(root, page);
}

function take(side, file) {
  Object.assign(side, { file, face: null });
  fill(side.frame);
  judge();
  side.show("Looking for faces", async (isLatest) => {
    const photo = await preview(file);
    if (!isLatest()) return null;
    fill(side.frame, markedPhoto(photo, []));
    if (!photo.faces.length) return notice("bad", `${file.name}: no face found`);
    const choose = (index) => {
      Object.assign(side, { index, face: photo.faces[index] });
      const marks = photo.faces.map((face) => (face === side.face ? face : { box: face.box, kind: "other" }));
      fill(side.frame, markedPhoto(photo, marks, around(side.face.box, photo.extent)));
      judge();
    };
    choose(0);
    return [h("bdi", {}, file.name), photo.note && quiet(sentence(photo.note)),
      photo.faces.length > 1 && [quiet("Which face?"), faceChooser(photo, 0, choose)]];
  });
}

function judge() {
  showWhy();
  if (!sides.every((side) => side.face)) return showVerdict();
  const [a, b] = sides;
  return showVerdict("Comparing", async (isLatest) => {
    const match = await post("verify", { a: a.face.template, b: b.face.template });
    if (isLatest() && !match.problems) showWhy("Working out why", () => explanation(match));
    return h("div", { class: `card verdict ${match.verdict}` },
      h("h3", {}, HEADLINES[match.verdict]),
      [match.reason, match.advice].filter(Boolean).map((text) => h("p", {}, sentence(text))),
      !match.problems && figures(match));
  });
}

function figures({ score, threshold, probability, stranger_rate: rate }) {
  const figure = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return [
    h("dl", {},
      figure("Score", score.toFixed(3)),
      figure("Needed for “same”", threshold.toFixed(3)),
      probability !== null && figure("Chance that it is one person", percent(probability)),
      rate !== null && figure("Strangers who score this high", share(rate))),
    quiet(probability === null
      ? "This model's error rates were not measured, so no chance is given."
      : "The chance holds if, before looking, one person and two were equally likely."),
  ];
}

function percent(probability) {
  if (probability > 0.999) return "over 99.9%";
  return probability < 0.001 ? "under 0.1%" : `${(100 * probability).toFixed(1)}%`;
}

function share(rate) {
  if (rate >= 0.5) return "half or more";
  const pairs = Number((1 / rate).toPrecision(2)).toLocaleString("en");
  return `${rate <= 1.01 * server.lowest_rate ? "at most" : "about"} 1 pair in ${pairs}`;
}

async function explanation({ score, threshold }) {
  const [a, b] = sides;
  const { images, different_below: lowest } = await upload("evidence", [a.file, b.file], { face_a: a.index, face_b: b.index });
  return h("div", { class: "card stack" },
    h("h3", {}, "Why"),
    h("div", { class: "two" }, images.map((src, index) =>
      h("img", { src, alt: `The ${index ? "second" : "first"} face, with the regions for and against a match` }))),
    quiet("Blue regions speak for one person, and red ones against."),
    scale(score, lowest, threshold));
}

/** The three verdicts side by side, with this pair's place among them. */
function scale(score, lowest, threshold) {
  const reach = Math.max(0.15, 1.1 * (lowest - score), 1.1 * (score - threshold));
  const bands = [["different", lowest - reach, lowest], ["unsure", lowest, threshold], ["same", threshold, threshold + reach]];
  return h("div", { class: "scale" }, bands.filter(([, from, to]) => to > from).map(([name, from, to]) => {
    const needle = from <= score && score < to && h("span", { class: "needle" }, score.toFixed(2));
    if (needle) needle.style.left = `${100 * (score - from) / (to - from)}%`;
    return h("div", { class: name }, name, needle);
  }));
}
