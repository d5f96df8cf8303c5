// The gallery's pictures. A script fetches them, since an image's own request would carry no token.

import { get } from "./api.js";
import { h } from "./dom.js";
import { gallery } from "./live.js";

const KEPT = 500; // pictures, so that the tab's memory does not grow with scrolling
const addresses = new Map(); // by route, the least recently used first

function remembered(route, blob) {
  const url = addresses.get(route) ?? (blob && URL.createObjectURL(blob));
  addresses.delete(route);
  if (url) addresses.set(route, url);
  if (addresses.size > KEPT) {
    const [[oldest, unused]] = addresses;
    addresses.delete(oldest);
    URL.revokeObjectURL(unused);
  }
  return url;
}

/** A browser opens six connections. These leave one for corrections, and skip what has scrolled away. */
function lane(width, query) {
  const waiting = [];
  let running = 0;
  async function work() {
    for (running++; waiting.length;) {
      const image = waiting.shift();
      if (!image.isConnected) continue;
      try {
        const { route } = image.dataset;
        const [path, time] = route.split("@");
        image.src = remembered(route) ?? remembered(route, await get(path, { ...query, ...(time && { time }) }, { unasked: true }));
      } catch (error) {
        image.classList.add(error.status === 404 || error.status === 422 ? "missing" : "failed");
      }
    }
    running--;
  }
  return (image) => {
    image.classList.remove("failed");
    const url = remembered(image.dataset.route);
    if (url) image.src = url;
    else if (waiting.push(image)) setTimeout(() => running < width && work());
    return image;
  };
}

const lanes = { crop: lane(3), thumbnail: lane(2, { side: 400 }) };
const picture = (kind, route) => lanes[kind](h("img", { class: kind, alt: "", draggable: "false", "data-route": route }));

export const crop = (face) => h("span", { class: "portrait" }, picture("crop", `faces/${face}/crop`));
export const thumbnail = (photo, time) => picture("thumbnail", `photos/${photo}/image${time ? `@${time}` : ""}`);
export const givenCrop = (src) => h("span", { class: "portrait" }, h("img", { class: "crop", alt: "", src }));

gallery.addEventListener("back", () => {
  for (const image of document.querySelectorAll("img.failed")) lanes[image.classList[0]](image);
});
