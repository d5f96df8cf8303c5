// Two photos, their landmarks, the verdict and why.

import { image, server, upload } from "./api.js";
import { byId, count, dropZone, fill, h, notice, outlet, sentence } from "./dom.js";
import { around, markedPhoto } from "./photo.js";

const HEADLINES = { same: "Same person", different: "Different people", unsure: "Unsure" };
const showVerdict = outlet(byId("verdict"));
const showWhy = outlet(byId("why"));

const sides = ["a", "b"].map((letter, index) => {
  const [frame, caption] = [h("span", { class: "frame" }), h("div", { class: "caption" })];
  const zone = dropZone(`${index ? "Second" : "First"} photo`, (files) => {
    if (files.length === 1) choose(sides[index], files[0]);
    else sides.forEach((side, number) => choose(side, files[number]));
  });
  zone.append(frame);
  caption.setAttribute("role", "status");
  fill(byId(`side-${letter}`), zone, caption);
  return { frame, show: outlet(caption), file: null };
});

function choose(side, file) {
  side.file = null;
  fill(side.frame);
  showVerdict();
  showWhy();
  side.show("Looking for faces", async (isLatest) => {
    const photo = await upload("preview", [file]).catch((error) => {
      throw new Error(`${file.name}: ${error.message}`);
    });
    if (!isLatest()) return null;
    const [main, ...others] = photo.faces;
    const marks = photo.faces.map((face) =>
      face === main ? { ...face, kind: face.problem ? "unsure" : "" } : { box: face.box, kind: "other" });
    fill(side.frame, markedPhoto(photo, marks, main && around(main.box, photo.extent)));
    if (!main) return notice("bad", `${file.name}: no face found`);
    side.file = file;
    if (sides.every((one) => one.file)) judge(sides.map((one) => one.file));
    const remarks = [
      main.problem ?? `quality ${main.quality.toFixed(2)}`,
      others.length && `the main one of ${count(photo.faces.length, "face")}`,
    ];
    return [h("bdi", {}, file.name), h("span", {}, remarks.filter(Boolean).join(" · "))];
  });
}

function judge(files) {
  showVerdict("Comparing", async (isLatest) => {
    const match = await upload("verify", files);
    if (isLatest()) showWhy("Working out why", () => explanation(files));
    return h("div", { class: `card verdict ${match.verdict}` },
      h("div", {}, h("h3", {}, HEADLINES[match.verdict]), h("p", {}, reasons(match).join(" "))),
      h("dl", {},
        figure("Score", match.score.toFixed(3)),
        figure("Needed", match.threshold.toFixed(3)),
        match.probability !== null && figure("Probability", percent(match.probability))));
  });
}

const figure = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));

function percent(probability) {
  if (probability > 0.999) return "> 99.9%";
  return probability < 0.001 ? "< 0.1%" : `${(100 * probability).toFixed(1)}%`;
}

function reasons({ verdict, reason, note }) {
  const strangers = Math.round(1 / server.fmr).toLocaleString("en");
  const usual = server.calibrated
    ? {
      same: `at most about 1 pair of strangers in ${strangers} scores this high`,
      different: "two photos of one person rarely score this low",
    }[verdict]
    : "this model's error rates were not measured, so no probability is given";
  return [reason, usual, note].filter(Boolean).map(sentence);
}

async function explanation(files) {
  const alt = "Both faces with the regions for and against a match, and the score on its scale";
  const picture = image(await upload("explain", files), alt);
  return h("div", { class: "card stack" },
    h("h3", {}, "Why"),
    h("p", { class: "quiet" },
      "Blue regions speak for one person, red ones against. The black line is this pair's score."),
    picture);
}
