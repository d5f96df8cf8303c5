// Searching: the photos that show all of some people, or the face in a dropped photo, by date.

import { amended, memory } from "../address.js";
import { Album, tally } from "../album.js";
import { post, preview } from "../api.js";
import { busy, button, failure, fill, h, notice, outlet } from "../dom.js";
import { fileInput, takeDrops } from "../files.js";
import { follow } from "../live.js";
import { choosePerson } from "../names.js";
import { faceChooser } from "../photo.js";

// The faces of the example stay in the tab, and out of the browser's history.
const example = memory("example", "");

export function open(root, query, signal) {
  const names = query.getAll("name");
  const photo = query.has("like") && example.get();
  const chosen = Number(query.get("face"));
  const [summary, remarks, looking] = [h("h3", { id: "summary" }), h("div", {}, busy("Searching")), h("div")];
  const album = new Album({ title: names.join(" and ") || "photos" }, signal);
  const go = (changes) => location.assign(amended(changes));

  async function addName() {
    const person = await choosePerson("Who is to be in the photos?", { except: names });
    if (person) go({ name: [...names, person.name] });
  }

  const takeExample = ([file]) => outlet(looking)("Looking for faces", async () => {
    const { path, faces } = await preview(file);
    if (!faces.length) return notice("bad", `${file.name}: no face found`);
    example.set({ path, faces: faces.slice(0, 200).map(({ crop, template }) => ({ crop, template })) });
    return go({ like: Date.now(), face: null });
  });

  const day = (name, label) => h("input", {
    class: "day", value: query.get(name), placeholder: label, "aria-label": label, title: "Such as 2019, 2019-07 or 2019-07-14",
    onchange: ({ target }) => go({ [name]: target.value.trim() }),
  });
  const chip = (content, label, changes) =>
    h("span", { class: "chip" }, content, button("×", () => go(changes), { class: "plain", "aria-label": `Remove ${label}` }));

  fill(root,
    h("h2", {}, "Search"),
    h("p", { class: "lead" }, "Find the photos that show all of some people. Or drop a photo here, to find the person in it."),
    h("div", { class: "actions tools" },
      names.map((name) => chip(h("bdi", {}, name), name, { name: names.filter((other) => other !== name) })),
      photo && chip(h("bdi", {}, photo.path), "the example", { like: null, face: null }),
      button("Choose a person", addName, { class: "primary" }),
      h("label", { class: "button" }, fileInput("Search by a photo", takeExample), "By a photo"),
      day("since", "From year"), day("until", "To year")),
    photo && faceChooser(photo, chosen, (face) => location.replace(amended({ face }))),
    looking,
    h("div", { class: "bar" }, summary, button("Download or copy", album.saveAll)),
    remarks, album.node);
  takeDrops(root, takeExample, { signal });

  const fields = { name: names, since: query.get("since"), until: query.get("until"), photo: photo?.faces?.[chosen]?.template };
  const show = (hits, remark) => {
    fill(summary, !remark && tally(hits));
    fill(remarks, remark);
    album.set(hits);
  };
  if (query.has("like") && !photo) show([], notice("unsure", "The example photo is not kept with an address. Give it again."));
  else follow(signal, () => post("find", fields), show, (error, retry) => show(error.code ? [] : album.items, failure(error, retry)));
  return album.forViewer();
}
