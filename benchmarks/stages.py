"""Time each stage of the pipeline, and the Zernike descriptor beside bare filtering, on one core.

pip install -e . -r benchmarks/requirements-peers.txt
OMP_NUM_THREADS=1 python benchmarks/stages.py DATA/lfw
"""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import skimage.data
import typer
from timing import compare, sample

import mien
from mien.features import ZernikeHistograms
from mien.features.zernike import zernike_kernels
from mien.images import Picture


def stages(folder: Path) -> None:
    model, inputs = mien.Engine().model, []
    embedder = model.embedder
    for path in sample(folder):
        picture = Picture(path)
        for face in model.find(picture, main_only=True)[:1]:
            described, seen = embedder.describe(face), np.array(embedder.conditions(face))
            inputs.append((path, picture, face, described, seen, mien.embed(picture)))
    spotter = model.detector.spotter
    calls = {
        "decode": lambda path, *_: Picture(path),
        "spot the main face": lambda _, picture, *__: spotter.spots(picture, main_only=True),
        "fit and check": lambda _, picture, face, *__: model.fitter.fit(picture, face.box),
        "describe": lambda *given: embedder.describe(given[2]),
        "project": lambda *given: embedder.encode(*given[3:5]),
        "verdict": lambda *given: mien.verify(given[5], given[5]),
        "file to template": lambda path, *_: mien.embed(path),
    }
    compare("photos", calls, inputs)


def zernike() -> None:
    """OpenCV only filters: it does not normalise the windows, bin the phases or sum."""
    cv2.setNumThreads(1)
    first, second = (
        [
            np.float32(part)
            for kernel in zernike_kernels(size)
            for part in (kernel.real, kernel.imag)
        ]
        for size in (5, 7)
    )

    def filtered(image: np.ndarray) -> Iterator[np.ndarray]:
        planes = [cv2.filter2D(image, -1, kernel) for kernel in first]
        return (cv2.filter2D(plane, -1, kernel) for plane in planes for kernel in second)

    descriptor, image = ZernikeHistograms(), skimage.data.camera()[::4, ::4].astype(np.float32)
    calls = {
        "two-layer descriptor": lambda x: descriptor.transform(x[None]),
        "filter2D, results dropped": lambda x: deque(filtered(x), 0),
        "filter2D": lambda x: list(filtered(x)),
    }
    compare("pictures of 128 × 128", calls, [(np.rot90(image, n).copy(),) for n in range(20)])


def main(folder: Path) -> None:
    stages(folder)
    zernike()


if __name__ == "__main__":
    typer.run(main)
