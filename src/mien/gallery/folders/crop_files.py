"""The crops on disk: their names, finding them wherever they were put, and moving them."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mien.gallery.folders.ledger import Shown, checksum, mark
from mien.images import find_pictures
from mien.images.folders import is_hidden
from mien.recognition.grouping.names import is_unnamed

_KEY = re.compile(r".*-([0-9a-f]{16})\.jpg", re.DOTALL)
_UNSAFE = re.compile(r'[/\\:*?"<>|\x00-\x1f]|[. ]$' if os.name == "nt" else "/")
_LARGEST_CROP = 2**20
_LONGEST = 240  # bytes of a folder's name
OWN_FILES = "groups.json", "index.html", "manifest.csv", "gallery.db"


def crop_name(photo: str, key: str) -> str:
    """The photo's name helps the user; only what is safe in any file system is kept of it."""
    stem = re.sub(r"\W+", "_", Path(photo).stem)[:40]
    return f"{stem}-{key}.jpg"


def key_in(name: str) -> str | None:
    return found[1] if (found := _KEY.fullmatch(name)) else None


def folder_for(name: str) -> str:
    """A person's name as that of one folder, which is not hidden and is nothing else's."""
    folder = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)
    if is_hidden(folder) or is_unnamed(folder) or folder.lower() in OWN_FILES:
        folder = f"%{ord(folder[0]):02X}{folder[1:]}"
    if len(folder.encode()) > _LONGEST:
        folder = f"{folder.encode()[: _LONGEST - 20].decode(errors='ignore')} {mark(name):x}"
    return folder


def folders_in(out: Path) -> list[str]:
    return [entry.name for entry in os.scandir(out) if entry.is_dir()]


def is_as_written(path: Path, crop: Shown) -> bool:
    """Whether a crop is still mien's own, so that deleting it loses nothing of the user's."""
    return _checksum_of(path) == crop.checksum


def find_crops(out: Path, crops: Mapping[str, Shown]) -> dict[str, list[Path]]:
    """Each crop's files within `out`: first the one that counts, then any copies. A crop is known
    by its name, or, if that was changed, by its content."""
    by_content = {crop.checksum: key for key, crop in crops.items() if crop.checksum}
    found = defaultdict(list)
    for path in map(Path, find_pictures([out])):
        key = key_in(path.name) or by_content.get(_checksum_of(path) or "", "")
        if key in crops and path.parent != out and path.is_file():
            found[key].append(path.relative_to(out))

    def rank(key: str, path: Path) -> tuple[bool, bool]:
        """Named folders first. Between two of those nothing changes; else a copy is a move."""
        unnamed, left_there = is_unnamed(path.parts[0]), crops[key].was_left_in(path.parts[0])
        return unnamed, left_there == unnamed

    return {key: sorted(paths, key=lambda p: rank(key, p)) for key, paths in found.items()}


def move_crops(
    out: Path,
    crops: Mapping[str, Shown],
    files: Mapping[str, Sequence[Path]],
    targets: Mapping[str, str],
) -> dict[str, Path]:
    """Move crops to their `targets` folders, and return where they lie within `out`.

    Unchanged crops with no target are deleted, and so are unchanged copies in unnamed folders. No
    file is ever written over.
    """
    placed = {}
    for key, (path, *spare) in files.items():
        unnamed_copies = [one for one in spare if is_unnamed(one.parts[0])]
        unwanted = unnamed_copies if key in targets else [path, *spare]
        for other in unwanted:
            if is_as_written(out / other, crops[key]):
                (out / other).unlink()
        if key in targets:
            # `mv unnamed-002 Ada` puts one folder into the other, where a merge was meant.
            is_nested = len(path.parts) > 2 and (is_unnamed(path.parent.name) or crops[key].plan)
            if targets[key] != path.parts[0] or is_nested:
                old, path = path, free_path(out, Path(targets[key], path.name))
                (out / path).parent.mkdir(exist_ok=True)
                (out / old).rename(out / path)
            placed[key] = path
    emptied = {folder for paths in files.values() for path in paths for folder in path.parents[:-1]}
    for directory in sorted(emptied, reverse=True):
        with suppress(OSError):
            (out / directory).rmdir()
    return placed


def free_path(out: Path, path: Path) -> Path:
    while os.path.lexists(out / path):
        path = path.with_name(f"_{path.name}")
    return path


def _checksum_of(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < _LARGEST_CROP:
            return checksum(path.read_bytes())
    return None
