"""Which faces are one person, when nobody has named any."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.matching.calibration import DEFAULT_RATE, Calibration
from mien.matching.clustering import Bar, Ties, agglomerate
from mien.matching.looks import Looks, kinship
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template
from mien.recognition.grouping.names import unnamed


def sort_faces(
    templates: Sequence[Template | None],
    photos: Sequence[int],
    calibration: Calibration,
    fmr: float = DEFAULT_RATE,
    batch: Batch = ALL_CORES,
) -> dict[str, list[int]]:
    """Each group's name and the numbers of its faces, the largest first. `photos` numbers each
    face's photo. A face that cannot be judged, or has no template, is in no group."""
    usable = {n: one for n, one in enumerate(templates) if one and not calibration.problem(one)}
    if not usable:
        return {}
    faces, places = TemplateArrays.of(list(usable.values())), [photos[face] for face in usable]
    labels, bar = np.arange(len(usable)), Bar(calibration, fmr, kinship(faces, places, calibration))
    ties = Ties(labels, places, np.zeros_like(labels))
    hosts = agglomerate(Looks(faces, labels, calibration), ties, bar, labels, batch)
    groups = defaultdict(list)
    for face, host in zip(usable, hosts.tolist(), strict=True):
        groups[host].append(face)
    ranked = sorted(groups.values(), key=len, reverse=True)
    return {unnamed(number): members for number, members in enumerate(ranked, 1)}
