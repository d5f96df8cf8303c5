"""Reading what the user meant by renaming folders, and by moving and deleting crops."""

import re
import secrets
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mien.gallery.folders.ledger import LedgerEntry, checksum
from mien.images import find_pictures
from mien.recognition.grouping.names import OTHERS, is_unnamed

_KEY = re.compile(r".*-([0-9a-f]{16})\.jpg", re.DOTALL)
_LARGEST_CROP = 2**20


def crop_name(photo: str, key: str) -> str:
    """The photo's name helps the user; only what is safe in any file system is kept of it."""
    stem = re.sub(r"\W+", "_", Path(photo).stem)[:40]
    return f"{stem}-{key}.jpg"


def is_as_written(path: Path, entry: LedgerEntry) -> bool:
    """Whether a crop is still mien's own, so that deleting it loses nothing of the user's."""
    return _checksum_of(path) == entry.checksum


def find_crops(out: Path, entries: Mapping[str, LedgerEntry]) -> dict[str, list[Path]]:
    """Each crop's files within `out`: first the one that counts, then any copies. A crop is known
    by its name, or, if that was changed, by its content."""
    by_content = {entry.checksum: key for key, entry in entries.items() if entry.checksum}
    found = defaultdict(list)
    for path in map(Path, find_pictures([out])):
        named = _KEY.fullmatch(path.name)
        key = named[1] if named else by_content.get(_checksum_of(path) or "", "")
        if key in entries and path.parent != out and path.is_file():
            found[key].append(path.relative_to(out))

    def rank(key: str, path: Path) -> tuple[bool, bool]:
        """Named folders first. Between two of those nothing changes; else a copy is a move."""
        unnamed, left_there = is_unnamed(path.parts[0]), path.parts[0] in entries[key].folders
        return unnamed, left_there == unnamed

    return {key: sorted(paths, key=lambda p: rank(key, p)) for key, paths in found.items()}


def settled_groups(entries: Mapping[str, LedgerEntry], places: Mapping[str, str]) -> dict[str, str]:
    """The group of each face that the user has decided on, given each crop's folder now.

    A named folder settles all that is in it. Moving a crop settles the unnamed folders that it left
    and joined, or they would merge or part again. `OTHERS` stands for "in no group".
    """
    settled = {key: entry.settled for key, entry in entries.items() if entry.settled}
    moved = {k for k in places if entries[k].checksum and places[k] not in entries[k].folders}
    touched = {places[key] for key in moved}
    touched.update(*(entries[key].folders for key in moved if places[key] != OTHERS))
    groups = {folder: f"unnamed-{secrets.randbits(64)}" for folder in touched}
    groups |= {places[key]: settled[key] for key in settled if key in places and key not in moved}
    groups[OTHERS] = OTHERS
    for key, folder in places.items():
        if not is_unnamed(folder):
            settled[key] = folder
        elif key in moved or (folder in touched - {OTHERS} and key not in settled):
            settled[key] = groups[folder]

    # A deleted crop is an unwanted face; a folder that is gone altogether is made again.
    remaining = {folder for key in places for folder in entries[key].folders}
    for key in entries.keys() - places.keys():
        entry = entries[key]
        if entry.checksum and (not entry.folders or remaining.intersection(entry.folders)):
            settled[key] = OTHERS
        else:
            settled.pop(key, None)
    return settled


def _checksum_of(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < _LARGEST_CROP:
            return checksum(path.read_bytes())
    return None
