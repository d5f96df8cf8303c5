// Giving found photos to the user: as an archive, as copies in a folder, or as a list of paths.

import { checked, post, send } from "./api.js";
import { count, h, modal, quiet } from "./dom.js";
import { attempt, tell } from "./messages.js";

const LARGEST_ARCHIVE = 2e9; // bytes; the browser holds all of it before it saves it

const nameOf = ({ path }) => path.split(/[/\\]/).pop();

export function exportPhotos(photos, title) {
  return attempt(async () => {
    const all = await post("photos/files", { photos });
    const files = all.filter((file) => file.path);
    const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
    let way;
    const choice = (label, run, isPossible = true) =>
      h("button", { onclick: () => (way = run), disabled: !files.length || !isPossible }, label);
    const missing = all.filter((file) => file.missing);
    const chosen = await modal(`${count(files.length, "photo")}, ${(bytes / 1e6).toFixed(1)} MB`, [
      missing.length > 0 && quiet(`${count(missing.length, "other")} cannot be given: ${missing[0].missing}`),
      choice(files.length === 1 ? "Download" : "Download as ZIP", download, bytes <= LARGEST_ARCHIVE),
      bytes > LARGEST_ARCHIVE && quiet("An archive takes 2 GB at most. Select fewer, or copy them."),
      window.showDirectoryPicker && choice("Copy to a folder…", copyToFolder),
      navigator.clipboard && choice("Copy their paths", copyPaths),
    ], null, () => way);
    await chosen?.(files, title);
  });
}

async function download(files, title) {
  tell("Fetching the photos…");
  const isOne = files.length === 1;
  const blob = await (isOne ? (await original(files[0])).blob() : post("photos/zip", { photos: files.map((file) => file.photo) }));
  const href = URL.createObjectURL(blob);
  h("a", { href, download: isOne ? nameOf(files[0]) : `${title}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  tell(`${count(files.length, "photo")} downloaded.`);
}

const original = ({ photo }) => send(`/api/photos/${photo}/file`).then(checked);

/** No file is written over: a namesake is numbered. */
async function copyToFolder(files) {
  const folder = await showDirectoryPicker({ mode: "readwrite" }).catch(() => null);
  if (!folder) return;
  const taken = new Set();
  const keyOf = (name) => name.normalize().toLowerCase();
  for await (const name of folder.keys()) taken.add(keyOf(name));
  for (const [done, file] of files.entries()) {
    if (done % 10 === 0) tell(`Copying ${done + 1} of ${files.length}…`);
    let name = nameOf(file);
    for (let number = 2; taken.has(keyOf(name)); number++) name = nameOf(file).replace(/(\.[^.]*)?$/, `-${number}$1`);
    taken.add(keyOf(name));
    const { body } = await original(file);
    await body.pipeTo(await (await folder.getFileHandle(name, { create: true })).createWritable());
  }
  tell(`${count(files.length, "photo")} copied to ${folder.name}.`);
}

async function copyPaths(files) {
  await navigator.clipboard.writeText(files.map((file) => file.path).join("\n"));
  tell(`${count(files.length, "path")} copied.`);
}
