"""The options and the output that the benchmarks share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.output import note, say, say_json, say_table

if TYPE_CHECKING:
    from mien.evaluation.table import Row

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The database.")]
All = Annotated[bool, typer.Option("--all", help="Run the publication's whole comparison.")]
Report = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write the table and the plots to this folder.")
]
Methods = Annotated[
    list[str] | None,
    typer.Option("--method", metavar="MODULE:OBJECT", help="Add your own method; repeatable."),
]
Features = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE.npz", help="Add your own features; repeatable."),
]


def show_rows(rows: Iterable[Row], as_json: bool, report: Path | None) -> None:
    """Print JSON as each row comes, or tables at the end, and write the report's tables. A run that
    fails or is stopped keeps the rows that it has."""
    from mien.evaluation.table import check_report_folder, tables, write_tables

    if report:
        check_report_folder(report)
    done = []
    try:
        for row in rows:
            done.append(row)
            if as_json:
                say_json(row.to_json())
            if report:
                write_tables(done, report)
    finally:
        for title, header, cells, notes in () if as_json else tables(done):
            if title:
                say(title)
            say_table(header, cells)
            for text in notes:
                say(text)
    if report:
        note(f"Wrote the report to {report}")
