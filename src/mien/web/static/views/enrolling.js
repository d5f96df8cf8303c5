// Enrolling someone from a few photos, of which the gallery keeps only the faces.

import { preview, upload, server } from "../api.js";
import { button, count, failure, fill, h, notice, outlet, quiet, sentence } from "../dom.js";
import { dropZone } from "../files.js";
import { poll } from "../live.js";
import { tell } from "../messages.js";
import { faceChooser } from "../photo.js";

const name = h("input", { required: true, autocomplete: "off", dir: "auto" });
const [picked, result] = [h("div", { class: "stack" }), h("div", { role: "status" })];
const showResult = outlet(result);
let photos = []; // each with its `file`, its `row`, and once it has been looked at perhaps a `box`
let looking = Promise.resolve();

export const enrolling = h("form", { class: "card stack", id: "enrol", onsubmit },
  h("h3", {}, "Enrol one person"),
  quiet("Identify can then name them. Only their faces are kept, and not the photos."),
  h("label", { class: "field" }, "Their name", name),
  dropZone("Photos of this person", (files) => files.forEach(add)),
  picked, result,
  h("div", {}, h("button", { class: "primary" }, "Enrol")));

function add(file) {
  const [faces, outcome] = [h("div"), h("div")];
  const photo = { file, outcome };
  photo.row = h("div", { class: "stack tight" },
    h("div", { class: "actions" }, h("bdi", {}, file.name),
      button("×", () => remove(photo), { class: "plain", "aria-label": `Leave out ${file.name}` })),
    faces, outcome);
  photos.push(photo);
  picked.append(photo.row);
  looking = looking.then(() => outlet(faces)("Looking for faces", async () => {
    const { path, faces: found } = await preview(file);
    const choose = (index) => (photo.box = found[index].box);
    if (found.length > 1) choose(0);
    return [found.length !== 1 && quiet(found.length ? "Which face is theirs?" : "No face was found."),
      faceChooser({ path, faces: found }, 0, choose)];
  }));
}

function remove(photo) {
  photo.row.remove();
  photos = photos.filter((other) => other !== photo);
}

function onsubmit(event) {
  event.preventDefault();
  showResult("Enrolling", async () => {
    await looking;
    return photos.length ? enrol(photos) : notice("bad", "Give at least one photo.");
  });
}

/** As many photos in a request as fit, since those of one request are checked against each other. */
function* requests(all) {
  let [some, bytes] = [[], 0];
  for (const photo of all) {
    bytes += photo.file.size;
    if (some.length === 200 || (some.length && bytes > 0.9 * server.largest_upload)) {
      yield some;
      [some, bytes] = [[], photo.file.size];
    }
    some.push(photo);
  }
  yield some;
}

/** What is filed leaves the form, and what is refused stays in it with its cause. */
async function enrol(chosen, force = false) {
  const [who, results] = [name.value.trim(), []];
  for (const some of requests(chosen)) {
    const fields = { name: who, force, boxes: JSON.stringify(some.map((photo) => photo.box ?? null)) };
    const answers = await upload("enroll", some.map((photo) => photo.file), fields).catch((error) => {
      if (!error.photos) throw error;
      return error.photos;
    });
    some.forEach((photo, index) => (answers[index].error ? refused(photo, answers[index]) : remove(photo)));
    results.push(...answers);
  }
  const [added, failed] = ["added", "error"].map((field) => results.filter((one) => one[field]).length);
  const known = results.length - added - failed;
  const parts = [`${count(added, "photo")} added`, known && `${known} already there`, failed && `${failed} refused`];
  tell(`${who}: ${parts.filter(Boolean).join(", ")}.`);
  if (!photos.length) name.value = "";
  poll();
  return null;
}

function refused(photo, { error, code }) {
  const message = failure({ message: sentence(code === "doubted" && !error.startsWith("this") ? `it ${error}` : error) });
  if (code === "doubted") message.append(button("Enrol it anyway", () => showResult("Enrolling", () => enrol([photo], true))));
  fill(photo.outcome, message);
}
