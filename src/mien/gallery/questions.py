"""What mien would like to ask the user, and whom an example photo shows."""

from collections.abc import Iterator

import numpy as np

from mien.errors import MienError
from mien.gallery import people
from mien.gallery.loading import SCENE, Loaded
from mien.gallery.results import Question
from mien.gallery.workplace import Workplace
from mien.matching.clustering import nearest_pairs
from mien.matching.looks import Looks
from mien.matching.scores import TemplateArrays
from mien.matching.screening import COPY
from mien.matching.template import Template
from mien.recognition.grouping.names import unnamed

_WORTH_ASKING = 0.01  # the share of strangers that reach the link from which a pair is asked about
_UNNAMED_WORTH = 0.3  # of joining two unnamed groups, against giving a name


def questions(work: Workplace, limit: int) -> list[Question]:
    """By the number of faces that an answer is likely to settle."""
    if not (loaded := work.loader.load()):
        return []
    names, hidden = _names(work)
    ranked = sorted(
        (pair for pair in _candidates(loaded, names) if pair[1].name not in hidden),
        key=lambda pair: -pair[0],
    )
    once = {question.faces: question for _, question in reversed(ranked)}
    return [question for _, question in ranked if once[question.faces] is question][:limit]


def likeliest(work: Workplace, name: str) -> list[str]:
    """The other people and groups, those first that are most likely the same. One that shares a
    photo with it, or that the user has told apart from it, comes after all that do not."""
    with work.transaction() as sql:
        who = people.known(sql, name)
        faces = who.faces(sql)
    if not (loaded := work.loader.load()) or not (ours := np.isin(loaded.ids, faces)).any():
        return []
    collection, names = loaded.collection, _names(work)[0]
    owners = collection.people + loaded.guesses * (collection.people == 0)
    keys, labels = np.unique(np.where(owners, owners, -collection.looks), return_inverse=True)
    own, looks = labels[ours.argmax()], Looks(collection.faces, labels, loaded.bar.calibration)
    links = looks.links(np.arange(len(keys)), np.full(len(keys), own))
    is_apart = np.zeros(len(keys), bool)
    is_apart[labels[np.isin(collection.photos, collection.photos[ours])]] = True
    refused = set[int]()
    for row, theirs in collection.rejections.items():
        is_apart[labels[row]] |= who.person in theirs
        refused |= theirs if ours[row] else set()
    is_apart |= np.isin(keys, list(refused))
    ranked = keys[np.lexsort((-links, is_apart))].tolist()
    found = (names.get(key) if key > 0 else unnamed(-key) for key in ranked if key != keys[own])
    return list(filter(None, found))


def photos_like(work: Workplace, example: Template) -> set[int]:
    """The photos of the group that the face would join, and of any face that is as alike."""
    if problem := work.engine.model.calibration.problem(example):
        raise MienError(f"the example's face is {problem}; try another photo")
    work.engine.stored(example)  # refuses another model's
    if not (loaded := work.loader.load(new=None)):
        return set()
    lone = np.flatnonzero(loaded.collection.looks == 0)  # enrolled, in a gallery without a scan
    loaded.collection.looks[lone] = -1 - lone
    collection, bar = loaded.collection, loaded.bar
    probe = bar.calibration.completed(TemplateArrays.of([example]))
    keys, labels = np.unique(collection.looks, return_inverse=True)
    both = TemplateArrays(*map(np.concatenate, zip(collection.faces, probe, strict=True)))
    looks = Looks(both, np.r_[labels, len(keys)], bar.calibration)
    links = looks.links(np.arange(len(keys)), np.full(len(keys), len(keys)))
    cosines = collection.faces.vectors @ probe.vectors[0]
    alike = np.flatnonzero(links >= bar.naming(len(keys), 1))
    # A person counts before a closer look that is nobody's, unless the example is of that very
    # look.
    ranks = links + np.isin(np.arange(len(keys)), labels[collection.people > 0])
    if cosines.max() >= COPY:
        best = np.flatnonzero(labels == labels[cosines.argmax()])
    else:
        best = np.flatnonzero(labels == alike[ranks[alike].argmax()]) if len(alike) else alike
    person = int(collection.people[best].max(initial=0))
    # Other people's looks, and faces that are rejected for this one, are known not to be meant.
    others = np.isin(labels, labels[~np.isin(collection.people, (0, person))])
    rejected = [row for row, refused in collection.rejections.items() if person in refused]
    others |= np.isin(labels, labels[rejected])
    beside = np.isin(labels, labels[np.isin(collection.photos, collection.photos[best])])
    rows = np.r_[best, np.flatnonzero(np.isin(labels, alike) & ~others & ~beside)]
    with work.transaction() as sql:
        query = "SELECT photo FROM faces WHERE person = ?1 OR guess = ?1"
        theirs = {photo for (photo,) in sql.execute(query, [person])}
    return theirs.union((collection.photos[rows] % SCENE).tolist())


def _names(work: Workplace) -> tuple[dict[int, str | None], set[str | None]]:
    """By the people's ids; and those of the hidden ones."""
    with work.transaction() as sql:
        rows = sql.execute("SELECT id, name, label, hidden FROM people").fetchall()
    names = {person: people.group_name(name, label) for person, name, label, _ in rows}
    return names, {names[row[0]] for row in rows if row[3]}


def _candidates(loaded: Loaded, names: dict[int, str | None]) -> Iterator[tuple[float, Question]]:
    collection, bar = loaded.collection, loaded.bar
    keys, looks, ties = collection.pooled(bar)
    groups = [
        names.get(owner) or unnamed(key)
        for owner, key in zip(ties.owners.tolist(), keys.tolist(), strict=True)
    ]

    def asked(
        name: str, group: str, rows: np.ndarray, link: float, is_named: bool
    ) -> tuple[float, Question]:
        # At even odds that the face is one of the gallery's groups at all.
        odds = np.exp(min(bar.calibration.log_odds(link - bar.kinship, 0), 30)) / len(keys)
        probability = round(float(odds / (1 + odds)), 4)
        worth = probability * np.sqrt(len(rows)) * (1 if is_named else _UNNAMED_WORTH)
        return worth, Question(name, group, tuple(sorted(loaded.ids[rows].tolist())), probability)

    # In a person's look, but not like their confirmed faces.
    doubtful = (ties.owners[ties.labels] > 0) & (collection.people == 0) & (loaded.guesses == 0)
    for look in np.unique(ties.labels[doubtful]).tolist():
        rows = ties.faces_of(look)
        rows, link = rows[doubtful[rows]], bar.among(len(keys))
        yield asked(groups[look], unnamed(keys[look]), rows, link, is_named=True)

    asking = np.flatnonzero((ties.owners > 0) | (looks.sizes > 1))
    pairs = np.unique(np.sort(nearest_pairs(looks, asking, np.arange(len(keys)))), axis=0)
    links = looks.links(*pairs.T)
    likely = links >= bar.at(_WORTH_ASKING)
    for pair, link in zip(pairs[likely].tolist(), links[likely].tolist(), strict=True):
        guest, host = sorted(pair, key=lambda look: (ties.owners[look] > 0, looks.sizes[look]))
        if not ties.owners[guest] and ties.allow(host, guest):
            is_named = ties.owners[host] > 0
            yield asked(groups[host], groups[guest], ties.faces_of(guest), link, is_named)
