"""The rows that every benchmark gives, and the files that a report keeps them in."""

import csv
import io
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mien.errors import DataError
from mien.storage import check_writable, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REPORT_FILE = re.compile(
    r"table\.(md|tex)|(table|scores|errors|match-rank|roc)\.csv"
    r"|(roc|det|histograms|curves|match-rank)\.(png|pdf|svg)|(pyramid|fits-.*|modes-.*)\.png"
)
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {char: f"${char}$" for char in "<>|"}
    | {"×": r"$\times$", "→": r"$\rightarrow$", "°": r"$^\circ$", "[": "{[}"}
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
    """Write `table.md` for people, `table.tex` for papers and `table.csv` for programs."""
    write_csv([row.to_json() for row in rows], folder / "table.csv")
    for suffix, lines in (("md", _markdown_lines(rows)), ("tex", _latex_lines(rows))):
        with replacing(folder / f"table.{suffix}") as file:
            file.write("\n".join(lines).encode(errors="backslashreplace"))


def origin() -> str:
    """The version and the command that a report came from."""
    return f"mien {version('mien')}: {shlex.join(['mien', *sys.argv[1:]])}"


def _markdown_lines(rows: Sequence[Row]) -> Iterator[str]:
    for title, header, cells, notes in tables(rows):
        yield from [f"## {_markdown(title)}", ""] if title else []
        for row in (header, ["---"] * len(header), *cells):
            yield f"| {' | '.join(map(_markdown, row))} |"
        yield from ("", *(f"{_markdown(note)}\n" for note in notes))
    yield f"{_markdown(origin())}\n"


def _latex_lines(rows: Sequence[Row]) -> Iterator[str]:
    yield f"% {' '.join(origin().split())}"
    yield r"% Needs \usepackage{graphicx}, which shrinks a wide table to the page."
    for title, header, cells, notes in tables(rows):
        first, *rest = (" & ".join(map(_latex, row)) + r" \\" for row in (header, *cells))
        heading = ": ".join(filter(None, (cells[0][0], title.rstrip("."))))
        caption = _latex(" ".join([f"{heading}. Shares are in percent.", *notes]))
        yield rf"\begin{{table}}\centering\caption{{{caption}}}"
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield rf"\begin{{tabular}}{{lll{'r' * (len(header) - 3)}}}\hline"
        yield from (first + r" \hline", *rest, "\\hline\\end{tabular}}\\end{table}\n")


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


def write_plot(figure: Figure, stem: Path) -> None:
    """As PNG, PDF and SVG, each with its `origin` as its title."""
    for format in ("png", "pdf", "svg"):
        with replacing(stem.with_suffix(f".{format}")) as file:
            figure.savefig(file, format=format, dpi=110, metadata={"Title": ascii(origin())[1:-1]})


def line_style(number: int) -> dict[str, Any]:
    """The first is black. No two of the next 40 look alike."""
    if not number:
        return {"color": "k", "zorder": 3}
    dashes = ("-", "--", ":", "-.")[(number - 1) // 10 % 4]
    return {"color": f"C{number - 1}", "linestyle": dashes}


def inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _markdown(text: str) -> str:
    return "".join(f"\\{char}" if char in "\\|<[*`" else char for char in " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _plain(value: float) -> float:
    return int(value) if isinstance(value, int | np.integer) else round(float(value), 4)


def _cell(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int | np.integer) else f"{value:.2f}"
