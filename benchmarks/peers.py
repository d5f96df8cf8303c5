"""The peers, from a photo's file to templates. As a program, it prints how many faces it described.

python benchmarks/peers.py openvino|opencv|dlib FOLDER_OF_ONNX_FILES PHOTO...

The folder holds yunet_n_dynamic.onnx and foamliu's MobileFaceNet.onnx.
"""

import sys
from abc import ABC, abstractmethod
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

MEAN, DEVIATION = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
_POINTS = np.array([38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j])
_SURE = 0.8


class Networks(ABC):
    """YuNet and MobileFaceNet on one thread. YuNet misses faces above a few hundred pixels, and is
    slow on a big photo, so that is decoded reduced, to the size that mien works at."""

    @abstractmethod
    def faces(self, pixels: np.ndarray) -> np.ndarray:
        """For each a row of the box and the five points."""

    @abstractmethod
    def vector(self, planes: np.ndarray) -> np.ndarray: ...

    def templates(self, path: str, every: bool) -> list[Any]:
        import cv2
        from PIL import Image

        side = max(Image.open(path).size)
        flags = cv2.IMREAD_COLOR, cv2.IMREAD_REDUCED_COLOR_2, cv2.IMREAD_REDUCED_COLOR_4
        pixels = cv2.imread(path, (*flags, cv2.IMREAD_REDUCED_COLOR_8)[(side // 1600).bit_length()])
        return self.described(pixels, every)

    def described(self, pixels: np.ndarray, every: bool) -> list[Any]:
        """Of all faces, or of the one nearest the centre."""
        import cv2

        cv2.setNumThreads(1)
        faces, found = self.faces(pixels), []
        offsets = abs(faces[:, :2] + faces[:, 2:4] / 2 - np.divide(pixels.shape[1::-1], 2))
        for face in faces[np.argsort(offsets.sum(axis=1))][: None if every else 1]:
            points = face[4:14:2] + 1j * face[5:14:2]
            centred = points - points.mean()
            a = np.vdot(centred, _POINTS) / np.vdot(centred, centred)
            b = _POINTS.mean() - a * points.mean()
            matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
            planes = cv2.warpAffine(pixels, matrix, (112, 112)).transpose(2, 0, 1)[None, ::-1]
            found.append(self.vector((planes - MEAN[:, None, None]) / DEVIATION[:, None, None]))
        return found


class OpenCV(Networks):
    def __init__(self, folder: Path) -> None:
        import cv2

        self.detector = cv2.FaceDetectorYN.create(
            str(folder / "yunet_n_dynamic.onnx"), "", (1, 1), _SURE
        )
        self.network = cv2.dnn.readNetFromONNX(str(folder / "MobileFaceNet.onnx"))

    def faces(self, pixels: np.ndarray) -> np.ndarray:
        self.detector.setInputSize(pixels.shape[1::-1])
        found = self.detector.detect(pixels)[1]
        return np.empty((0, 14)) if found is None else found

    def vector(self, planes: np.ndarray) -> np.ndarray:
        self.network.setInput(np.ascontiguousarray(planes))
        return self.network.forward().ravel()


class OpenVINO(Networks):
    """At its default precision, which is bfloat16 where the processor has that."""

    def __init__(self, folder: Path) -> None:
        import openvino

        core, settings = openvino.Core(), {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1}
        embedder = core.read_model(folder / "MobileFaceNet.onnx")
        embedder.reshape([1, 3, 112, 112])
        self.detector, self.network = (
            core.compile_model(model, "CPU", settings)
            for model in (core.read_model(folder / "yunet_n_dynamic.onnx"), embedder)
        )

    def faces(self, pixels: np.ndarray) -> np.ndarray:
        import cv2

        height, width = pixels.shape[:2]
        planes = np.zeros((1, 3, -height % 32 + height, -width % 32 + width), np.float32)
        planes[0, :, :height, :width] = pixels.transpose(2, 0, 1)
        outputs, rows = self.detector(planes, share_outputs=True), []
        for stride in (8, 16, 32):
            kind, presence, boxes, points = (
                outputs[f"{name}_{stride}"][0] for name in ("cls", "obj", "bbox", "kps")
            )
            scores = np.sqrt(kind * presence).ravel()
            kept = np.flatnonzero(scores >= _SURE)
            cells = np.column_stack(np.divmod(kept, planes.shape[3] // stride)[::-1])
            sizes = np.exp(boxes[kept, 2:])
            places = cells + boxes[kept, :2] - sizes / 2, sizes, np.tile(cells, 5) + points[kept]
            rows.append(np.column_stack([stride * np.hstack(places), scores[kept]]))
        found = np.vstack(rows)
        return found[list(cv2.dnn.NMSBoxes(found[:, :4].tolist(), found[:, 14].tolist(), 0, 0.3))]

    def vector(self, planes: np.ndarray) -> np.ndarray:
        return self.network(planes)[0].ravel()


class Dlib:
    """As `face_recognition.face_encodings`: HOG with one upsampling, five points, the ResNet."""

    def __init__(self, _: Path) -> None:
        import dlib

        models = distribution("face_recognition_models").locate_file(
            "face_recognition_models/models"
        )
        self.detector = dlib.get_frontal_face_detector()
        self.points = dlib.shape_predictor(f"{models}/shape_predictor_5_face_landmarks.dat")
        self.network = dlib.face_recognition_model_v1(
            f"{models}/dlib_face_recognition_resnet_model_v1.dat"
        )

    def templates(self, path: str, every: bool) -> list[Any]:
        from PIL import Image

        pixels = np.array(Image.open(path).convert("RGB"))
        boxes = list(self.detector(pixels, 1))[: None if every else 1]
        return [
            self.network.compute_face_descriptor(pixels, self.points(pixels, box), 1)
            for box in boxes
        ]


PEERS = {"openvino": OpenVINO, "opencv": OpenCV, "dlib": Dlib}

if __name__ == "__main__":
    peer = PEERS[sys.argv[1]](Path(sys.argv[2]))
    print(sum(len(peer.templates(path, every=True)) for path in sys.argv[3:]))
