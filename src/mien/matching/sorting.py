"""Which faces are one person."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from functools import cache

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.matching.calibration import DEFAULT_RATE, HIGHEST_RATE, Calibration
from mien.matching.clustering import agglomerate
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template
from mien.recognition.grouping.names import OTHERS, is_unnamed, unnamed

# Among more groups than this, the false-match rate falls in proportion, so that a face's chance
# of meeting a look-alike stays the same. Chosen on unreserved people, wild and studio.
_FEW_GROUPS = 20
# Joining a group that the user has settled can give a name, so it needs a rate this much lower:
# by default, 1 stranger in 200 for all such groups together.
_NAMING = 4


def sort_faces(
    templates: Sequence[Template | None],
    photos: Sequence[Set[Hashable]],
    calibration: Calibration,
    fmr: float = DEFAULT_RATE,
    settled: Mapping[int, str] | None = None,
    batch: Batch = ALL_CORES,
) -> dict[str, list[int]]:
    """Each group's name and the numbers of its faces, the largest first.

    `photos` says for each face which photos it is in. `settled` gives some faces' groups, which
    hold whatever their templates say; unnamed ones are numbered anew. A face that cannot be judged,
    or has no template, is in a group only if it is settled there. `OTHERS` settles it in none.
    """
    given: defaultdict[str, list[int]] = defaultdict(list)
    for face, name in (settled or {}).items():
        given[name].append(face)
    apart = set(given.pop(OTHERS, ()))
    usable = {
        face: template
        for face, template in enumerate(templates)
        if template and not calibration.problem(template) and face not in apart
    }
    faces, rows = list(usable), {face: row for row, face in enumerate(usable)}
    tags, seeds = [photos[face] for face in faces], {}
    for name, members in given.items():
        if seed := [rows[face] for face in members if face in rows]:
            seeds[name] = seed
            tags[seed[0]] = set().union(*(photos[face] for face in members))

    groups: list[tuple[str, list[int]]] = []
    names = {seed[0]: name for name, seed in seeds.items()}
    for cluster in _clusters(
        list(usable.values()), tags, [*seeds.values()], calibration, fmr, batch
    ):
        name = next((names[row] for row in cluster if row in names), "")
        groups.append((name, sorted({*(faces[row] for row in cluster), *given.pop(name, ())})))
    groups += given.items()
    groups.sort(key=lambda group: (-len(group[1]), group[1][0]))
    return {
        name if name and not is_unnamed(name) else unnamed(number, len(groups)): members
        for number, (name, members) in enumerate(groups, 1)
    }


def _clusters(
    templates: Sequence[Template],
    tags: Sequence[Set[Hashable]],
    seeds: Sequence[Sequence[int]],
    calibration: Calibration,
    fmr: float,
    batch: Batch,
) -> list[list[int]]:
    if not templates:
        return []
    faces = calibration.completed(TemplateArrays.of(templates))
    typical = calibration.threshold(HIGHEST_RATE)

    def evidence(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Margins, from that of a typical pair of strangers."""
        scores, shifts = calibration.compare(faces.take(a), faces.take(b))
        return scores - shifts - typical

    @cache
    def needed(groups: int, naming: bool) -> float:
        rate = fmr * min(_FEW_GROUPS / groups, 1) / (_NAMING if naming else 1)
        return calibration.threshold(rate) - typical

    return agglomerate(faces.vectors, evidence, needed, tags, seeds, batch)
