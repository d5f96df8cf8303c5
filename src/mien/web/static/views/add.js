// Bringing photos in, seeing what was left out, and checking the gallery's file.

import { get, post, server } from "../api.js";
import { aboutFile, button, count, fill, h, list, notice, outlet, quiet, sentence } from "../dom.js";
import { dropZone } from "../files.js";
import { gallery, poll, status } from "../live.js";
import { attempt, tell } from "../messages.js";
import { crop } from "../pictures.js";
import { addPhotos, uploads } from "../uploads.js";
import { enrolling } from "./enrolling.js";

export function open(root, _, signal) {
  const [leftOut, health] = [h("div", { id: "left-out" }), h("div", { role: "status" })];
  const showHealth = outlet(health);
  let told = null;

  function drawLeftOut() {
    const causes = Object.entries(status.left_out ?? {}).map(([cause, number]) => `${cause} ${number.toLocaleString("en")}`);
    const text = [...causes, ...(uploads.refused.length ? [`not uploaded ${uploads.refused.length}`] : [])].join(", ");
    if (text === told) return;
    told = text;
    const files = h("div");
    const ontoggle = () => outlet(files)("Loading", async () => list([
      ...uploads.refused.slice(0, 1000).map(({ path, error }) => aboutFile(path, error)),
      ...(await get("scan/left-out")).map(({ path, cause }) => aboutFile(path, cause)),
    ]));
    fill(leftOut, text && h("details", { class: "notice unsure", ontoggle }, h("summary", {}, `Left out: ${text}`), files));
  }

  const scan = () => attempt(async () => {
    await post("scan");
    tell("Looking for new and changed photos.");
    poll();
  });

  fill(root, h("div", { class: "narrow" },
    h("h2", {}, "Add photos"),
    h("p", { class: "lead" }, "They are scanned, and their people appear under ", h("a", { href: "#people" }, "People"),
      ". A copy of each is kept in ", h("code", {}, server.uploads), `. A file may have up to ${server.largest_upload / 1e6} MB.`),
    h("div", { class: "two" }, dropZone("Photos and videos", addPhotos, { videos: true }), dropZone("A whole folder", addPhotos, { folder: true })),
    server.folders.length > 0 && h("div", { class: "bar" },
      quiet("Scanned where they lie: ", h("code", {}, server.folders.join(", "))), button("Scan again", scan)),
    leftOut,
    enrolling,
    h("div", { class: "bar" }, h("h3", {}, "The gallery's file"), button("Check it", () => showHealth("Checking", checked))),
    health));
  gallery.addEventListener("status", drawLeftOut, { signal });
  drawLeftOut();
}

async function checked() {
  const { photos, damage, flaws } = await get("gallery/check");
  const flaw = ({ text, face }) => (face ? h("span", { class: "actions" }, crop(face), sentence(`this photo ${text}`)) : sentence(text));
  return notice(damage.length ? "bad" : flaws.length ? "unsure" : "good",
    h("div", {}, damage.length ? "The gallery is damaged." : `The file is sound, with ${count(photos, "face")}.`,
      list(flaws.slice(0, 200).map(flaw))));
}
