// Keeping what is shown in step with the gallery, whoever changes that.

import { get, post } from "./api.js";
import { button, sentence } from "./dom.js";
import { attempt, tell } from "./messages.js";

/** What /api/status last said; and `lost`, an error, while the server does not answer. */
export const status = {};
/** Fires "status" after each look at it, "change" when the gallery has changed, and "back". */
export const gallery = new EventTarget();

let timer = null;
let saving = Promise.resolve();
let unsaved = 0;
let edits = 0; // rises before and after each of this tab's, so that a list from between is not shown

const announce = (type) => gallery.dispatchEvent(new Event(type));
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export async function poll({ unasked = true } = {}) {
  clearTimeout(timer);
  const { revision, lost } = status;
  try {
    Object.assign(status, await get("status", {}, { unasked }), { lost: null });
  } catch (error) {
    status.lost = error;
  }
  announce("status");
  if (lost && !status.lost) announce("back");
  if (!status.lost && (lost || (revision !== undefined && revision !== status.revision))) announce("change");
  clearTimeout(timer);
  timer = setTimeout(poll, status.sorting && !status.scans.length && !status.lost ? 200 : 1000);
}

/** Until `signal` ends it: `show` what `load` gives, now and after every change. Returns the
 * function that loads again. The slower a load is, the longer other people's changes wait. */
export function follow(signal, load, show, fail) {
  let [isRunning, isStale, seen] = [false, false, edits];
  async function refresh() {
    isStale = true;
    if (isRunning) return;
    isRunning = true;
    while (isStale && !unsaved && !signal.aborted) {
      const started = performance.now();
      [isStale, seen] = [false, edits];
      const outcome = await load().then((value) => () => show(value), (error) => () => fail(error, refresh));
      if (seen === edits && !signal.aborted) outcome();
      const rested = performance.now() + (status.scans?.length ? 4 : 1) * (performance.now() - started);
      while (seen === edits && performance.now() < rested) await pause(20);
    }
    isRunning = false;
  }
  gallery.addEventListener("change", refresh, { signal });
  refresh();
  return refresh;
}

/** Send a change after the earlier ones. `showAtOnce` draws it meanwhile, until the lists are back. */
export function change(path, fields, showAtOnce) {
  unsaved++;
  edits++;
  showAtOnce?.();
  const saved = saving.then(() => post(path, fields)).finally(() => {
    unsaved--;
    edits++;
    announce("change");
    poll();
  });
  saving = saved.catch(() => {});
  return saved;
}

/** Store a correction, and offer to undo it. Gives null if it failed. */
export function correct(path, fields, showAtOnce, remark = "") {
  return attempt(async () => {
    const action = await change(path, fields, showAtOnce);
    tell(`${action.text}. ${remark}`, button("Undo", () => undo(action.id)));
    return action;
  });
}

/** Without an `action`, the latest one. */
export function undo(action = null) {
  return attempt(async () => tell(sentence(`undone: ${(await change("undo", { action })).text}`)));
}

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
