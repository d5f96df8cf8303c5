"""Models of two ONNX networks: a user's own, or OpenCV's YuNet and SFace from the hub."""

import logging
from pathlib import Path

import numpy as np

from mien.errors import ModelError, needing
from mien.matching.calibration import Calibration
from mien.storage import Record

FILES = {
    "opencv/face_detection_yunet": "face_detection_yunet_2023mar.onnx",
    "opencv/face_recognition_sface": "face_recognition_sface_2021dec.onnx",
}

# Not measured here; docs/neural.md cites the published figures that these rest on.
_UNMEASURED = Calibration.unmeasured(same=0.45, different=0.12, step=0.06)


def sface_stages() -> dict[str, Record]:
    detector, embedder = (_download(*source).read_bytes() for source in FILES.items())
    return network_stages(detector, embedder, mean=[0.0], std=[1.0], bgr=False)


def network_stages(
    detector: bytes, embedder: bytes, mean: list[float], std: list[float], bgr: bool
) -> dict[str, Record]:
    """The stages for two ONNX files, with thresholds that are yet to be measured."""
    # One value for all channels is stored as a number. The model's id depends on that.
    scaling = {"mean": mean if mean[1:] else mean[0], "std": std if std[1:] else std[0], "bgr": bgr}
    return {
        "yunet": Record({"onnx": np.frombuffer(detector, np.uint8)}),
        "network": Record({"onnx": np.frombuffer(embedder, np.uint8)}, scaling),
        "calibration": _UNMEASURED.to_record(),
    }


def _download(repository: str, name: str) -> Path:
    """A file that is in the hub's cache costs no request."""
    with needing("neural"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return Path(cached)
    logging.getLogger("mien").warning("Downloading %s from %s, once.", name, repository)
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        raise ModelError(
            f"cannot download {name} from huggingface.co/{repository} ({type(error).__name__}). "
            f"To work offline, fetch both files elsewhere and run: mien import "
            f"{' '.join(FILES.values())} DIR -o sface.mien --mean 0 --std 1"
        ) from None
