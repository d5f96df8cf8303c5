"""LPP against PCA in the landmark models, over dimensions and the number of training faces.

python benchmarks/projections.py DATA/300w

No model sees an altered or mirrored face, so all three kinds have the same data. The second figure
of a cell is LPP's error less PCA's, face by face: below 0, LPP is better.
"""

from itertools import product
from pathlib import Path

import numpy as np
import typer

from mien.batch import Batch
from mien.datasets.landmark_splits import read_split
from mien.evaluation.landmarks.benchmark import prepared
from mien.evaluation.landmarks.methods import Outcome
from mien.evaluation.table import standard_error
from mien.images import Picture
from mien.landmarks import AppearanceModel, LandmarkCascade
from mien.landmarks.scheme import SAMPLED

SIZES = 100, 300, 1553
SHARES = 0.25, 1, 2  # of the default dimensions


def model_of(kind: str, projection: str, share: float) -> AppearanceModel | LandmarkCascade:
    if kind == "cascade":
        return LandmarkCascade(projection, sampled=SAMPLED, n_components=round(80 * share))
    dimensions = (round(share * default) for default in (30, 20, 48))
    return AppearanceModel(projection, kind, *dimensions, examples=5000)


def main(folder: Path, jobs: int = 1) -> None:
    with prepared(read_split(folder)) as benchmark:
        split = benchmark.split
        order = np.random.default_rng(0).permutation(len(split.train))
        tests = [Picture(face.path) for face in split.test], [face.box for face in split.test]
        print("| model | faces | dimensions |", " | ".join(split.protocols), "|")
        for kind, size, share in product(("grey", "gradients", "cascade"), SIZES, SHARES):
            faces, errors = [split.train[index] for index in order[:size]], []
            pictures = [Picture(face.path) for face in faces]
            for projection in ("pca", "lpp"):
                model = model_of(kind, projection, share)
                model.fit(pictures, [f.points for f in faces], [f.box for f in faces], Batch(jobs))
                errors.append(benchmark.errors(Outcome(kind, model.predict(*tests)))["error"])
            pca, gap = errors[0], errors[1] - errors[0]
            cells = (
                f"{pca[some].mean():.2f}, {gap[some].mean():+.2f} ± {standard_error(gap[some]):.2f}"
                for some in split.protocols.values()
            )
            print(f"| {kind} | {len(faces):,} | {share:g}× |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
