"""Reading text and CSV files as people and spreadsheets save them."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer

from mien.errors import DataError


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    text = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if text is None:
        raise DataError(f"{path}: not a text file; save it as UTF-8")
    return str(text)


def read_table(
    path: str | os.PathLike[str], columns: Sequence[str]
) -> list[tuple[int, dict[str, str]]]:
    """The line number and the cells of each row under the header that names `columns`.

    The header may use any letter case, order and common separator, and have other columns and a
    title above it. Empty rows and repeats of the header are passed over; cells are trimmed.
    """
    lines = io.StringIO(read_text(path), newline=None).readlines()
    try:
        for start, line in enumerate(lines):
            for separator in ",;\t|":
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                header = [cell.strip().casefold() for cell in cells]
                if set(columns) <= set(header):
                    return _rows(path, lines, start + 1, separator, header, columns)
    except csv.Error as error:
        raise DataError(f"{path}: not a CSV file: {error}") from None
    raise DataError(f"{path}: no header row with the columns {', '.join(columns)}")


def _rows(
    path: str | os.PathLike[str],
    lines: list[str],
    start: int,
    separator: str,
    header: list[str],
    columns: Sequence[str],
) -> list[tuple[int, dict[str, str]]]:
    for column in columns:
        if header.count(column) > 1:
            raise DataError(f"{path}: two columns are named {column}")
    rows = []
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells, number = [cell.strip() for cell in row], start + reader.line_num
        if any(cells[len(header) :]):
            raise DataError(
                f"{path}, line {number}: more cells than the header has; "
                f"put quotes around a value that contains {separator!r}"
            )
        if any(cells) and [cell.casefold() for cell in cells] != header:
            named = dict(zip(header, cells, strict=False))  # a row may end early
            rows.append((number, dict.fromkeys(header, "") | named))
    return rows
