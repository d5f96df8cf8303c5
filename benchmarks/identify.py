"""FaceIdentifier beside OpenCV's three recognisers, on the same pictures and splits.

pip install -e . -r benchmarks/requirements-identify.txt
python benchmarks/identify.py DATA/orl --train 5
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import cv2
import numpy as np
import typer
from sklearn.preprocessing import FunctionTransformer

from mien.batch import Batch
from mien.cli.bench.identify import Splits, Train
from mien.cli.bench.rows import Folder, show_rows
from mien.cli.options import Json
from mien.datasets.identification import read_identification_set
from mien.evaluation.identify.benchmark import evaluate
from mien.evaluation.identify.methods import DEFAULT, Method
from mien.evaluation.table import Row
from mien.features.descriptor import log_brightness


class OpenCV:
    """One of "Eigen", "Fisher" and "LBPH", with its default settings."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.model = getattr(cv2.face, f"{self.kind}FaceRecognizer_create")()
        self.model.train(list(X), y.astype(np.int32))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.array([self.model.predict(crop)[0] for crop in X])


def evened(crops: np.ndarray) -> np.ndarray:
    """The logarithm that mien's methods take, stretched to the eight bits that OpenCV wants."""
    logs = (log_brightness(crop) for crop in crops)
    return np.stack([cv2.normalize(log, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U) for log in logs])


def main(folder: Folder, train: Train = None, splits: Splits = 10, as_json: Json = False) -> None:
    benchmark, logarithm = (
        read_identification_set(folder, train, splits),
        FunctionTransformer(evened),
    )
    methods = [DEFAULT]
    for kind in ("Eigen", "Fisher", "LBPH"):
        methods.append(Method(f"OpenCV {kind}", OpenCV(kind)))
        # A logarithm keeps the order of the pixels, which is all that LBPH looks at.
        if kind != "LBPH":
            methods.append(Method(f"OpenCV {kind}, logarithm", OpenCV(kind), logarithm))

    def rows() -> Iterator[Row]:
        for method in methods:
            start = time.process_time()
            results = list(evaluate(benchmark, [method], Batch(1)))
            seconds = (time.process_time() - start) / len(benchmark.protocols[0].splits)
            for result in results:
                yield replace(result.row, figures=result.row.figures | {"seconds_a_split": seconds})

    show_rows(rows(), as_json, None)


if __name__ == "__main__":
    typer.run(main)
