"""Finding the pictures among files and folders."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath

from mien.errors import PictureError
from mien.images.decoding import open_file

_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pnm"),
)


def find_pictures(
    paths: Iterable[str | os.PathLike[str]], exclude: Sequence[str] = ()
) -> list[str]:
    """The given files, and the pictures in the given folders, searched recursively in name order.

    In a folder, hidden files, `@eaDir` and non-pictures are passed over. A file that is named like
    a picture is kept even if it is none, and so is a folder that cannot be listed, so that the
    damage is reported when they are opened. `exclude` holds shell patterns, matched by their
    `name_key` against a name or the last parts of a path.
    """
    patterns = [name_key(PurePath(pattern).as_posix()) for pattern in exclude]

    def excluded(path: str) -> bool:
        parts = name_key(PurePath(path).as_posix()).split("/")
        return any(
            fnmatchcase("/".join(parts[-pattern.count("/") - 1 :]), pattern) for pattern in patterns
        )

    def search(folder: str, parents: frozenset[str]) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in parents:  # a link back up the tree
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            yield folder
            return
        for entry in entries:
            if is_hidden(entry.name) or (patterns and excluded(entry.path)):
                continue
            if os.path.isdir(entry):
                yield from search(entry.path, parents | {real})
            elif _is_picture(entry.path):
                yield entry.path

    found: list[str] = []
    for path in [os.fspath(given) for given in paths]:
        if os.path.isdir(path):
            found.extend(search(path, frozenset()))
        elif not excluded(path):
            found.append(path)
    return found


def name_key(name: str) -> str:
    """What is equal for names that people take for the same: in any letter case, with any kind of
    space, and with an "ë" as one character (as typed) or as two (as macOS stores it)."""
    folded = unicodedata.normalize("NFD", name).casefold()
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", folded))


def is_hidden(name: str) -> bool:
    """Whether a file or folder belongs to the system rather than to the user."""
    return name.startswith(".") or name == "@eaDir"


def _is_picture(path: str) -> bool:
    named_so = path.lower().endswith(_SUFFIXES)
    if not os.path.isfile(path):  # a pipe would block; a broken link is worth an error
        return named_so and not os.path.exists(path)
    if named_so:
        return True
    try:
        with open_file(path):
            return True
    except PictureError:
        return False
