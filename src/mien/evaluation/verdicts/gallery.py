"""Open-set identification of the reserved people, in galleries drawn at random."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mien.batch import Batch
from mien.datasets.people import Database
from mien.errors import DataError
from mien.evaluation.table import Row
from mien.matching.calibration import Calibration
from mien.matching.members import Members
from mien.matching.naming import STRANGER_RATE, name_face
from mien.matching.scores import TemplateArrays
from mien.matching.screening import screen
from mien.matching.template import Template
from mien.pipeline.engine import Engine
from mien.training.samples import subject_templates

ENROLLED = 3  # photos of each member
SIZES = (1, 3, 10, 50)
CROWD = 500  # further members, of one photo each
_DRAWS = 30
_RESAMPLES = 200

People = Mapping[str, Sequence[Template | None]]  # None for a photo in which no face was found


def gallery_rows(databases: Sequence[Database], engine: Engine, batch: Batch) -> Iterator[Row]:
    """Each database, but the studios pooled, in every size; then the pool's shares by database."""
    bases = [base for base in databases if base.photos and base.is_named]
    people = {base.name: _read(base, engine, batch) for base in bases}
    studio = [base.name for base in bases if base.is_studio]
    wild = [[name] for name in people if name not in studio]
    lfw = [base.name for base in bases if base.layout == "LFW"]
    crowd = {name: faces for base in lfw for name, faces in people[base].items()}
    parts = {name: [name] for name in studio}
    if extreme := {base.name for base in bases if base.layout == "Yale B"}:
        parts["all but Yale B"] = [name for name in studio if name not in extreme]
    rows = 0
    for names in filter(None, (*wild, studio)):
        pool = {name: faces for base in names for name, faces in people[base].items()}
        title = names[0] if len(names) == 1 else "pooled"
        for size, extra in [*((size, 0) for size in SIZES), (SIZES[-1], CROWD)]:
            if extra and names not in (lfw, studio):  # others may share people with the crowd
                continue
            counts = trials(pool, size, crowd, extra, engine.model.calibration)
            if not counts:
                continue
            protocol, rows = f"{size} + {extra}" if extra else str(size), rows + 1
            yield Row(title, protocol, engine.model.name, figures(list(counts.values())))
            if len(names) > 1 and (size, extra) == (SIZES[-1], 0):
                for part, some in parts.items():
                    shares = figures([counts[name] for base in some for name in people[base]])
                    yield Row(part, protocol, engine.model.name, shares, "The pool, by database")
    if not rows:
        raise DataError(f"this needs two reserved people, one with over {ENROLLED} usable photos")


def _read(base: Database, engine: Engine, batch: Batch) -> People:
    people = defaultdict(list)
    for photo, face in zip(base.photos, subject_templates(base, engine.model, batch), strict=True):
        people[f"{base.name}/{photo.person}"].append(face)
    return people


def trials(
    people: People, size: int, crowd: People, extra: int, calibration: Calibration
) -> dict[str, Counter[str]]:
    """For each of `people`, what became of their photos; empty if they are too few.

    Each gallery has `size` of them, enrolled by the usual rules, and `extra` of the `crowd`. Every
    other photo is a probe, and a member's that cannot be judged is a miss.
    """
    usable = {
        name: [face for face in faces if face and not calibration.problem(face)]
        for name, faces in {**people, **crowd}.items()
    }
    eligible = [n for n in people if len(usable[n]) >= ENROLLED and len(people[n]) > ENROLLED]
    others = [name for name in crowd if usable[name]]
    if len(eligible) < size or len(people) <= size or (extra and len(others) <= extra + size):
        return {}
    probes = [(name, face) for name in people for face in usable[name]]
    stack, rng = TemplateArrays.of([face for _, face in probes]), np.random.default_rng(0)
    counts = {name: Counter[str]() for name in people}
    for _ in range(_DRAWS * (3 if size < 10 else 1)):
        members, used = {}, set[int]()
        for name in rng.permutation(eligible)[:size].tolist():
            given = [usable[name][n] for n in rng.permutation(len(usable[name]))[:ENROLLED]]
            outcomes = screen([], [[face] for face in given], calibration)
            members[name] = [f for f, outcome in zip(given, outcomes, strict=True) if outcome == 0]
            counts[name]["member"] += len(people[name]) - ENROLLED
            counts[name]["unjudged"] += len(people[name]) - len(usable[name])
            used.update(map(id, given))
        fillers = [name for name in rng.permutation(others).tolist() if name not in members][:extra]
        filed = {name: faces for name, faces in members.items() if faces}
        filed |= {name: [usable[name][rng.integers(len(usable[name]))]] for name in fillers}
        if not filed:
            continue
        gallery, passed_over = Members(filed, calibration), set(fillers)
        for (name, face), scores in zip(probes, gallery.scores(stack), strict=True):
            if id(face) not in used and name not in passed_over:
                answer = name_face(
                    scores, gallery.names, len(filed), calibration, STRANGER_RATE, problem=None
                )
                named = answer.name
                if name in members:
                    counts[name].update(right=named == name, wrong=named not in (None, name))
                else:
                    counts[name].update(stranger=1, named=named is not None)
    return counts


def figures(counts: Sequence[Counter[str]]) -> dict[str, float]:
    """Percentages of photos; the standard error is `strangers_named`'s, by resampling people.
    Strangers are counted in the photos that can be judged."""
    keys = "stranger", "named", "member", "right", "wrong", "unjudged"
    table = np.array([[some[key] for some in counts] for key in keys])
    stranger, named, member, right, wrong, unjudged = table
    draws = np.random.default_rng(0).poisson(1, (_RESAMPLES, len(counts)))
    return {
        "strangers_named": 100 * named.sum() / max(stranger.sum(), 1),
        "standard_error": 100 * np.std(draws @ named / np.maximum(draws @ stranger, 1)),
        "named_rightly": 100 * right.sum() / max(member.sum(), 1),
        "rightly_per_person": 100 * (right / member.clip(1)).sum() / max(np.sum(member > 0), 1),
        "named_wrongly": 100 * wrong.sum() / max(member.sum(), 1),
        "not_judged": 100 * unjudged.sum() / max(member.sum(), 1),
        "people": len(counts),
    }
