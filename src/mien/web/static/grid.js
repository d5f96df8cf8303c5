// Tiles in rows, of which only those near the view exist. They can be selected and acted on.

import { memory } from "./address.js";
import { button, byId, count, fill, h, isTyping } from "./dom.js";

const GAP = 8;
const HEADING = 44;
const MARGIN = 300; // pixels beyond the view that are drawn too

/** `kind` describes the items:
 *  key(item), label(item), draw(item): the tile's content, whose first element takes the focus;
 *  width: a tile's least; height(width); section(item): the heading that it stands under;
 *  actions: each with a `label`, perhaps a `key`, and `run(items)`. */
export class Grid {
  items = [];
  node = h("div", { class: "grid", role: "list" });
  #kind;
  #places = new Map(); // each key's index
  #rows = []; // each with `top`, and a `heading` or the indices from `start` to `end`
  #drawn = new Map();
  #selected = new Set();
  #cursor = null;
  #pivot = null;
  #place = memory("place");
  #size = {};

  constructor(kind, signal) {
    this.#kind = kind;
    addEventListener("scroll", () => this.#scrolled(), { signal, passive: true });
    addEventListener("resize", () => this.node.clientWidth !== this.#size.across && this.set(this.items), { signal });
    addEventListener("keydown", (event) => this.#pressed(event), { signal });
    signal.addEventListener("abort", () => fill(byId("selection")));
  }

  /** What was at the top of the view stays there, and the focus moves to a neighbour if it must. */
  set(items) {
    const { key } = this.#kind;
    const [old, anchor] = [this.items, this.items.length ? this.#anchor() : this.#place.get()];
    const hadFocus = this.node.contains(document.activeElement);
    const oldPlaces = this.#places;
    this.items = items;
    this.#places = new Map(items.map((item, index) => [key(item), index]));
    const survivor = (wanted) => {
      if (this.#places.has(wanted) || !oldPlaces.has(wanted)) return wanted;
      const isLeft = (item) => this.#places.has(key(item));
      const next = old.slice(oldPlaces.get(wanted)).find(isLeft) ?? old.findLast(isLeft);
      return next && key(next);
    };
    this.#cursor = survivor(this.#cursor);
    this.#select([...this.#selected].filter((one) => this.#places.has(one)));
    this.#layOut();
    const index = anchor && this.#places.get(survivor(anchor.key));
    if (index >= 0 && anchor) scrollBy(0, this.#rowOf(index).top - this.#scrolledTo() - anchor.offset);
    this.#draw();
    if (hadFocus && !this.node.contains(document.activeElement)) this.#focus();
  }

  without(gone) {
    const keys = new Set(gone.map(this.#kind.key));
    this.set(this.items.filter((item) => !keys.has(this.#kind.key(item))));
  }

  clearSelection() {
    this.#select([]);
  }

  /** Give the focus to the tile of the first item that passes a test. */
  reveal(isWanted) {
    const index = this.items.findIndex(isWanted);
    if (index >= 0) this.#moveTo(index);
  }

  #layOut() {
    const across = this.node.clientWidth;
    const columns = Math.max(Math.floor((across + GAP) / (this.#kind.width(across) + GAP)), 1);
    const width = (across + GAP) / columns - GAP;
    this.#size = { across, columns, width, height: this.#kind.height(width) };
    this.#rows = [];
    let [top, row, section] = [0, null, undefined];
    for (const [index, item] of this.items.entries()) {
      if (section !== (section = this.#kind.section?.(item))) {
        this.#rows.push({ top, heading: section, start: index, end: index });
        [top, row] = [top + HEADING, null];
      }
      if (!row || index - row.start === columns) {
        this.#rows.push((row = { top, start: index }));
        top += this.#size.height + GAP;
      }
      row.end = index + 1;
    }
    this.node.style.height = `${top}px`;
  }

  #firstRow(isPast) {
    let [low, high] = [0, this.#rows.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isPast(this.#rows[middle])) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  #rowOf = (index) => this.#rows[this.#firstRow((row) => row.end > index)];
  #scrolledTo = () => -this.node.getBoundingClientRect().top;

  #anchor() {
    const top = this.#scrolledTo();
    const row = top > 0 && this.#rows[this.#firstRow((one) => one.top >= top)];
    return row ? { key: this.#kind.key(this.items[row.start]), offset: this.#rowOf(row.start).top - top } : null;
  }

  #scrolled() {
    if (!this.items.length) return;
    this.#draw();
    this.#place.set(this.#anchor());
  }

  #draw() {
    const top = this.#scrolledTo();
    const first = this.#firstRow((row) => row.top > top - this.#size.height - MARGIN);
    const rows = this.#rows.slice(first, this.#firstRow((row) => row.top > top + innerHeight + MARGIN));
    if (!this.#places.has(this.#cursor)) this.#cursor = this.items[0] && this.#kind.key(this.items[0]);
    // The tile that has the focus must not vanish.
    const current = this.items.length ? [this.#rowOf(this.#places.get(this.#cursor))] : [];
    const wanted = new Map();
    for (const row of new Set([...rows, ...current].sort((a, b) => a.top - b.top))) {
      if (row.heading) wanted.set(`# ${row.heading}`, this.#heading(row));
      for (let index = row.start; index < row.end; index++) {
        wanted.set(this.#kind.key(this.items[index]), this.#tile(index, row));
      }
    }
    for (const [key, node] of this.#drawn) if (wanted.get(key) !== node) node.remove();
    let next = this.node.firstChild; // in reading order, moving no more than is needed
    for (const node of wanted.values()) {
      if (node === next) next = next.nextSibling;
      else this.node.insertBefore(node, next);
    }
    this.#drawn = wanted;
    this.#mark();
  }

  #heading({ heading, top }) {
    const node = this.#drawn.get(`# ${heading}`) ?? h("h3", {}, heading);
    node.style.top = `${top}px`;
    return node;
  }

  #tile(index, row) {
    const item = this.items[index];
    const [key, state] = [this.#kind.key(item), JSON.stringify(item)];
    let node = this.#drawn.get(key);
    if (node?.state !== state) {
      const onclick = (event) => this.#clicked(event, key);
      node = h("div", { class: "tile", role: "listitem", onclick, onfocusin: () => (this.#cursor = key) },
        this.#kind.draw(item),
        h("label", { class: "tick" }, h("input", { type: "checkbox", "aria-label": `Select ${this.#kind.label(item)}` })));
      node.state = state;
    }
    const { width, height } = this.#size;
    const left = (index - row.start) * (width + GAP);
    Object.assign(node.style, { top: `${row.top}px`, left: `${left}px`, width: `${width}px`, height: `${height}px` });
    return node;
  }

  #mark() {
    this.node.classList.toggle("selecting", this.#selected.size > 0);
    for (const [key, node] of this.#drawn) {
      for (const part of node.querySelectorAll("a, button, input, [tabindex]")) {
        part.tabIndex = key === this.#cursor && part === node.firstElementChild ? 0 : -1;
        if (part.type === "checkbox") part.checked = this.#selected.has(key);
      }
    }
  }

  #select(keys) {
    const before = this.#selected.size;
    this.#selected = new Set(keys);
    this.#mark();
    if (this.#selected.size === before) return;
    fill(byId("selection"), this.#selected.size > 0 && h("div", { class: "card actions", role: "toolbar" },
      h("strong", {}, `${count(this.#selected.size, "selected", "selected")}`),
      this.#kind.actions.map((action) => button([action.label, action.key && h("kbd", { "aria-hidden": "true" }, action.key)],
        () => action.run(this.#chosen()), { class: action.danger && "danger" })),
      button("All", () => this.#select(this.#places.keys())),
      button("None", () => this.clearSelection())));
  }

  #chosen() {
    const keys = this.#selected.size ? [...this.#selected] : [this.#cursor];
    return keys.map((key) => this.#places.get(key)).sort((a, b) => a - b).map((index) => this.items[index]);
  }

  #toggle(key, isRange) {
    const ends = [this.#pivot, key].map((one) => this.#places.get(one)).sort((a, b) => a - b);
    if (isRange && ends[1] !== undefined) {
      this.#select([...this.#selected, ...this.items.slice(ends[0], ends[1] + 1).map(this.#kind.key)]);
    } else {
      this.#select(this.#selected.has(key) ? [...this.#selected].filter((one) => one !== key) : [...this.#selected, key]);
    }
    this.#pivot = key;
  }

  #clicked(event, key) {
    const { target, shiftKey } = event;
    const isTick = target.matches(".tick input");
    if (target.closest("button") || target.matches(".tick") || !(isTick || shiftKey || this.#selected.size)) return;
    if (!isTick) event.preventDefault();
    this.#toggle((this.#cursor = key), shiftKey);
    this.#focus();
  }

  #focus() {
    this.#drawn.get(this.#cursor)?.firstElementChild.focus({ preventScroll: true });
  }

  #moveTo(index) {
    this.#cursor = this.#kind.key(this.items[Math.min(Math.max(index, 0), this.items.length - 1)]);
    this.#draw();
    this.#drawn.get(this.#cursor).scrollIntoView({ block: "nearest" });
    this.#focus();
  }

  /** The index that an arrow key leads to. */
  #neighbour(key) {
    const index = this.#places.get(this.#cursor);
    const { start, end } = this.#rowOf(index);
    const inRowOf = (other) => {
      const row = other >= 0 && this.#rowOf(other);
      return row ? Math.min(row.start + index - start, row.end - 1) : index;
    };
    return {
      ArrowLeft: index - 1, ArrowRight: index + 1, ArrowUp: inRowOf(start - 1), ArrowDown: inRowOf(end),
      Home: 0, End: this.items.length - 1,
    }[key];
  }

  #pressed(event) {
    const { key, shiftKey, altKey, target } = event;
    if (isTyping(event) || altKey || !this.items.length || this.node.closest("[inert]")) return;
    const [isInside, isCommand] = [this.node.contains(target), event.ctrlKey || event.metaKey];
    const action = !isCommand && this.#kind.actions.find((one) => one.key === key.toUpperCase());
    if (isCommand && key === "a") this.#select(this.#places.keys());
    else if (key === "Escape") this.clearSelection();
    else if (action && (isInside || this.#selected.size)) action.run(this.#chosen());
    else if (isInside && key === " " && !target.matches("button")) this.#toggle(this.#cursor, shiftKey);
    else if (isInside && this.#neighbour(key) !== undefined) {
      if (shiftKey) this.#pivot = this.#cursor;
      this.#moveTo(this.#neighbour(key));
      if (shiftKey) this.#toggle(this.#cursor, true);
    } else if (key.startsWith("Arrow") && target.matches("main, body") && !scrollY) this.#focus();
    else return;
    event.preventDefault();
  }
}
