// A photo that can be zoomed and moved, with boxes and names on it, and on which a box can be drawn.

import { fill, svg } from "./dom.js";
import { marked } from "./photo.js";

const [LETTER, LINE] = [7.5, 20]; // a label's pixels on the screen
const MOST_ZOOM = 24;

const overlap = ([x, y, w, h], [u, v, across, down]) => x < u + across && u < x + w && y < v + down && v < y + h;

/** A place under or above each box for its label, if one is free of faces and other labels. */
export function labelPlaces(marks, unit) {
  const taken = marks.map((mark) => mark.box);
  return marks.map(({ box: [x, y, width, height], label }) => {
    if (!label) return null;
    const [across, down] = [(label.length * LETTER + 12) * unit, LINE * unit];
    const places = [y + height + 2 * unit, y - down - 2 * unit].map((top) => [x + (width - across) / 2, top, across, down]);
    const free = places.find((place) => !taken.some((other) => overlap(place, other)));
    if (free) taken.push(free);
    return free;
  });
}

export class Stage {
  #image = svg("image", { preserveAspectRatio: "none" });
  #layer = svg("g");
  node = svg("svg", { class: "stage", role: "img", "aria-label": "The photo" }, this.#image, this.#layer);
  /** While this is set, dragging draws a box, which it is then given. */
  onDrawn = null;
  onZoom = () => {};
  zoom = 1;
  #size = [1, 1];
  #centre = [0.5, 0.5];
  #marks = [];
  #draft = null;
  #pointers = new Map();
  #pressed = null;

  constructor() {
    const on = (type, handle) => this.node.addEventListener(type, handle.bind(this), { passive: false });
    on("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 100) / 300), this.#at(event));
    });
    on("dblclick", (event) => this.zoomBy(this.zoom > 1 ? 0 : 3, this.#at(event)));
    on("pointerdown", this.#down);
    on("pointermove", this.#moved);
    on("pointerup", this.#up);
    on("pointercancel", this.#up);
    new ResizeObserver(() => this.#draw()).observe(this.node);
  }

  reset(width, height) {
    [this.#size, this.#centre, this.zoom, this.#draft] = [[width, height], [width / 2, height / 2], 1, null];
    for (const [name, value] of Object.entries({ x: -0.5, y: -0.5, width, height })) this.#image.setAttribute(name, value);
    this.setImage(null);
  }

  setImage(blob) {
    URL.revokeObjectURL(this.#image.getAttribute("href"));
    if (blob) this.#image.setAttribute("href", URL.createObjectURL(blob));
    else this.#image.removeAttribute("href");
  }

  /** Each has a `box`, and perhaps a `label`, a `kind` and an `onPick`. */
  setMarks(marks) {
    this.#marks = marks;
    this.#draw();
  }

  setDraft(box) {
    this.#draft = box;
    this.#draw();
  }

  /** A square in the middle of the view, to be moved by keys. */
  middle() {
    const side = Math.min(...this.#size) / 4 / this.zoom;
    return [this.#centre[0] - side / 2, this.#centre[1] - side / 2, side, side];
  }

  zoomBy(factor, fixed = this.#centre) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    this.#centre = fixed.map((at, axis) => at + (this.#centre[axis] - at) * this.zoom / zoom);
    this.zoom = zoom;
    this.#draw();
    this.onZoom();
  }

  /** By pixels of the screen. */
  pan(...steps) {
    this.#centre = this.#centre.map((at, axis) => at + steps[axis] * this.#unit());
    this.#draw();
  }

  /** The photo's pixels in one of the screen's. */
  #unit() {
    return Math.max(this.#size[0] / this.node.clientWidth, this.#size[1] / this.node.clientHeight) / this.zoom;
  }

  #at({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.node.getScreenCTM().inverse());
    return [x, y].map((at, axis) => Math.min(Math.max(at, 0), this.#size[axis] - 1));
  }

  #draw() {
    if (!this.node.clientWidth || !this.node.clientHeight) return;
    const unit = this.#unit();
    const view = [this.node.clientWidth * unit, this.node.clientHeight * unit];
    this.#centre = this.#centre.map((at, axis) => {
      const half = Math.min(view[axis], this.#size[axis]) / 2;
      return Math.min(Math.max(at, half), this.#size[axis] - half);
    });
    this.node.setAttribute("viewBox", [...this.#centre.map((at, axis) => at - view[axis] / 2), ...view].join(" "));
    const labels = labelPlaces(this.#marks, unit).map((place, index) => {
      if (!place) return null;
      const [x, y, width, height] = place;
      return svg("g", { class: "label" },
        svg("rect", { x, y, width, height, rx: 4 * unit }),
        svg("text", { x: x + width / 2, y: y + height / 2, "font-size": 13 * unit }, this.#marks[index].label));
    });
    fill(this.#layer, this.#marks.map(marked), labels, this.#draft && marked({ box: this.#draft, kind: "current" }));
  }

  #down(event) {
    this.node.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    this.#pressed = this.#pointers.size === 1 ? { at: this.#at(event), event } : null;
  }

  #moved(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((one) => one !== event);
    const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
    if (other) this.zoomBy(apart(event) / apart(before), this.#at(other));
    else if (this.onDrawn && this.#pressed) {
      const [[x, y], [u, v]] = [this.#pressed.at, this.#at(event)];
      this.setDraft([Math.min(x, u), Math.min(y, v), Math.abs(x - u), Math.abs(y - v)]);
    } else this.pan(before.clientX - event.clientX, before.clientY - event.clientY);
  }

  #up(event) {
    this.#pointers.delete(event.pointerId);
    const [pressed, draft] = [this.#pressed, this.#draft];
    this.#pressed = null;
    if (!pressed || event.type === "pointercancel") return;
    const isClick = Math.hypot(event.clientX - pressed.event.clientX, event.clientY - pressed.event.clientY) < 6;
    if (this.onDrawn && !isClick && Math.min(draft[2], draft[3]) >= 4) this.onDrawn(draft);
    else if (!this.onDrawn && isClick) this.#marks.findLast(({ box }) => overlap([...pressed.at, 0, 0], box))?.onPick();
  }
}
