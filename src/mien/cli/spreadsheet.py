"""`--csv`: the JSON objects as rows."""

import csv
import io
import sys
from collections.abc import Sequence
from typing import Any

from mien.cli.output import Results, fail, printable


def results_as(as_json: bool, as_csv: bool, columns: Sequence[str]) -> Results:
    if as_json and as_csv:
        fail("give either --json or --csv")
    return _Spreadsheet(columns) if as_csv else Results(as_json)


class _Spreadsheet(Results):
    """A row for each input, or for each of its faces."""

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(as_json=False)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        self._writer = csv.DictWriter(sys.stdout, columns, extrasaction="ignore")
        self._writer.writeheader()

    def _show(self, record: dict[str, Any], lines: Sequence[str]) -> None:
        for face in record.get("faces") or [{}]:
            box = zip(("x", "y", "width", "height"), face.get("box") or (), strict=False)
            self._write(record | face | dict(box))

    def _show_error(self, inputs: dict[str, str], cause: str, label: str) -> None:
        self._write({**inputs, "error": cause})

    def _write(self, row: dict[str, Any]) -> None:
        from mien.evaluation.table import inert

        if sys.stdout.isatty():
            row = {key: printable(v) if isinstance(v, str) else v for key, v in row.items()}
        self._writer.writerow({key: inert(value) for key, value in row.items()})
        sys.stdout.flush()
