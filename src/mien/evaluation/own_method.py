"""A researcher's own method, named on the command line as `module:object`, or features."""

import os
import pkgutil
import sys
import zipfile
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from mien.errors import DataError, MienError
from mien.names import name_key


def load_method(name: str) -> Any:
    """Import `module:object`, also from the current folder. A class is called with no arguments."""
    if ":" not in name:
        raise MienError(f"--method {name}: expected module:object, such as my_method:model")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(name)
        return found() if isinstance(found, type) else found
    except Exception as error:  # the user's module may raise anything
        raise method_error(name, error) from None


def method_error(name: str, error: Exception) -> MienError:
    """For what the user's own code has raised."""
    return MienError(f"--method {name}: {type(error).__name__}: {error}")


def read_features(file: Path, photos: list[str]) -> np.ndarray:
    """The row of `features` for each photo: the one whose entry in `paths` ends most like it."""
    try:
        with np.load(file) as arrays:
            names = arrays["paths"].astype(str).tolist()
            features = arrays["features" if "features" in arrays else "templates"]
    except KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile:
        raise DataError(
            f"{file}: expected a NumPy .npz file with the arrays paths and features"
        ) from None
    features = checked_features(features, len(names), str(file))
    rows: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for row, name in enumerate(names):
        for ending in _endings(name):
            rows[ending].setdefault(name, row)  # of a photo's faces, the main one comes first
    chosen: list[int] = []
    for photo in photos:
        endings = _endings(str(Path(photo).absolute()))
        found = next((rows[ending] for ending in endings if ending in rows), {})
        if len(found) != 1:
            cause = "several paths fit" if found else "no features for"
            raise DataError(f"{file}: {cause} {photo}")
        chosen += found.values()
    if len(set(chosen)) < len(chosen):
        raise DataError(f"{file}: one path fits several photos; give the paths with their folders")
    return features[chosen]


def _endings(path: str) -> list[tuple[str, ...]]:
    """Longest first, and without the suffix, which an exported crop does not share."""
    pure = PureWindowsPath(name_key(path))
    parts = (*pure.parent.parts, pure.stem)
    return [parts[start:] for start in range(len(parts))]


def checked_features(features: Any, count: int, name: str) -> np.ndarray:
    features = np.asarray(features)
    if features.ndim < 2 or len(features) != count or features.dtype.kind not in "buif":
        raise DataError(f"{name}: expected {count} rows of numbers, not the shape {features.shape}")
    if not np.isfinite(features).all():
        raise DataError(f"{name}: the features hold NaN or infinity")
    return features.reshape(count, -1).astype(np.float32)
