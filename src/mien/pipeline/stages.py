"""Models by name: reading their stored stages, and putting those together."""

import hashlib
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from mien import storage
from mien.detection.detector import Detector
from mien.detection.spotter import Spotter
from mien.detection.yunet import YuNet
from mien.errors import ModelError
from mien.landmarks.confirmation import BoostedDetector
from mien.landmarks.fitter import CascadeFitter
from mien.landmarks.spotted import SpottingDetector
from mien.matching.calibration import Calibration
from mien.pipeline.model import Model
from mien.pipeline.networks import sface_stages
from mien.recognition.embedder import Embedder
from mien.recognition.encoder import PairEncoder
from mien.recognition.network import NetworkEmbedder
from mien.recognition.patches import PatchDescriptor, PatchEmbedder
from mien.recognition.reader import FaceReader
from mien.recognition.taught import TaughtEncoder
from mien.storage import Record

SHIPPED = Path(__file__).parent.parent / "models"

ModelName = str | os.PathLike[str]
Stages = Mapping[str, Record]

# The files of each shipped model. A later one's stages replace an earlier one's.
SHIPPED_MODELS = {
    "default": ("detector", "landmarks", "default"),
    "classic": ("detector", "landmarks", "classic", "classic-calibration"),
}
# A model has one stage of each role. It takes the shipped landmarks and reader if it has none.
_DETECTORS, _EMBEDDERS = ("detector", "spotter", "yunet"), ("matcher", "taught", "network")
_HASHED = (*_DETECTORS, "landmarks", *_EMBEDDERS)  # into a model's id, in this order
_ORIGIN = "origin of "  # before a stage's name, for the record of how that was made


def load_model(name: ModelName | Model = "default") -> Model:
    """A shipped model, "sface", which is downloaded once, or the one in a file."""
    if isinstance(name, Model):
        return name
    if name in (*SHIPPED_MODELS, "sface"):
        return _named(name)
    return assembled(os.fspath(name), read_stages(name))


def shipped_with_id(wanted: str) -> Model | None:
    models = (_named(name) for name in SHIPPED_MODELS)
    return next((model for model in models if model.id == wanted), None)


def read_stages(name: ModelName) -> Stages:
    if isinstance(name, str) and name in SHIPPED_MODELS:
        stages = {key: one for file in SHIPPED_MODELS[name] for key, one in _shipped(file).items()}
    else:
        stages = sface_stages() if name == "sface" else storage.read(name)
    roles = {"detector": _DETECTORS, "matcher": _EMBEDDERS, "calibration": ("calibration",)}
    if missing := [role for role, kinds in roles.items() if stages.keys().isdisjoint(kinds)]:
        raise ModelError(f"{name}: not a whole model: it lacks the {' and the '.join(missing)}")
    return stages


def origins(stages: Stages) -> dict[str, Any]:
    """For each stage whose file says so: the `command`, `data` and `teachers` that made it."""
    found = {name: record for name, record in stages.items() if name.startswith(_ORIGIN)}
    return {name.removeprefix(_ORIGIN): record.settings for name, record in found.items()}


def with_origin(new: Stages, origin: dict[str, Any]) -> Stages:
    return {**new, **{_ORIGIN + name: Record({}, origin) for name in new}}


def is_model_file(path: Path) -> bool:
    """Whether a file holds a model, or some of its stages."""
    try:
        return any(name in (*_HASHED, "calibration") for name in storage.read(path))
    except ModelError:
        return False


def replaced(stages: Stages, new: Stages) -> Stages:
    """`stages` with the `new` ones in their roles. Only a new embedder makes a new id."""
    gone = set(new)
    for role in (_DETECTORS, (*_EMBEDDERS, "id")):
        gone.update(role if gone.intersection(role) else ())
    old = {**stages, "id": Record({}, {"id": model_id(stages)})}
    kept = {name: one for name, one in old.items() if name.removeprefix(_ORIGIN) not in gone}
    made = {**kept, **new}
    return {**made, "id": Record({}, {"id": model_id(made)})}


def assembled(name: str, stages: Stages) -> Model:
    fitter, calibration = fitter_of(stages), Calibration.from_record(stages["calibration"])
    if "network" in stages and "leeway" not in stages["calibration"].arrays:  # format 1
        calibration = calibration.with_usual_weights()
    reader = reader_of(stages) if calibration.reading is None else None
    revision = hashlib.sha256(b"".join(stages[key].digest for key in sorted(stages))).hexdigest()
    detector, embedder = detector_of(stages), _embedder(stages, reader)
    return Model(name, detector, fitter, embedder, calibration, revision)


def reader_of(stages: Stages) -> FaceReader:
    return FaceReader.from_record(stages.get("reader") or _shipped("default")["reader"])


def fitter_of(stages: Stages) -> CascadeFitter:
    return CascadeFitter.from_record(stages.get("landmarks") or _shipped("landmarks")["landmarks"])


def detector_of(stages: Stages, lenient: bool = False) -> Detector:
    """A `lenient` network also reports the faces that it doubts."""
    if "yunet" in stages:
        second = Spotter.from_record(_shipped("detector")["spotter"])
        return YuNet(stages["yunet"].arrays["onnx"], second, lenient)
    if "spotter" in stages:
        return SpottingDetector(Spotter.from_record(stages["spotter"], lenient), fitter_of(stages))
    return BoostedDetector.from_record(stages["detector"], fitter_of(stages))


def _embedder(stages: Stages, reader: FaceReader | None) -> Embedder:
    if "network" in stages:
        return NetworkEmbedder(model_id(stages), stages["network"], reader)
    record = stages.get("taught") or stages["matcher"]
    encoder = (TaughtEncoder if "taught" in stages else PairEncoder).from_arrays(record.arrays)
    return PatchEmbedder(model_id(stages), PatchDescriptor.from_record(record), encoder, reader)


def model_id(stages: Stages) -> str:
    """A hash of the stages with which the embedder was made. It is kept when those change."""
    if "id" in stages:
        return str(stages["id"].settings["id"])
    digests = [stages[name].digest for name in _HASHED if name in stages]
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


@cache
def _shipped(name: str) -> dict[str, Record]:
    return storage.read(SHIPPED / f"{name}.safetensors")


@cache
def _named(name: str) -> Model:
    return assembled(name, read_stages(name))
