// Sending photos to the server, which keeps and scans them. It goes on while other views are used.

import { server, upload } from "./api.js";
import { count } from "./dom.js";
import { gallery, poll } from "./live.js";
import { attempt, tell } from "./messages.js";

const [MOST_FILES, MOST_BYTES] = [20, 20e6]; // in one request

/** `refused` has the `path` and the `error` of each file that was not taken. */
export const uploads = { done: 0, total: 0, refused: [] };
const waiting = []; // each pick's files, and its folder on the server
let [isSending, added, known] = [false, 0, 0];

export function addPhotos(files) {
  const stemOf = (file) => (file.path ?? file.name).replace(/\.[^/]*$/, "");
  const sorted = files.map((file) => ({ file, stem: stemOf(file) })).sort((a, b) => a.stem.localeCompare(b.stem));
  waiting.push({ files: sorted });
  uploads.total += files.length;
  attempt(sendAll);
}

/** A photo goes with its sidecar, its RAW twin and its video, where they fit. */
function nextRequest(files) {
  let [end, bytes] = [1, files[0].file.size];
  for (; end < files.length; end++) {
    bytes += files[end].file.size;
    const isFull = end >= MOST_FILES || bytes > MOST_BYTES;
    if (bytes > 0.9 * server.largest_upload || end >= 500 || (isFull && files[end].stem !== files[end - 1].stem)) break;
  }
  return files.slice(0, end).map(({ file }) => file);
}

async function sent(files, folder) {
  const refusal = (error) => (file) => ({ path: file.path ?? file.name, error });
  return upload("upload", files, folder && { folder }).catch((error) => {
    if (error.photos || error.status === 413) return error.photos ?? files.map(refusal(error.message));
    throw error;
  });
}

async function sendAll() {
  if (isSending) return;
  isSending = true;
  try {
    while (waiting.length) {
      gallery.dispatchEvent(new Event("status"));
      const [pick] = waiting;
      const files = nextRequest(pick.files);
      for (const result of await sent(files, pick.folder)) {
        pick.folder ??= result.folder;
        if (result.error) uploads.refused.push(result);
        else if (result.added) added++;
        else known++;
      }
      pick.files.splice(0, files.length);
      uploads.done += files.length;
      if (!pick.files.length) waiting.shift();
    }
  } finally {
    isSending = false;
  }
  const refused = uploads.total - added - known;
  const parts = [`${count(added, "file")} added`, known && `${known} already there`, refused && `${refused} left out (see Add)`];
  tell(`${parts.filter(Boolean).join(", ")}.`);
  uploads.done = uploads.total = added = known = 0;
  poll();
}

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
