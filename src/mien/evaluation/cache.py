"""What a benchmark computed, kept while its pictures, model and code stay the same."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import joblib


class Cache:
    """Files in `folder`, which only its owner can open; or nothing, if it is None."""

    def __init__(self, folder: Path | None, pictures: Iterable[str], settings: Any) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o700)
        self._call = joblib.Memory(folder, verbose=0).cache(_call, ignore=["compute"])
        source = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
        stamps = [(os.path.abspath(p), os.path.getsize(p), os.path.getmtime(p)) for p in pictures]
        self._key = joblib.hash((source, stamps, settings))

    def get[Kept](self, name: str, compute: Callable[[], Kept]) -> Kept:
        return self._call(self._key, name, compute)


def _call[Kept](key: str, name: str, compute: Callable[[], Kept]) -> Kept:
    return compute()
