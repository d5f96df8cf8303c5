// Everyone in the gallery, named or not, the largest first.

import { address, amended } from "../address.js";
import { get } from "../api.js";
import { hideGroups, mergeGroups, nameGroups } from "../corrections.js";
import { button, count, failure, fill, h, quiet } from "../dom.js";
import { takeDrops } from "../files.js";
import { Grid } from "../grid.js";
import { follow, gallery, status } from "../live.js";
import { bare } from "../names.js";
import { crop } from "../pictures.js";
import { addPhotos } from "../uploads.js";

const SHOWN = {
  "": ["Everyone", (one) => !one.hidden],
  named: ["Named", (one) => !one.hidden && one.named],
  unnamed: ["Unnamed", (one) => !one.hidden && !one.named],
  hidden: ["Hidden", (one) => one.hidden],
};

export function open(root, query, signal) {
  const shown = Object.hasOwn(SHOWN, query.get("show")) ? query.get("show") : "";
  const isHidden = shown === "hidden";
  const [summary, remarks] = [h("p", { class: "quiet", id: "summary" }), h("div")];
  const filter = h("input", { type: "search", placeholder: "Find a name", "aria-label": "Find a name", oninput: () => draw() });
  let everyone = null;

  // A group is known by its first face, which stays when it gets a name.
  const grid = new Grid({
    key: (one) => one.face,
    label: (one) => one.name,
    width: (across) => (across < 500 ? 96 : 128),
    height: (width) => width + 52,
    draw: tile,
    actions: [
      { label: "Name", key: "N", run: (groups) => nameGroups(groups, joined) },
      { label: "Merge", key: "M", run: (groups) => mergeGroups(groups, joined) },
      { label: isHidden ? "Show again" : "Hide", key: "H", run: (groups) => hideGroups(groups, !isHidden, () => grid.without(groups)) },
    ],
  }, signal);

  function tile(one) {
    return [
      h("a", { class: "person", href: address("person", { name: one.name }), "aria-label": `${one.name}, ${count(one.photos, "photo")}`, title: one.name },
        crop(one.face), one.named && h("bdi", {}, one.name)),
      !one.named && button("Add a name", () => nameGroups([one], joined), { class: "plain name", "aria-label": `Name ${one.name}` }),
      quiet(count(one.photos, "photo")),
    ];
  }

  function joined(name, names) {
    const parts = everyone.filter((one) => one.name === name || names.includes(one.name));
    const host = parts.find((one) => one.name === name) ?? parts[0];
    const whole = { ...host, name, named: host.named || host.name !== name, photos: parts.reduce((sum, one) => sum + one.photos, 0) };
    grid.clearSelection();
    draw(everyone.filter((one) => one === host || !parts.includes(one)).map((one) => (one === host ? whole : one)));
  }

  function draw(list = everyone) {
    if (!(everyone = list)) return;
    const wanted = bare(filter.value);
    const [named, unnamed] = ["named", "unnamed"].map((kind) => everyone.filter(SHOWN[kind][1]).length);
    fill(summary, `${count(named, "named person", "named people")}, ${count(unnamed, "unnamed group")}`);
    const found = everyone.filter((one) => SHOWN[shown][1](one) && (!wanted || bare(one.name).includes(wanted)));
    fill(remarks, !found.length && (everyone.length ? quiet("Nobody.") : welcome()));
    grid.set(found);
  }

  const choice = h("select", { "aria-label": "Show", onchange: ({ target }) => location.replace(amended({ show: target.value })) },
    Object.entries(SHOWN).map(([value, [label]]) => h("option", { value, selected: value === shown }, label)));
  fill(root,
    h("div", { class: "bar" }, h("div", {}, h("h2", {}, "People"), summary), filter, choice),
    h("p", { class: "links" },
      h("a", { href: address("faces", { shelf: "loose" }) }, "Faces that mien cannot judge"),
      h("a", { href: address("faces", { shelf: "hidden" }) }, "Hidden faces")),
    remarks, grid.node);
  takeDrops(root, addPhotos, { signal });
  gallery.addEventListener("status", () => everyone?.length === 0 && draw(), { signal });
  follow(signal, () => get("people"), draw, (error, retry) => fill(remarks, failure(error, retry)));
}

function welcome() {
  if (status.scans?.length || status.sorting) return quiet("People appear here as their photos are scanned.");
  return h("div", { class: "card stack" },
    h("h3", {}, "Nobody yet"),
    h("p", {}, "Drop photos or a folder here, or ", h("a", { href: "#add" }, "choose some"), ". To leave them where they are, start the server with their folder:"),
    h("code", {}, "mien serve ~/Pictures --gallery family.db"));
}
