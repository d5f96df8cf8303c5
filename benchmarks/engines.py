"""From a photo's file to its templates on one core: mien's engines beside the peers, in turns.

pip install -e ".[neural]" -r benchmarks/requirements-peers.txt
python benchmarks/engines.py DATA FOLDER_OF_ONNX_FILES [--network MODEL] [--dlib]

MODEL is what `mien import` makes of the same two files. Accuracy stands beside each time: on LFW's
reserved people, the true pairs above the score that one stranger in 1,000 reaches; else the faces
that were found.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer
from peers import PEERS
from photos import make_photos
from threadpoolctl import threadpool_limits

import mien
from mien.cli.output import say_table
from mien.datasets.people import read_people
from mien.images import Picture
from mien.matching.scores import TemplateArrays, scores

Describe = Callable[[str, bool], list[Any]]


def ours(engine: mien.Engine, path: str, every: bool) -> list[Any]:
    """All faces as by `mien embed`, which fits the 68 points only if the model needs them."""
    model = engine.model
    try:
        return (
            model.templates(model.find(Picture(path, lazy=True))) if every else [engine.embed(path)]
        )
    except mien.NoFaceError:
        return []


def milliseconds(sides: dict[str, Describe], paths: list[str], every: bool, rounds: int) -> list:
    """The mean over the photos of each one's best time."""
    spent = np.empty((rounds, len(sides), len(paths)))
    for turn, side, photo in np.ndindex(spent.shape):
        began = time.perf_counter()
        list(sides.values())[side](paths[photo], every)
        spent[turn, side, photo] = time.perf_counter() - began
    return (1000 * spent.min(axis=0).mean(axis=1)).tolist()


def true_share(describe: Describe, paths: list[str], people: np.ndarray) -> float:
    """A pair with a missed face is refused."""
    found = [describe(path, False) for path in paths]
    faces, seen = [one[0] for one in found if one], np.flatnonzero(list(map(len, found)))
    table = np.full((len(paths), len(paths)), -9.0)
    if isinstance(faces[0], mien.Template):
        table[np.ix_(seen, seen)] = scores(stack := TemplateArrays.of(faces), stack)
    else:
        vectors = np.array(faces) / np.linalg.norm(faces, axis=1, keepdims=True)
        table[np.ix_(seen, seen)] = vectors @ vectors.T
    a, b = np.triu_indices(len(paths), 1)
    same, pairs = people[a] == people[b], table[a, b]
    return 100 * np.mean(pairs[same] > np.quantile(pairs[~same], 0.999))


def main(data: Path, onnx: Path, network: str = "", dlib: bool = False) -> None:
    sides: dict[str, Describe] = {"mien": partial(ours, mien.Engine())}
    if network:
        engine = mien.Engine(network)
        sides["network"] = partial(ours, engine)
        sides["its detect"] = lambda path, _: [face.template for face in engine.detect(path)]
    sides |= {name: peer(onnx).templates for name, peer in PEERS.items() if dlib or name != "dlib"}
    photos = [one for one in read_people(data / "lfw").reserved().photos if one.path[-6:-4] < "06"]
    paths, people = [one.path for one in photos], np.array([one.person for one in photos])
    with TemporaryDirectory() as folder, threadpool_limits(1):
        shares = [f"{true_share(side, paths, people):.1f}%" for side in sides.values()]
        rows = {"LFW": (milliseconds(sides, paths[::10], False, 9), shares)}
        for name, path in make_photos(data, Path(folder)).items():
            every = "faces" in name
            counts = [str(len(side(path, every))) for side in sides.values()]
            rows[name] = milliseconds(sides, [path], every, 21), counts
    cells = [
        [name, *(f"{t:.1f} ({t / times[0]:.2f}×), {r}" for t, r in zip(times, right, strict=True))]
        for name, (times, right) in rows.items()
    ]
    say_table(["ms (of mien's), accuracy", *sides], cells)


if __name__ == "__main__":
    typer.run(main)
