// Choosing a person: by typing, with completion, or from the likeliest.

import { get } from "./api.js";
import { count, fill, h, modal, quiet } from "./dom.js";
import { crop } from "./pictures.js";

const SHOWN = 30;

export const isLabel = (name) => /^unnamed-\d+$/.test(name);
/** What is equal for names that people take for the same. */
export const bare = (name) =>
  name.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim().replace(/\s+/g, " ");

/** Gives one of /api/people, or a new `{ name }`, or null.
 *
 * options: `fresh(text)` words the choice of a new name, if there may be one, and `known(name)` that
 * of a person; `likeliest` is a promise of names to offer first; `except` are names not to offer;
 * `faces` are those in question. */
export async function choosePerson(title, { fresh, known = (name) => name, likeliest, except = [], faces = [], text = "" }) {
  const field = h("input", {
    value: text, dir: "auto", autocomplete: "off", role: "combobox", "aria-label": "Name",
    "aria-controls": "choices", "aria-expanded": "true", oninput: offer, onkeydown: move,
  });
  const choices = h("div", { id: "choices", role: "listbox", "aria-label": "People" });
  let [people, offered, current, trouble] = [null, [], -1, null];
  let isWaiting = false; // Enter came before the list did

  function offer() {
    const [typed, wanted] = [field.value.trim(), bare(field.value)];
    const fitting = (people ?? []).filter((one) => one.key.includes(wanted) && (one.named || !wanted || /\d/.test(wanted)));
    const exact = fitting.filter((one) => one.key === wanted);
    const isNew = fresh && people && typed && !exact.length && !isLabel(wanted);
    const starts = (one) => Number(one.key.startsWith(wanted));
    const rest = fitting.filter((one) => one.key !== wanted).sort((a, b) => starts(b) - starts(a));
    offered = [...exact, ...(isNew ? [{ name: typed, named: true }] : []), ...rest].slice(0, SHOWN);
    fill(choices, offered.map(option),
      !offered.length && quiet(trouble ?? (!people ? "Loading…" : wanted ? "Nobody has such a name." : "")));
    highlight(typed || !fresh ? 0 : -1);
  }

  function option(one, index) {
    const onclick = () => {
      current = index;
      field.form.requestSubmit();
    };
    return h("div", { role: "option", id: `choice-${index}`, onclick },
      one.face && crop(one.face),
      h("bdi", {}, one.face ? known(one.name) : fresh(one.name)),
      one.face && h("span", { class: "quiet" }, count(one.photos, "photo")));
  }

  function highlight(index) {
    current = Math.min(index, offered.length - 1);
    for (const [place, node] of [...choices.querySelectorAll("[role=option]")].entries()) {
      node.ariaSelected = String(place === current);
      if (place === current) node.scrollIntoView({ block: "nearest" });
    }
    field.setAttribute("aria-activedescendant", `choice-${current}`);
  }

  function move(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    highlight(Math.max(current + step, 0));
  }

  Promise.all([get("people"), likeliest ?? []]).then(([everyone, order]) => {
    const ranks = new Map([...new Set(order)].map((name, rank) => [name, rank]));
    const rank = (one) => ranks.get(one.name) ?? ranks.size + Number(!one.named);
    people = everyone.filter((one) => !except.includes(one.name) && (one.named || !one.hidden))
      .map((one) => ({ ...one, key: bare(one.name) })).sort((a, b) => rank(a) - rank(b));
    offer();
    if (isWaiting && field.value && field.isConnected) field.form.requestSubmit();
  }, (error) => {
    trouble = error.message;
    offer();
  });
  offer();
  const chosen = modal(title, [h("div", { class: "subject" }, faces.filter(Boolean).slice(0, 4).map(crop)), field, choices], h("button", { class: "primary" }, "OK"), () => {
    isWaiting = !people;
    return offered[current];
  });
  field.select();
  return chosen;
}
