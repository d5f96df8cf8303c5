// One person's photos by date, and the corrections to them.

import { address, amended, memory } from "../address.js";
import { Album, tally } from "../album.js";
import { get, post } from "../api.js";
import { eraseFaces, erasePerson, hideGroups, mergeGroups, moveFaces, nameGroups } from "../corrections.js";
import { button, failure, fill, h, notice, quiet } from "../dom.js";
import { correct, follow } from "../live.js";
import { isLabel } from "../names.js";
import { crop } from "../pictures.js";

const facesOf = (hits) => hits.map((hit) => hit.face);

export function open(root, query, signal) {
  const [name, asFaces] = [query.get("name") ?? "", query.get("as") === "faces"];
  const isNamed = !isLabel(name);
  const [heading, summary, cover, remarks] = [h("bdi", {}, name), h("p", { class: "quiet", id: "summary" }), h("span"), h("div")];
  const witness = memory("face"); // tells where they have gone, if they are renamed or merged
  const album = new Album({
    asFaces, marksGuesses: isNamed, title: name,
    actions: [
      ...(isNamed ? [{ label: "Confirm", key: "C", run: confirm }] : []),
      { label: "Move to…", key: "M", run: (hits) => moveFaces(facesOf(hits), name, () => drop(hits), farewell(hits)) },
      { label: "Not them", key: "X", run: (hits) => leave("faces/reject", { name }, hits) },
      { label: "Hide", key: "H", run: (hits) => leave("faces/hide", {}, hits) },
      { label: "Erase", danger: true, run: (hits) => eraseFaces(facesOf(hits), isLast(hits) && name, () => drop(hits)) },
    ],
  }, signal);

  function isLast(hits) {
    const leaving = new Set(facesOf(hits));
    return isNamed && !album.items.some((hit) => hit.confirmed && !leaving.has(hit.face));
  }

  const farewell = (hits) => (isLast(hits) ? `${name} has no confirmed face left, and leaves the list of people.` : "");
  const leave = (route, fields, hits) => correct(route, { ...fields, faces: facesOf(hits) }, () => drop(hits), farewell(hits));

  function drop(hits) {
    const leaving = new Set(facesOf(hits));
    show(album.items.filter((hit) => !leaving.has(hit.face)));
  }

  function confirm(hits) {
    const faces = new Set(facesOf(hits));
    correct("faces/assign", { name, faces: [...faces] }, () => {
      album.clearSelection();
      show(album.items.map((hit) => (faces.has(hit.face) ? { ...hit, confirmed: true } : hit)));
    });
  }

  function show(hits) {
    const guesses = isNamed ? hits.filter((hit) => !hit.confirmed).length : 0;
    fill(summary, tally(hits), guesses > 0 && `; ${guesses.toLocaleString("en")} marked ? by mien's guess`);
    fill(remarks, !hits.length && quiet("No photos are left."));
    const first = hits.find((hit) => hit.confirmed) ?? hits[0];
    if (first && (first.face !== witness.get() || !cover.firstChild)) {
      witness.set(first.face);
      fill(cover, crop(first.face));
    }
    album.set(hits);
  }

  function become(other) {
    if (!other || signal.aborted || other === name) return;
    const place = amended({ name: other, photo: null });
    for (const topic of ["place", "face"]) memory(topic, place).set(memory(topic).get());
    location.replace(amended({ name: other }));
  }

  async function lost(error, retry) {
    if (error.code !== "not_in_gallery") return fill(remarks, failure(error, retry));
    const now = witness.get() && await get(`faces/${witness.get()}`).catch(() => null);
    if (now?.group && now.group !== name) return become(now.group);
    show([]);
    fill(cover);
    return fill(remarks, notice("unsure", error.message));
  }

  const back = () => location.assign("#people");
  const renamed = (other) => fill(heading, other);
  const rename = (how) => async () => {
    const other = await how([{ name, face: witness.get() }], renamed);
    if (other) become(other);
    else renamed(name);
  };
  fill(root,
    h("div", { class: "bar" }, cover, h("div", {}, h("h2", {}, heading), summary)),
    h("div", { class: "actions tools" },
      button(isNamed ? "Rename" : "Add a name", rename(nameGroups), { class: !isNamed && "primary" }),
      button("Merge", rename(mergeGroups)),
      button("Download or copy", album.saveAll),
      button("Hide person", async () => (await hideGroups([{ name }], true)) && back()),
      button("Erase person", () => erasePerson(name, back), { class: "danger" })),
    h("p", { class: "links" },
      h("a", { href: amended({ as: !asFaces && "faces", photo: null }) }, asFaces ? "Show whole photos" : "Show only faces"),
      h("a", { href: address("photos", { name }) }, "Together with…")),
    remarks, album.node);
  document.title = `${name} · mien`;
  follow(signal, () => post("find", { name }), show, lost);
  return album.forViewer();
}
