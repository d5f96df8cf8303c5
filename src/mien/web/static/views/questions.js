// The gallery's "same person?" questions, to be answered one by one or many at once.

import { address } from "../address.js";
import { get } from "../api.js";
import { busy, button, count, failure, fill, h, quiet } from "../dom.js";
import { Grid } from "../grid.js";
import { correct, follow } from "../live.js";
import { isLabel } from "../names.js";
import { crop } from "../pictures.js";

const SHOWN = 2; // faces on each side

const keyOf = ({ examples, faces }) => `${examples[0]} ${faces[0]}`;
const wording = ({ name }) => (isLabel(name) ? "Same person?" : `Is this ${name}?`);

export function open(root, _, signal) {
  const remarks = h("div", {}, busy("Looking for likely matches"));
  const answer = (same) => (questions) =>
    correct("questions/answer", { answers: questions.map(({ name, faces }) => ({ name, faces, same })) }, () => grid.without(questions));
  const [yes, no] = [answer(true), answer(false)];
  const side = (name, faces, caption) => h("a", { href: name && address("person", { name, as: "faces" }) },
    h("span", { class: "faces" }, faces.slice(0, SHOWN).map(crop)), h("bdi", {}, caption));

  const grid = new Grid({
    key: keyOf,
    label: wording,
    width: () => 380,
    height: (width) => Math.round((width - 50) / 4) + 96,
    draw: (question) => h("div", { class: "card question", tabindex: -1, role: "group", "aria-label": wording(question) },
      h("div", { class: "sides" },
        side(question.group, question.faces, count(question.faces.length, "photo")),
        side(question.name, question.examples, question.name)),
      h("div", { class: "actions" },
        h("strong", {}, h("bdi", {}, wording(question))),
        button("Yes", () => yes([question])), button("No", () => no([question])))),
    actions: [{ label: "Yes", key: "Y", run: yes }, { label: "No", key: "N", run: no }],
  }, signal);

  /** Those that are shown keep their order, so that none changes under the pointer. */
  function show(questions) {
    const ranks = new Map(grid.items.map((question, rank) => [keyOf(question), rank]));
    const rank = (question) => ranks.get(keyOf(question)) ?? ranks.size;
    fill(remarks, !questions.length && quiet("There is nothing to ask."));
    const isFirst = !grid.items.length && document.activeElement.matches("main, body, nav a");
    grid.set(questions.map(({ probability, ...rest }) => rest).sort((a, b) => rank(a) - rank(b)));
    if (isFirst && !scrollY) grid.reveal(() => true); // so that Y and N work at once
  }

  fill(root,
    h("h2", {}, "Questions"),
    h("p", { class: "lead" }, "mien is not sure of these. Answer with Y and N, or tick several and answer them at once."),
    remarks, grid.node);
  follow(signal, () => get("questions", { limit: 100 }), show, (error, retry) => fill(remarks, failure(error, retry)));
}
