// The corrections that several views offer, with the questions that they need.

import { get } from "./api.js";
import { ask, count } from "./dom.js";
import { change, correct } from "./live.js";
import { attempt, tell } from "./messages.js";
import { choosePerson, isLabel } from "./names.js";

const FOR_GOOD = "This cannot be undone, and afterwards nor can earlier corrections. Your photos stay as they are.";

const describe = (groups) => (groups.length === 1 ? groups[0].name : count(groups.length, "group"));

/** Give `groups` one name, which may be another person's. `showAtOnce` gets that name. */
export async function nameGroups(groups, showAtOnce) {
  const own = groups.map((one) => one.name);
  const chosen = await choosePerson(groups.length > 1 || isLabel(own[0]) ? "Who is this?" : `Rename ${own[0]}`, {
    fresh: (name) => `Name them “${name}”`,
    known: (name) => `Merge with ${name}`,
    except: own,
    faces: groups.map((one) => one.face),
    text: own.find((name) => !isLabel(name)),
  });
  return chosen && join(groups, chosen, showAtOnce);
}

/** Several groups are offered each other first; then come the likeliest of the rest. */
export async function mergeGroups(groups, showAtOnce) {
  const own = groups.map((one) => one.name).sort((a, b) => isLabel(a) - isLabel(b));
  const isOne = groups.length === 1;
  const chosen = await choosePerson(`Merge ${describe(groups)} ${isOne ? "with" : "into"}`, {
    likeliest: isOne ? get("people/alike", { name: own[0] }) : own,
    except: isOne ? own : [],
    faces: groups.map((one) => one.face),
  });
  return chosen && join(groups, chosen, showAtOnce);
}

async function join(groups, chosen, showAtOnce) {
  const own = groups.map((one) => one.name);
  const named = [...own, ...(chosen.face ? [chosen.name] : [])].filter((name) => !isLabel(name));
  const into = isLabel(chosen.name) ? (named[0] ?? chosen.name) : chosen.name;
  const names = [...own, ...(chosen.face ? [chosen.name] : [])].filter((name) => name !== into);
  const detail = `${[...new Set(named)].join(" and ")} become one person, ${into}.`;
  if (!names.length || (new Set(named).size > 1 && !(await ask("Merge named people?", "Merge", { detail })))) return null;
  const merge = Boolean(chosen.face) || own.includes(into);
  return (await correct("people/name", { names, new_name: into, merge }, () => showAtOnce?.(into, names))) && into;
}

export const hideGroups = (groups, hidden, showAtOnce) =>
  correct("people/hide", { names: groups.map((one) => one.name), hidden }, showAtOnce);

/** Ask who some faces are. `from` is the group that they are in. */
export async function moveFaces(faces, from, showAtOnce, remark) {
  const chosen = await choosePerson(faces.length > 1 ? `Who is in these ${faces.length} photos?` : "Who is this?", {
    fresh: (name) => `A new person, “${name}”`,
    except: [from],
    faces,
  });
  return chosen && correct("faces/assign", { name: chosen.name, faces }, () => showAtOnce?.(chosen.name), remark);
}

/** `lastOf` is the person who has no other confirmed face. */
export async function eraseFaces(faces, lastOf, showAtOnce) {
  const detail = `${lastOf ? `${lastOf} has no other confirmed face, and is removed too. ` : ""}${FOR_GOOD}`;
  if (!(await ask(`Erase ${count(faces.length, "face")} from the gallery?`, "Erase", { detail, danger: true }))) return;
  attempt(async () => {
    tell("Erasing…");
    const { people } = await change("faces/erase", { faces }, showAtOnce);
    tell(`${count(faces.length, "face")} erased.${people.map((name) => ` ${name} is no longer in the gallery.`).join("")}`);
  });
}

export async function erasePerson(name, then) {
  const detail = `The name and all of these faces are erased from the gallery's file. ${FOR_GOOD}`;
  if (!(await ask(`Erase ${name}?`, "Erase", { detail, danger: true }))) return;
  attempt(async () => {
    tell("Erasing…");
    await change("gallery/remove", { name });
    tell(`${name} was erased.`);
    then();
  });
}
