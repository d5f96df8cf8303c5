"""Finding people's photos in a library, after one face of each has been named."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mien.batch import Batch
from mien.datasets.people import Database, Photo
from mien.evaluation.table import Row, standard_error
from mien.gallery import Gallery
from mien.pipeline.engine import Engine

_PEOPLE, _NAMED, _FEWEST, _MOST = 200, 25, 4, 12  # people drawn and named; photos of each
_DRAWS = 5


def find_rows(
    databases: Sequence[Database], engine: Engine, batch: Batch, protocol: str
) -> Iterator[Row]:
    for base in databases:
        counts = Counter(photo.person for photo in base.photos)
        if len(frequent := sorted(name for name in counts if counts[name] >= _FEWEST)) >= 2:
            trials = np.array([_trial(base, frequent, engine, batch, n) for n in range(_DRAWS)])
            right, wrong, missed = trials.T
            recalls = 100 * right / (right + missed)
            figures = {
                "recall": float(recalls.mean()),
                "standard_error": standard_error(recalls),
                "precision": 100 * right.sum() / max((right + wrong).sum(), 1),
                "people": min(len(counts), _PEOPLE),
            }
            yield Row(base.name, protocol, engine.model.name, figures)


def _trial(
    base: Database, frequent: list[str], engine: Engine, batch: Batch, seed: int
) -> tuple[int, int, int]:
    """Half of the photos are scanned, one face of each of some people is assigned, and the other
    half is scanned. Counts the photos that are then found rightly, found wrongly, and missed,
    without the assigned ones. Someone who stands behind a photo's subject counts as wrong."""
    rng = np.random.default_rng(seed)
    rare = sorted(base.people - set(frequent))
    drawn = [*rng.permutation(frequent), *rng.permutation(rare)][:_PEOPLE]
    seen, photos = Counter[str](), list[Photo]()
    for photo in (base.photos[n] for n in rng.permutation(len(base.photos))):
        seen[photo.person] += 1
        if photo.person in drawn and seen[photo.person] <= _MOST:
            photos.append(photo)
    photos = [photos[n] for n in rng.permutation(len(photos))]
    early, late = photos[: len(photos) // 2], photos[len(photos) // 2 :]
    assigned: dict[str, str] = {}
    with Gallery(":memory:", engine) as gallery:
        scanned = gallery.scan([photo.path for photo in early], batch=batch)
        for photo, known in zip(early, scanned, strict=True):
            is_wanted = photo.person in frequent and photo.person not in assigned
            is_clear = known.faces and not known.faces[0].problem
            if is_wanted and is_clear and len(assigned) < _NAMED:
                gallery.assign(photo.person, known.faces[0].id)
                assigned[photo.person] = photo.path
        gallery.scan([photo.path for photo in late], batch=batch)
        found = {(name, Path(one.path)) for name in assigned for one in gallery.find(name)}
    given = {(name, Path(path).absolute()) for name, path in assigned.items()}
    true = {
        (photo.person, Path(photo.path).absolute()) for photo in photos if photo.person in assigned
    }
    return len(found & true - given), len(found - true), len(true - found)
