"""The folder in which uploaded photos are kept, to be scanned as any others are."""

import datetime
import hashlib
import os
import re
import secrets
from pathlib import Path

from mien.errors import MienError, PictureError
from mien.gallery.analysis import file_digest
from mien.gallery.store import Store
from mien.images.decoding import is_video, open_file
from mien.images.folders import is_hidden
from mien.images.video import open_video
from mien.storage.files import replacing

_FOLDER = re.compile(r"\d{4}-\d\d-\d\d-[0-9a-f]{8}")
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]|[. ]+$|^(?=(con|prn|aux|nul|com\d|lpt\d)\b)', re.I
)
_LONGEST, _DEEPEST = 160, 6  # bytes in a name; folders that are kept above a file


class Inbox:
    """Each upload has a folder of its own, so that a sidecar stays with the photo it came with."""

    def __init__(self, root: Path, store: Store) -> None:
        self.root, self._store = root.absolute(), store

    def folder(self, name: str | None = None) -> Path:
        """A new upload's, or the one of this name."""
        if name and not _FOLDER.fullmatch(name):
            raise MienError("folder must be what an earlier upload gave")
        return self.root / (name or f"{datetime.date.today()}-{secrets.token_hex(4)}")

    def keep(self, folder: Path, name: str, content: bytes) -> bool:
        """Write a photo or a sidecar under a harmless form of its `name`, and over no other file.
        Returns False if the gallery has this very file already."""
        parts = [part for part in re.split(r"[/\\]", name) if part.strip(". ")] or ["photo"]
        if any(is_hidden("/".join(parts[: depth + 1])) for depth in range(len(parts))):
            raise PictureError("hidden or deleted")
        if not name.lower().endswith(".xmp"):
            with (open_video if is_video(content) else open_file)(content):
                pass
            if self._has(content):
                return False
        target = wanted = folder.joinpath(*map(_harmless, parts[-_DEEPEST - 1 :]))
        number = 1
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            while os.path.lexists(target):
                if target.is_file() and target.read_bytes() == content:
                    return False
                target = wanted.with_stem(f"{wanted.stem}-{(number := number + 1)}")
            with replacing(target, private=True) as file:
                file.write(content)
        except OSError as error:
            raise MienError(f"cannot write to {self.root}: {error.strerror}") from None
        return True

    def _has(self, content: bytes) -> bool:
        query = "SELECT path FROM files WHERE substr(digest, 1, 8) = substr(?1, 1, 8)"
        digest = hashlib.sha256(content).digest()
        with self._store.transaction() as sql:
            paths = [os.fsdecode(path) for (path,) in sql.execute(query, [digest])]
        return any(os.path.isfile(path) and file_digest(path) == digest for path in paths)


def _harmless(name: str) -> str:
    stem, suffix = os.path.splitext(_UNSAFE.sub("_", name))
    return stem.encode()[:_LONGEST].decode(errors="ignore") + suffix[:16]
