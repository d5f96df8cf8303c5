// Starting the page, showing the view that its address names, and saying what the server is doing.

import { beneathViewer, here } from "./address.js";
import { get, server } from "./api.js";
import { byId, failure, fill, h, isTyping, notice, outlet, sentence } from "./dom.js";
import { gallery, poll, status, undo } from "./live.js";
import { uploads } from "./uploads.js";
import { showPhoto } from "./viewer.js";
import * as add from "./views/add.js";
import * as compare from "./views/compare.js";
import * as faces from "./views/faces.js";
import * as identify from "./views/identify.js";
import * as people from "./views/people.js";
import * as person from "./views/person.js";
import * as photos from "./views/photos.js";
import * as questions from "./views/questions.js";

const VIEWS = new Map(Object.entries({ people, person, faces, photos, questions, add, compare, identify }));
const root = byId("view");
let current = {};

function route() {
  if (!VIEWS.has(here().view)) history.replaceState(null, "", server.gallery ? "#people" : "#compare");
  const [{ view, query }, place] = [here(), beneathViewer()];
  if (place !== current.place) {
    current.life?.abort();
    const life = new AbortController();
    const link = document.querySelector(`nav a[href="#${view}"]`) ?? document.querySelector("nav a");
    for (const other of document.querySelectorAll("nav a")) other.ariaCurrent = other === link ? "page" : null;
    document.title = `${link.textContent} · mien`;
    fill(root);
    scrollTo(0, 0);
    const isPossible = server.gallery || view === "compare";
    current = { place, life, opened: (isPossible ? VIEWS.get(view).open : needsGallery)(root, query, life.signal) };
    if (document.activeElement === document.body) root.focus({ preventScroll: true });
  }
  current.opened?.opened(Number(query.get("photo")));
  showPhoto(query.get("photo"), current.opened);
}

function needsGallery() {
  fill(root, notice("unsure", h("span", {},
    "This needs a gallery. Start the server with ", h("code", {}, "mien serve ~/Pictures --gallery family.db"))));
}

function showStatus() {
  const { scans = [], lost, trouble, undo: action } = status;
  const jobs = [...scans, ...(uploads.total ? [{ task: "Uploading", ...uploads }] : [])];
  const state = JSON.stringify([jobs.map(({ task, done }) => [task, done]), lost?.message, trouble]);
  Object.assign(byId("undo"), { hidden: false, disabled: !action, title: action ? `Undo: ${action.text}` : "" });
  if (state === showStatus.state) return;
  showStatus.state = state;
  fill(byId("activity"), lost ? failure(lost, () => poll({ unasked: false })) : [
    trouble && notice("bad", h("span", {}, `Scanning has stopped. ${sentence(trouble)} `, h("a", { href: "#add" }, "Scan again"))),
    jobs.map(({ task, done, total }) => h("label", { class: "job" },
      h("span", {}, task, total > 0 && `: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`),
      h("progress", total ? { value: done, max: total } : {}))),
  ]);
}

// A photo dropped beside its place would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
history.scrollRestoration = "manual";
byId("undo").addEventListener("click", () => undo());
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && !event.repeat && !isTyping(event) && server.gallery) undo();
});
gallery.addEventListener("status", showStatus);

const starting = h("div");
fill(root, starting);
outlet(starting)("", async () => {
  Object.assign(server, await get("info"));
  fill(byId("setup"), `Model: ${server.model}. Photos go to this server only.`);
  if (server.gallery) await poll();
  addEventListener("hashchange", route);
  route();
});
