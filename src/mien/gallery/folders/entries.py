"""A folder with a sub-folder for each person, as a user or `mien group` lays it out."""

from collections.abc import Sequence
from pathlib import Path

from mien.errors import DataError
from mien.gallery.folders.corrections import find_crops, is_as_written
from mien.gallery.folders.ledger import read_ledger
from mien.gallery.gallery import Entry
from mien.images import find_pictures
from mien.recognition.grouping.names import is_unnamed


def folder_entries(folder: str, exclude: Sequence[str] = ()) -> list[Entry]:
    """Each picture under its sub-folder's name, or under "" if it is in none.

    Unnamed groups are left out. A crop from `mien group` comes with its face's box, as it may show
    a neighbour too.
    """
    root = Path(folder)
    if not root.is_dir():
        cause = "not a folder; give --name to enroll photos" if root.exists() else "no such folder"
        raise DataError(f"{folder}: {cause}")
    ledger = read_ledger(root)
    boxes = {
        path: ledger[key].inner or None
        for key, paths in (find_crops(root, ledger) if ledger else {}).items()
        for path in paths
        if is_as_written(root / path, ledger[key])
    }
    entries: list[Entry] = []
    for picture in find_pictures([folder], exclude):
        inside = Path(picture).relative_to(root)
        name = inside.parts[0] if len(inside.parts) > 1 else ""
        if not is_unnamed(name):
            entries.append((name, picture, boxes.get(inside)))
    if not any(name for name, _, _ in entries):
        raise DataError(
            f"{folder}: no named folder in it has pictures. Make or rename a folder for each "
            "person, or give --name"
        )
    return entries
