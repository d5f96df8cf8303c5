"""Giving found photos to the user, as copies or links in one folder, or as an archive."""

import filecmp
import io
import os
import shutil
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mien.errors import MienError
from mien.storage.files import replacing


def export(paths: Sequence[str], folder: Path, as_links: bool) -> dict[str, str]:
    """Returns the cause for each that failed. No file is written over: a namesake is numbered, and
    a photo that is there already is not given again."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise MienError(f"{folder}: not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    present, errors, numbers = defaultdict(list), {}, defaultdict[str, int](lambda: 1)
    for file in filter(os.path.isfile, folder.iterdir()):
        present[file.stat().st_size].append(file)
    for path in map(Path, paths):
        try:
            alike = present[path.stat().st_size]
            if any(path.samefile(file) or filecmp.cmp(path, file, shallow=False) for file in alike):
                continue
            target = folder / path.name
            while os.path.lexists(target):
                numbers[path.name] += 1
                target = folder / f"{path.stem[:200]}-{numbers[path.name]}{path.suffix}"
            (os.symlink if as_links else _copy)(path, target)
            alike.append(target)
        except (OSError, MienError) as error:
            errors[str(path)] = getattr(error, "strerror", None) or str(error)
    return errors


def zipped(paths: Sequence[str]) -> Iterator[bytes]:
    """A ZIP archive of the files, piece by piece. Namesakes are numbered."""
    pieces, taken = _Pieces(), Counter[str]()
    with zipfile.ZipFile(pieces, "w") as archive:
        for path in map(Path, paths):
            name = plain = os.fsencode(path.name).decode(errors="replace").replace("\\", "_")
            while taken[name.casefold()]:
                taken[plain.casefold()] += 1
                name = f"{Path(plain).stem}-{taken[plain.casefold()]}{Path(plain).suffix}"
            taken[name.casefold()] += 1
            entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
            with path.open("rb") as original, archive.open(entry, "w") as copy:
                while copy.write(original.read(2**20)):
                    yield pieces.taken()
    yield pieces.taken()


class _Pieces(io.RawIOBase):
    """A stream that cannot seek, and holds what was written until that is taken."""

    def __init__(self) -> None:
        self._held = bytearray()

    def write(self, data: Any) -> int:
        self._held += data
        return len(data)

    def taken(self) -> bytes:
        held, self._held = self._held, bytearray()
        return bytes(held)


def _copy(path: Path, target: Path) -> None:
    with path.open("rb") as original, replacing(target, like=[path]) as copy:
        shutil.copyfileobj(original, copy)
    status = path.stat()
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
