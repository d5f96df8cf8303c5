"""Bringing the crops on disk in line with the groups. No file is ever written over."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mien.batch import Batch
from mien.errors import PictureError
from mien.gallery.folders.corrections import crop_name, is_as_written
from mien.gallery.folders.ledger import LedgerEntry, checksum
from mien.images import Picture
from mien.images.crops import crop_face
from mien.recognition.grouping.names import is_unnamed
from mien.storage import replacing


def move_crops(
    out: Path,
    entries: Mapping[str, LedgerEntry],
    files: Mapping[str, Sequence[Path]],
    targets: Mapping[str, str],
) -> dict[str, Path]:
    """Move crops to their `targets` folders, and return where they lie within `out`.

    Copies, and crops with no target, are deleted if they are unchanged and in an unnamed folder.
    """
    people = {folder for entry in entries.values() for folder in entry.folders}
    placed = {}
    for key, (path, *spare) in files.items():
        entry, folder = entries[key], path.parts[0]
        for other in spare if key in targets else [path, *spare]:
            if is_unnamed(other.parts[0]) and is_as_written(out / other, entry):
                (out / other).unlink()
        if key in targets:
            # `mv unnamed-002 Ada` puts one folder into the other, where a merge was meant.
            inner = path.parent.name
            merged = is_unnamed(inner) or (folder in people and inner in entry.folders)
            if targets[key] != folder or (merged and len(path.parts) > 2):
                old, path = path, _free(out, Path(targets[key], path.name))
                (out / path).parent.mkdir(exist_ok=True)
                (out / old).rename(out / path)
            placed[key] = path
    emptied = {folder for paths in files.values() for path in paths for folder in path.parents[:-1]}
    for directory in sorted(emptied, reverse=True):
        with suppress(OSError):
            (out / directory).rmdir()
    return placed


def write_crops(
    out: Path, entries: Mapping[str, LedgerEntry], targets: Mapping[str, str], batch: Batch
) -> dict[str, Path]:
    """Cut faces from their photos into their `targets` folders, and note them in `entries`."""
    by_photo = defaultdict(list)
    for key in targets:
        by_photo[entries[key].path].append(key)
    placed = {}

    def cut(photo: str) -> None:
        with suppress(PictureError):  # gone since it was analysed: the next run will say so
            picture = Picture(photo)
            for key in by_photo[photo]:
                content, inner = crop_face(picture, entries[key].place)
                path = _free(out, Path(targets[key], crop_name(photo, key)))
                with replacing(out / path) as file:
                    file.write(content)
                entries[key].checksum, entries[key].inner = checksum(content), list(inner)
                placed[key] = path

    list(batch.local.map(cut, list(by_photo), "Writing crops"))
    return placed


def _free(out: Path, path: Path) -> Path:
    while os.path.lexists(out / path):
        path = path.with_name(f"_{path.name}")
    return path
