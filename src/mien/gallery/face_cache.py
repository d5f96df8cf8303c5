"""The faces found in photo files, kept so that a rerun analyses only what is new."""

import hashlib
import os
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import platformdirs

from mien import storage
from mien.errors import MienError, PictureError
from mien.images import Picture
from mien.images.decoding import FilePath, open_file
from mien.images.orientation import sidecar_orientation
from mien.matching.template import Template
from mien.pipeline.engine import Engine
from mien.pipeline.face import Face

# A file changed this recently can change again with the same time stamp: FAT's tick is 2 s.
_SETTLED_NS = 3 * 10**9


def default_folder() -> Path:
    return platformdirs.user_cache_path("mien", appauthor=False) / "faces"


class FaceCache:
    """`engine.detect` for files, remembered in `folder`; None remembers nothing.

    An entry is named by the photo's content, the model and `cropped`, so a moved photo keeps its
    entry and a changed one gets another. Each is a file that is written whole and read against its
    hash: threads and processes can share the folder, and what cannot be read or written is just
    computed again.
    """

    def __init__(
        self,
        engine: Engine,
        cropped: bool = False,
        folder: FilePath | None = None,
    ) -> None:
        self.engine, self.cropped = engine, cropped
        self._folder = Path(folder) if folder else None
        self._settings = f"{version('mien')} {engine.model.id} {engine.model.revision} {cropped}"

    def faces(self, path: FilePath) -> list[Face]:
        """Every face in the photo, the main one first."""
        if not self._folder or not _stamp(path):
            return self._faces(self._analysed(path))
        return self.faces_and_digest(path)[0]

    def faces_and_digest(self, path: FilePath) -> tuple[list[Face], str]:
        stamp, digest = _stamp(path), self._digest(path)
        key = f"{self._settings} {digest} {sidecar_orientation(path)}"
        if not (record := self._read(key)):
            record = self._analysed(path)
            if _stamp(path) == stamp:
                self._write(key, record)
        return self._faces(record), digest

    def _digest(self, path: FilePath) -> str:
        """The SHA-256 of the photo's file, which is read again only if it may have changed."""
        stamp, now = _stamp(path), time.time_ns()
        key = f"{os.path.abspath(path)} {stamp}"
        if stamp and (record := self._read(key)):
            return str(record.settings["digest"])
        with open_file(path):  # refuses what is no picture, before all of it is read
            pass
        try:
            with open(path, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise PictureError(f"cannot be read: {error.strerror}") from None
        if stamp and now - max(stamp[:2]) > _SETTLED_NS:
            self._write(key, storage.Record({}, {"digest": digest}))
        return digest

    def _faces(self, record: storage.Record) -> list[Face]:
        templates = map(Template.from_bytes, record.arrays["templates"])
        parts = zip(record.settings["boxes"], record.arrays["landmarks"], templates, strict=True)
        calibration = self.engine.model.calibration
        return [Face.of(tuple(box), points, one, calibration) for box, points, one in parts]

    def _analysed(self, path: FilePath) -> storage.Record:
        return _record(self.engine.detect(Picture(path), cropped=self.cropped))

    def _read(self, key: str) -> storage.Record | None:
        with suppress(MienError):
            return storage.read(self._folder / _name(key))["entry"] if self._folder else None
        return None

    def _write(self, key: str, record: storage.Record) -> None:
        if self._folder:
            with suppress(MienError, OSError):
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                with storage.replacing(self._folder / _name(key), private=True) as file:
                    file.write(storage.encode({"entry": record}))


def _name(key: str) -> str:
    name = hashlib.sha256(os.fsencode(key)).hexdigest()
    return f"{name[:2]}/{name[2:40]}"


def _stamp(path: FilePath) -> tuple[int, ...] | None:
    """What changes when a file does; None for a pipe, which can be read only once, or no file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            found = os.stat(path)
            return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino
    return None


def _record(faces: list[Face]) -> storage.Record:
    arrays = {
        "landmarks": np.array([face.landmarks for face in faces]),
        "templates": np.array([np.frombuffer(bytes(face.template), np.uint8) for face in faces]),
    }
    return storage.Record(arrays, {"boxes": [face.box for face in faces]})
