"""Lists of photo pairs: a user's CSV, and LFW's official lists."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePath
from typing import NamedTuple
from unicodedata import normalize

from mien.datasets.tables import read_table, read_text
from mien.errors import DataError
from mien.names import name_key


@dataclass(frozen=True)
class ListedPair:
    """A row of a pairs CSV: the names as written, and the files that they stand for."""

    line: int
    names: tuple[str, str]
    paths: tuple[str, str]


class LabelledPair(NamedTuple):
    a: str
    b: str
    same: bool
    fold: int  # -1 if the list gives none


_LABEL_COLUMNS = ("same", "label", "match")
_LABELS: dict[float | str, bool] = dict.fromkeys((1, "true", "yes", "y", "same", "match"), True)
_LABELS |= dict.fromkeys((0, -1, "false", "no", "n", "different", "mismatch"), False)


def read_pairs(path: str | os.PathLike[str]) -> list[ListedPair]:
    """The rows of a CSV with the columns `a` and `b`, which are relative to the file itself."""
    files = _ListedFiles(path)
    return [
        ListedPair(line, (row["a"], row["b"]), files.pair(line, row))
        for line, row in read_table(path, ("a", "b"))
    ]


def read_labelled_pairs(path: Path) -> list[LabelledPair]:
    """As `read_pairs`, with the column `same` and, optionally, `fold`."""
    pairs, folds, files = [], dict[str, int](), _ListedFiles(path)
    for line, row in read_table(path, ("a", "b")):
        column = next((name for name in _LABEL_COLUMNS if name in row), None)
        if column is None:
            raise DataError(f"{path}: no column named same, which says 1 or 0 for each pair")
        if (same := _label(row[column])) is None:
            raise DataError(f"{path}, line {line}: {column} must be 1 or 0, not {row[column]!r}")
        if empty := [name for name in ("a", "b", "fold") if row.get(name) == ""]:
            raise DataError(f"{path}, line {line}: the cell {empty[0]} is empty")
        fold = folds.setdefault(name_key(row["fold"]), len(folds)) if "fold" in row else -1
        pairs.append(LabelledPair(*files.pair(line, row), same, fold))
    return pairs


def _label(cell: str) -> bool | None:
    try:
        return _LABELS.get(float(cell.replace("−", "-")))
    except ValueError:
        return _LABELS.get(cell.casefold())


class _ListedFiles:
    """Finds the files that a list names, though it was typed on another system than theirs."""

    def __init__(self, listing: str | os.PathLike[str]) -> None:
        self._listing, self._base = listing, os.path.dirname(listing)
        self._folders: dict[str, dict[str, list[str]]] = {}

    def pair(self, line: int, row: dict[str, str]) -> tuple[str, str]:
        return self._find(line, row["a"]), self._find(line, row["b"])

    def _find(self, line: int, name: str) -> str:
        """A missing file keeps its name, so that only its own pairs fail."""
        if os.path.exists(written := os.path.join(self._base, name)):
            return written
        name = name.replace("\\", os.sep)  # a list made on Windows
        if os.path.exists(written := os.path.join(self._base, name)):
            return written
        fitting = [self._base]
        for part in PurePath(name).parts:
            fitting = [path for folder in fitting for path in self._entries_like(part, folder)]
        same_case = [
            path for path in fitting if normalize("NFC", path) == normalize("NFC", written)
        ]
        fitting = same_case or fitting
        if len(fitting) > 1:
            raise DataError(
                f"{self._listing}, line {line}: {name} could be {' or '.join(sorted(fitting))}; "
                "spell it exactly, or rename one"
            )
        return fitting[0] if fitting else written

    def _entries_like(self, name: str, folder: str) -> list[str]:
        if folder not in self._folders:
            self._folders[folder] = defaultdict(list)
            with suppress(OSError):
                for entry in os.listdir(folder or os.curdir):
                    self._folders[folder][name_key(entry)].append(entry)
        entries = self._folders[folder][name_key(name)] or [name]  # no folder lists ".." or "/"
        paths = [os.path.join(folder, entry) for entry in entries]
        return [path for path in paths if os.path.exists(path)]


def read_lfw_pairs(folder: Path, list_name: str = "pairs.txt") -> list[LabelledPair]:
    """One of LFW's pair lists. It lies among the people's folders, or beside their parent."""
    places = [place for place in (folder, folder.parent) if (place / list_name).is_file()]
    if not places:
        raise DataError(f"{folder}: expected LFW, with {list_name} and a folder for each person")
    listing = places[0] / list_name
    root = folder / "lfw" if (folder / "lfw").is_dir() else folder
    rows = [line.split() for line in read_text(listing).splitlines()]
    rows = [row for row in rows if row]
    try:
        *folds, per_fold = map(int, rows[0])
        pairs = []
        for index, row in enumerate(rows[1:]):
            a, a_number, b, b_number = (row[0], row[1], row[0], row[2]) if len(row) == 3 else row
            files = [
                str(root / name / f"{name}_{int(number):04}.jpg")
                for name, number in ((a, a_number), (b, b_number))
            ]
            pairs.append(LabelledPair(files[0], files[1], len(row) == 3, index // (2 * per_fold)))
    except ValueError, IndexError, ZeroDivisionError:
        raise DataError(f"{listing}: not in the format of LFW's pair lists") from None
    if len(pairs) != (promised := 2 * per_fold * (folds[0] if folds else 1)):
        raise DataError(f"{listing}: its first line promises {promised} pairs; it has {len(pairs)}")
    return pairs


def read_cfp_pairs(folder: Path, profiles: bool = False) -> list[LabelledPair]:
    """CFP's ten folds of frontal pairs, or of a frontal photo and a profile."""
    protocol = folder / "Protocol"

    def numbered(view: str) -> dict[str, str]:
        rows = (line.split() for line in read_text(protocol / f"Pair_list_{view}.txt").splitlines())
        return {row[0]: os.path.normpath(protocol / row[-1]) for row in rows if row}

    firsts, seconds = numbered("F"), numbered("P" if profiles else "F")
    pairs = []
    for fold, same in product(range(10), (True, False)):
        split = protocol / "Split" / ("FP" if profiles else "FF") / f"{fold + 1:02}"
        listing = split / ("same.txt" if same else "diff.txt")
        try:
            for a, b in (line.split(",") for line in read_text(listing).split()):
                pairs.append(LabelledPair(firsts[a], seconds[b], same, fold))
        except KeyError, ValueError:
            raise DataError(f"{listing}: not in the format of CFP's pair lists") from None
    return pairs
