"""Models by name: reading their stored stages, and putting those together."""

import hashlib
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from mien import storage
from mien.detection.detector import Detector
from mien.detection.yunet import YuNet
from mien.errors import ModelError
from mien.landmarks.confirmation import BoostedDetector
from mien.landmarks.fitter import CascadeFitter
from mien.matching.calibration import Calibration
from mien.pipeline.model import Model
from mien.pipeline.networks import sface_stages
from mien.recognition.embedder import Embedder
from mien.recognition.encoder import PairEncoder
from mien.recognition.network import NetworkEmbedder
from mien.recognition.patches import PatchDescriptor, PatchEmbedder
from mien.storage import Record

SHIPPED = Path(__file__).parent.parent / "models"

ModelName = str | os.PathLike[str]
Stages = Mapping[str, Record]

# A model has one stage of each of these roles. Without landmarks of its own, it takes the shipped.
_DETECTORS, _EMBEDDERS = ("detector", "yunet"), ("matcher", "network")


def load_model(name: ModelName | Model = "default") -> Model:
    """The shipped model, "sface", which is downloaded once, or the one in a file."""
    if isinstance(name, Model):
        return name
    if name in ("default", "sface"):
        return _named(name)
    return assembled(os.fspath(name), read_stages(name))


def read_stages(name: ModelName) -> Stages:
    if name == "default":
        stages = _shipped("detector") | _shipped("landmarks") | _shipped("matcher")
    else:
        stages = sface_stages() if name == "sface" else storage.read(name)
    roles = {"detector": _DETECTORS, "matcher": _EMBEDDERS, "calibration": ("calibration",)}
    if missing := [role for role, kinds in roles.items() if stages.keys().isdisjoint(kinds)]:
        raise ModelError(f"{name}: not a whole model: it lacks the {' and the '.join(missing)}")
    return stages


def is_model_file(path: Path) -> bool:
    """Whether a file holds a model, or some of its stages."""
    try:
        return (
            not storage.read(path)
            .keys()
            .isdisjoint((*_DETECTORS, "landmarks", *_EMBEDDERS, "calibration"))
        )
    except ModelError:
        return False


def replaced(stages: Stages, new: Stages) -> Stages:
    """`stages` with the `new` ones in their roles. Only a new embedder makes a new id."""
    kept = {**stages, "about": Record({}, {"id": _model_id(stages)})}
    for role in (_DETECTORS, (*_EMBEDDERS, "about")):
        if not new.keys().isdisjoint(role):
            kept = {name: record for name, record in kept.items() if name not in role}
    return {**kept, **new}


def assembled(name: str, stages: Stages) -> Model:
    fitter, calibration = fitter_of(stages), Calibration.from_record(stages["calibration"])
    return Model(name, _detector(stages, fitter), fitter, _embedder(stages), calibration)


def fitter_of(stages: Stages) -> CascadeFitter:
    return CascadeFitter.from_record(stages.get("landmarks") or _shipped("landmarks")["landmarks"])


def _detector(stages: Stages, fitter: CascadeFitter) -> Detector:
    if "yunet" in stages:
        return YuNet(stages["yunet"].arrays["onnx"])
    return BoostedDetector.from_record(stages["detector"], fitter)


def _embedder(stages: Stages) -> Embedder:
    if "network" in stages:
        return NetworkEmbedder(_model_id(stages), stages["network"])
    record = stages["matcher"]
    descriptor = PatchDescriptor.from_record(record)
    return PatchEmbedder(_model_id(stages), descriptor, PairEncoder.from_arrays(record.arrays))


def _model_id(stages: Stages) -> str:
    """A hash of the stages with which the embedder was made. `about` keeps it when those change."""
    if "about" in stages:
        return str(stages["about"].settings["id"])
    digests = [
        stages[name].digest for name in (*_DETECTORS, "landmarks", *_EMBEDDERS) if name in stages
    ]
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


@cache
def _shipped(name: str) -> dict[str, Record]:
    return storage.read(SHIPPED / f"{name}.safetensors")


@cache
def _named(name: str) -> Model:
    return assembled(name, read_stages(name))
