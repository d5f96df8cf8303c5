// Found photos in a grid, by month: what a person's view, a search and the shelves have in common.

import { amended } from "./address.js";
import { clock, count, h } from "./dom.js";
import { exportPhotos } from "./exporting.js";
import { Grid } from "./grid.js";
import { crop, thumbnail } from "./pictures.js";
import { openPhoto } from "./viewer.js";

const MONTH = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "long" });
const FEW = 8; // photos a month, on average, below which they are shown by year

const labelOf = ({ taken, time }) =>
  `${time === null ? "photo" : "video"} ${taken ? `of ${taken.slice(0, 10)}` : "without a date"}`;

/** Like "3 photos, 1 video". A video is a hit for each time that the person appears in it. */
export function tally(hits) {
  const [photos, videos] = [true, false].map((isStill) =>
    new Set(hits.filter(({ time }) => (time === null) === isStill).map(({ photo }) => photo)).size);
  return [(photos || !videos) && count(photos, "photo"), videos && count(videos, "video")].filter(Boolean).join(", ");
}

export class Album extends Grid {
  #headings = new Map();

  /** `options`: further `actions`; `asFaces`; `marksGuesses`; the `title` of a download. */
  constructor({ actions = [], asFaces, marksGuesses, title }, signal) {
    const save = (hits) => exportPhotos(hits.map((hit) => hit.photo), title);
    super({
      key: (hit) => `${hit.photo} ${hit.face}`,
      label: labelOf,
      width: (across) => (asFaces ? 80 : across < 500 ? 100 : 170),
      height: (width) => width,
      section: ({ taken }) => this.#headings.get(taken?.slice(0, 7)),
      draw: (hit) => tile(hit, asFaces, marksGuesses),
      actions: [...actions, { label: "Download", key: "D", run: save }],
    }, signal);
    this.saveAll = () => save(this.items);
  }

  set(hits) {
    const months = [...new Set(hits.map(({ taken }) => taken?.slice(0, 7)))];
    const dated = hits.filter((hit) => hit.taken).length;
    const heading = (month) => (dated < FEW * months.length ? month.slice(0, 4) : MONTH.format(new Date(`${month}-15`)));
    this.#headings = new Map(months.map((month) => [month, month ? heading(month) : dated ? "No date" : undefined]));
    super.set(hits);
  }

  /** What the viewer asks of the view beneath it. */
  forViewer() {
    let last = 0; // the photo may since have been moved out of this list
    return {
      reveal: (photo) => this.reveal((hit) => hit.photo === photo),
      beside: (photo, by) => {
        const index = this.items[by > 0 ? "findLastIndex" : "findIndex"]((hit) => hit.photo === photo);
        const next = index < 0 ? last - Number(by < 0) : index + by;
        if (this.items[next]) last = next;
        return this.items[next];
      },
      opened: (photo) => (last = Math.max(this.items.findIndex((hit) => hit.photo === photo), 0)),
    };
  }
}

function tile(hit, asFaces, marksGuesses) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.target.closest(".selecting")) return;
    event.preventDefault();
    openPhoto(hit);
  };
  return h("a", { class: asFaces ? "shot" : "shot whole", href: amended({ photo: hit.photo, time: hit.time?.toString() }), "aria-label": labelOf(hit), onclick },
    !asFaces && thumbnail(hit.photo, hit.time),
    hit.face && crop(hit.face),
    hit.time !== null && h("span", { class: "moment" }, `▶ ${clock(hit.time)}`),
    marksGuesses && !hit.confirmed && h("span", { class: "guess", title: "mien's guess" }, "?"));
}
