// Taking files from the user: chosen or dropped, singly or in folders.

import { h } from "./dom.js";
import { attempt } from "./messages.js";

const ACCEPTED = "image/*,.heic,.heif,.avif,.pgm,.jxl,.dng,.nef,.cr2,.cr3,.arw,.raf,.rw2,.orf,.pef";

const at = (file, path) => Object.assign(file, { path });

async function filesIn(entry) {
  const answer = (call) => new Promise((resolve, reject) => call(resolve, reject));
  if (entry.isFile) return [at(await answer(entry.file.bind(entry)), entry.fullPath.slice(1))];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await answer(reader.readEntries.bind(reader))).length;) {
    for (const inner of some) found.push(await filesIn(inner));
  }
  return found.flat();
}

/** Have what is dropped on `node` given to `onFiles`. A file in a folder has its `path`. */
export function takeDrops(node, onFiles, options = {}) {
  const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
  node.addEventListener("dragover", (event) => hasFiles(event) && node.classList.add("over"), options);
  node.addEventListener("dragleave", () => node.classList.remove("over"), options);
  node.addEventListener("drop", (event) => {
    event.preventDefault();
    event.stopPropagation();
    for (const one of document.querySelectorAll(".over")) one.classList.remove("over");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    attempt(async () => {
      const lists = await Promise.all(dropped.map(([entry, file]) => (entry?.isDirectory ? filesIn(entry) : [file])));
      if (lists.flat().length) onFiles(lists.flat());
    });
  }, options);
}

export function fileInput(label, onFiles, { folder = false, videos = false } = {}) {
  const onchange = ({ target }) => {
    const files = [...target.files].map((file) => at(file, file.webkitRelativePath || file.name));
    target.value = "";
    if (files.length) onFiles(files);
  };
  return h("input", {
    type: "file", class: "unseen", multiple: true, webkitdirectory: folder, accept: !folder && ACCEPTED + (videos ? ",video/*,.mkv,.mts" : ""),
    "aria-label": label, onchange,
  });
}

/** A place to drop photos on, or to choose them from by pointer or keyboard. */
export function dropZone(title, onFiles, options) {
  const zone = h("label", { class: "drop" },
    fileInput(title, onFiles, options),
    h("span", { class: "prompt" }, h("strong", {}, title), h("span", {}, "Drop here, or choose")));
  takeDrops(zone, onFiles);
  return zone;
}
