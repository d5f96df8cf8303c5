"""The peers, from a photo's file to templates. As a program, it prints how many faces it described.

python benchmarks/peers.py opencv|dlib FOLDER_OF_ONNX_FILES PHOTO...
"""

import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any


class OpenCV:
    """YuNet and MobileFaceNet. YuNet misses faces above a few hundred pixels, and is slow on a big
    photo, so that is decoded reduced, to the size that mien works at."""

    def __init__(self, folder: Path) -> None:
        import cv2

        cv2.setNumThreads(1)
        self.detector = cv2.FaceDetectorYN.create(
            str(folder / "yunet_n_dynamic.onnx"), "", (1, 1), 0.8
        )
        self.aligner = cv2.FaceRecognizerSF.create(str(folder / "MobileFaceNet.onnx"), "")
        self.network = cv2.dnn.readNetFromONNX(str(folder / "MobileFaceNet.onnx"))

    def templates(self, path: str, every: bool) -> list[Any]:
        import cv2
        from PIL import Image

        side = max(Image.open(path).size)
        flags = cv2.IMREAD_COLOR, cv2.IMREAD_REDUCED_COLOR_2, cv2.IMREAD_REDUCED_COLOR_4
        pixels = cv2.imread(path, (*flags, cv2.IMREAD_REDUCED_COLOR_8)[(side // 1600).bit_length()])
        return self.described(pixels, every)

    def described(self, pixels: Any, every: bool) -> list[Any]:
        import cv2

        self.detector.setInputSize(pixels.shape[1::-1])
        faces, found = self.detector.detect(pixels)[1], []
        for face in [] if faces is None else faces[: None if every else 1]:
            crop = self.aligner.alignCrop(pixels, face)
            self.network.setInput(
                cv2.dnn.blobFromImage(crop, 1 / 128, mean=[127.5] * 3, swapRB=True)
            )
            found.append(self.network.forward())
        return found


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
        import numpy as np
        from PIL import Image

        pixels = np.array(Image.open(path).convert("RGB"))
        boxes = list(self.detector(pixels, 1))[: None if every else 1]
        return [
            self.network.compute_face_descriptor(pixels, self.points(pixels, box), 1)
            for box in boxes
        ]


PEERS = {"opencv": OpenCV, "dlib": Dlib}

if __name__ == "__main__":
    peer = PEERS[sys.argv[1]](Path(sys.argv[2]))
    print(sum(len(peer.templates(path, every=True)) for path in sys.argv[3:]))
