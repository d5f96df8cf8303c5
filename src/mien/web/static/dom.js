// Building elements. Text is only ever added as text nodes, never parsed as HTML.

export const byId = (id) => document.getElementById(id);

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(Boolean));
  return node;
}

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (text, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, text);

export const count = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const notice = (kind, ...children) => h("div", { class: `notice ${kind}` }, ...children);
export const busy = (text) => h("p", { class: "busy" }, text);
export const list = (items) => items.length > 0 && h("ul", {}, items.map((i) => h("li", {}, i)));
export const causes = (records) => list(records.map((r) => [h("bdi", {}, r.path), `: ${r.error}`]));

/** Returns `show(waiting, work)`, which fills `node` with what `work` gives, or with its error.
 * Of overlapping calls the last one counts, so that a slow answer never replaces a newer one. */
export function outlet(node) {
  let latest = 0;
  return async (waiting, work = () => null) => {
    const turn = ++latest;
    const isLatest = () => turn === latest;
    fill(node, waiting && busy(waiting));
    let content;
    try {
      content = await work(isLatest);
    } catch (error) {
      content = notice("bad", error.message);
    }
    if (isLatest()) fill(node, content);
  };
}

/** A modal question. Gives the value of `field` (or true without one), or null if cancelled. */
export function ask(question, action, { detail, field, danger } = {}) {
  const dialog = h("dialog", { "aria-label": question });
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  dialog.append(h("form", { class: "stack", onsubmit },
    h("h3", {}, question),
    detail && h("p", {}, detail),
    field,
    h("div", { class: "actions end" },
      button("Cancel", () => dialog.close()),
      h("button", { class: danger ? "primary danger" : "primary" }, action))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes" ? (field?.value ?? true) : null);
  }));
}

/** A place to drop photos on, or to choose them from by pointer or keyboard. */
export function dropZone(title, onFiles) {
  const take = (files) => files.length && onFiles(files);
  const onchange = ({ target }) => {
    take([...target.files]);
    target.value = "";
  };
  const accept = "image/*,.heic,.heif,.avif,.pgm,.jxl,.dng,.nef,.cr2,.cr3,.arw,.raf,.rw2,.orf,.pef";
  const zone = h("label", {
    class: "drop",
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop: ({ dataTransfer }) => {
      zone.classList.remove("over");
      take([...dataTransfer.files]);
    },
  },
  h("input", { type: "file", class: "unseen", multiple: true, accept, "aria-label": title, onchange }),
  h("span", { class: "prompt" }, h("strong", {}, title), h("span", {}, "Drop here, or choose")));
  return zone;
}
