// Building elements. Text is only ever added as text nodes, never parsed as HTML.

export const byId = (id) => document.getElementById(id);

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(3).filter(Boolean));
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

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;
export const notice = (kind, ...children) => h("div", { class: `notice ${kind}` }, ...children);
export const busy = (text) => h("p", { class: "busy" }, text);
export const quiet = (...children) => h("p", { class: "quiet" }, ...children);
export const list = (items) => items.length > 0 && h("ul", {}, items.map((i) => h("li", {}, i)));
export const aboutFile = (path, text) => [h("bdi", {}, path), `: ${text}`];

/** A cause, and a way to try again unless it lies in what was sent. */
export function failure(error, retry) {
  const isLasting = error.status === 422 || error.status === 413;
  return notice("bad", h("span", {}, error.message),
    retry && !isLasting && button(error.status === 401 ? "Enter the token" : "Try again", retry));
}

/** Returns `show(waiting, work)`, which fills `node` with what `work` gives, or with its error.
 * Of overlapping calls the last one counts, so that a slow answer never replaces a newer one. */
export function outlet(node) {
  let latest = 0;
  return async function show(waiting, work = () => null) {
    const turn = ++latest;
    const isLatest = () => turn === latest;
    fill(node, waiting && busy(waiting));
    try {
      const content = await work(isLatest);
      if (isLatest()) fill(node, content);
    } catch (error) {
      if (isLatest()) fill(node, failure(error, () => show(waiting, work))).scrollIntoView({ block: "nearest" });
    }
  };
}

/** Whether a key press is meant for a text field or a dialog, and so is no shortcut. */
export const isTyping = ({ target }) =>
  Boolean(document.querySelector("dialog[open]"))
  || target.matches("input:not([type=checkbox], [type=radio], [type=file]), select, textarea");

/** Show a modal form. Gives what `answer` returns when it is submitted, or null if it is cancelled.
 * It stays open while `answer` returns undefined. */
export function modal(title, content, submit, answer) {
  const dialog = h("dialog", { "aria-label": title });
  return new Promise((resolve) => {
    const end = (result) => {
      dialog.close();
      dialog.remove();
      resolve(result);
    };
    const onsubmit = (event) => {
      event.preventDefault();
      const result = answer();
      if (result !== undefined) end(result);
    };
    dialog.addEventListener("close", () => end(null));
    dialog.append(h("form", { class: "stack", onsubmit },
      h("h3", {}, title), content,
      h("div", { class: "actions end" }, button("Cancel", () => end(null)), submit)));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** A question. Gives the value of `field` (or true without one), or null if it is cancelled. */
export function ask(question, action, { detail, field, danger } = {}) {
  const submit = h("button", { class: danger ? "primary danger" : "primary", autofocus: !field && !danger }, action);
  return modal(question, [detail && h("p", {}, detail), field], submit, () => field?.value ?? true);
}

/** Seconds as 1:05. */
export const clock = (time) => `${Math.floor(time / 60)}:${String(Math.floor(time % 60)).padStart(2, "0")}`;
