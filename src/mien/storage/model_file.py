"""Model files: named stages, each a set of arrays and settings, in one safetensors file."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from mien.errors import ModelError

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Record:
    """One stage as it is stored. `settings` is JSON."""

    arrays: dict[str, np.ndarray]
    settings: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def digest(self) -> bytes:
        """A hash of the contents."""
        hashed = hashlib.sha256(json.dumps(self.settings, sort_keys=True).encode())
        for name, array in sorted(self.arrays.items()):
            hashed.update(f"{name}{array.dtype.str}{array.shape}".encode())
            hashed.update(np.ascontiguousarray(array).data)
        return hashed.digest()


def encode(stages: Mapping[str, Record]) -> bytes:
    """The bytes of a model file."""
    arrays = {
        f"{stage}/{name}": np.ascontiguousarray(array)
        for stage, record in stages.items()
        for name, array in record.arrays.items()
    }
    header = {
        "format": FORMAT_VERSION,
        "stages": {
            stage: {"settings": record.settings, "sha256": record.digest.hex()}
            for stage, record in stages.items()
        },
    }
    return safetensors.numpy.save(arrays, {"mien": json.dumps(header, sort_keys=True)})


def read(path: str | os.PathLike[str]) -> dict[str, Record]:
    """The stages in a model file, each checked against its hash."""
    if not os.path.isfile(path):
        raise ModelError(f"{path}: no such model file")
    try:
        with safetensors.safe_open(os.fspath(path), "np") as file:
            header = json.loads(file.metadata()["mien"])
            version = int(header["format"])
            if version > FORMAT_VERSION:
                raise ModelError(f"{path}: model format {version} needs a newer mien")
            stages = {
                name: Record({}, entry["settings"]) for name, entry in header["stages"].items()
            }
            for key in file.keys():  # noqa: SIM118
                stage, name = key.split("/", 1)
                stages[stage].arrays[name] = file.get_tensor(key)
            if any(r.digest.hex() != header["stages"][s]["sha256"] for s, r in stages.items()):
                raise ModelError(f"{path}: the model file is damaged")
    except ModelError:
        raise
    except OSError as error:
        raise ModelError(f"{path}: cannot be read: {error}") from None
    except safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError:
        raise ModelError(f"{path}: not a mien model file, or cut off") from None
    return stages
