"""The rows that every benchmark gives, and the files that a report keeps them in."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.errors import DataError
from mien.storage import check_writable, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REPORT_FILE = re.compile(
    r"table\.md|(table|scores|errors|match-rank|roc)\.csv"
    r"|(roc|histograms|curves|match-rank|pyramid|fits-.*|modes-.*)\.png"
)


@dataclass(frozen=True)
class Row:
    """One method under one protocol.

    `figures` starts with `accuracy` or `error`, then `standard_error`; shares are in percent.
    Rows of one `section` make one table.
    """

    dataset: str
    protocol: str
    method: str
    figures: dict[str, float]
    section: str = ""
    note: str = ""

    def to_json(self) -> dict[str, Any]:
        names = {"dataset": self.dataset, "protocol": self.protocol, "method": self.method}
        figures = {name: _plain(value) for name, value in self.figures.items()}
        texts = {"section": self.section, "note": self.note}
        return names | figures | {name: text for name, text in texts.items() if text}


def standard_error(values: Any) -> float:
    """Of the mean of independent values; 0 for a single one."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0


def tables(rows: Sequence[Row]) -> Iterator[tuple[str, list[str], list[list[str]], list[str]]]:
    """Each section's title, header, cells and distinct notes."""
    for section in dict.fromkeys(row.section for row in rows):
        some = [row for row in rows if row.section == section]
        names = list(dict.fromkeys(name for row in some for name in row.figures))
        header = ["dataset", "protocol", "method", *(name.replace("_", " ") for name in names)]
        cells = [
            [row.dataset, row.protocol, row.method, *(_cell(row.figures.get(n)) for n in names)]
            for row in some
        ]
        yield section, header, cells, list(dict.fromkeys(row.note for row in some if row.note))


def check_report_folder(folder: Path) -> None:
    """A report may replace an earlier one, but no other file that has one of its names."""
    table = folder / "table.csv"
    check_writable(table)
    if table.is_file() and table.read_bytes().startswith(b"dataset,protocol,method,"):
        return
    if taken := [path for path in folder.iterdir() if _REPORT_FILE.fullmatch(path.name.lower())]:
        raise DataError(f"{taken[0]} is not from a report of mien; give another folder")


def write_tables(rows: Sequence[Row], folder: Path) -> None:
    """Write `table.md` for people and `table.csv` for programs."""
    lines = []
    for title, header, cells, notes in tables(rows):
        lines += [f"## {_markdown(title)}", ""] if title else []
        lines += [
            f"| {' | '.join(map(_markdown, row))} |"
            for row in (header, ["---"] * len(header), *cells)
        ]
        lines += ["", *(f"{_markdown(note)}\n" for note in notes)]
    with replacing(folder / "table.md") as file:
        file.write("\n".join(lines).encode(errors="backslashreplace"))
    write_csv([row.to_json() for row in rows], folder / "table.csv")


def write_csv(records: Sequence[dict[str, Any]], path: Path, private: bool = False) -> None:
    """Write records so that a spreadsheet takes none of their text for a formula."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for r in records for key in r)))
    writer.writeheader()
    writer.writerows({key: inert(value) for key, value in r.items()} for r in records)
    with replacing(path, private) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def write_figure(figure: Figure, path: Path, dpi: int = 110) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=dpi)


def inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _markdown(text: str) -> str:
    return "".join(f"\\{char}" if char in "\\|<[*`" else char for char in " ".join(text.split()))


def _plain(value: float) -> float:
    return int(value) if isinstance(value, int | np.integer) else round(float(value), 4)


def _cell(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int | np.integer) else f"{value:.2f}"
