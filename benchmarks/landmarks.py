"""Time the cascade beside dlib's shape predictor, and detection beside YuNet, on one core.

pip install -e . -r benchmarks/requirements-peers.txt
OMP_NUM_THREADS=1 python benchmarks/landmarks.py cascade DATA/300w/test-common
OMP_NUM_THREADS=1 python benchmarks/landmarks.py detection DATA/lfw YUNET.onnx
"""

from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated, Any

import cv2
import dlib
import numpy as np
import typer
from timing import compare, sample

from mien.cli.bench.rows import Folder
from mien.cli.options import ModelOption
from mien.datasets.landmarks import read_marked
from mien.evaluation.landmarks.benchmark import jittered_box
from mien.images import Picture
from mien.pipeline.stages import load_model

DLIB_WEIGHTS = "face_recognition_models/models/shape_predictor_68_face_landmarks.dat"

File = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]
app = typer.Typer(add_completion=False)


@app.command()
def cascade(folder: Folder, weights: Path | None = None, model: ModelOption = "default") -> None:
    """From grey pixels and a box to 68 points. `--weights` is a shape predictor of dlib's."""
    search = load_model(model).fitter.search
    # Importing that package needs pkg_resources, which setuptools no longer has.
    path = weights or distribution("face_recognition_models").locate_file(DLIB_WEIGHTS)
    predictor, inputs = dlib.shape_predictor(str(path)), []
    for face in read_marked(folder):
        x, y, width, height = box = face.box or jittered_box(face)
        rectangle = dlib.rectangle(*map(round, (x, y, x + width, y + height)))
        inputs.append((Picture(face.path).view(0).pixels, box, rectangle))
    calls = {
        "mien": lambda pixels, box, _: search.fit(Picture(pixels), box),
        "dlib": lambda pixels, _, rectangle: predictor(pixels, rectangle),
    }
    compare("faces", calls, inputs)


@app.command()
def detection(folder: Folder, yunet: File, model: ModelOption = "default") -> None:
    """From colour pixels to faces: mien's with 68 points, and YuNet's with five."""
    cv2.setNumThreads(1)
    detector, network = (
        load_model(model).detector,
        cv2.FaceDetectorYN.create(str(yunet), "", (1, 1)),
    )

    def peer(pixels: np.ndarray) -> Any:
        network.setInputSize(pixels.shape[1::-1])
        return network.detect(pixels)

    calls = {
        "mien, every face": lambda pixels: detector.find(Picture(pixels, bgr=True), False),
        "mien, main face": lambda pixels: detector.find(Picture(pixels, bgr=True), main_only=True),
        "YuNet": peer,
    }
    compare("photos", calls, [(cv2.imread(path),) for path in sample(folder)])


if __name__ == "__main__":
    app()
