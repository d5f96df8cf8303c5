"""What commands print, and the status they end with. Results go to standard output, and
everything else to standard error."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

from mien.errors import NO_FACE

if TYPE_CHECKING:
    from mien.batch import Batch
    from mien.cli.left_out import Omissions
    from mien.images.folders import LeftOut

DONE, NOT_SAME, NOTHING_DONE, SOME_FAILED = 0, 1, 2, 3

_DIRECTION_MARKS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: str) -> str:
    """`text` with the characters that would steer a terminal written out as escapes."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(char) in _DIRECTION_MARKS
        else char
        for char in text
    )


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def note(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    note(f"mien: {message}")
    sys.exit(NOTHING_DONE)


def say_json(record: dict[str, Any]) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    class RaisingConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit with status 1, which is a verdict here

    table = Table(*(Column(title, overflow="fold") for title in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    RaisingConsole(width=None if sys.stdout.isatty() else 200).print(table)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def period(start: float, end: float) -> str:
    """Like 0:03.2–1:05.0."""
    tenths = (divmod(round(10 * time), 600) for time in (start, end))
    return "–".join(f"{minutes}:{rest / 10:04.1f}" for minutes, rest in tenths)


def faces_line(path: str, faces: Sequence[Any]) -> str:
    from mien.images.decoding import is_video

    are_tracks = hasattr(faces[0], "end") if faces else is_video(path)
    return f"{path}: {count(len(faces), 'track' if are_tracks else 'face')}"


def when(face: Any) -> str:
    """What a line about a video's track begins with."""
    return f"  {period(face.start, face.end)}" if hasattr(face, "end") else ""


def batch(jobs: int | None, scheduler: str | None = None) -> Batch:
    """A batch that shows a progress bar if a person is watching."""
    from mien.batch import Batch
    from mien.batch.cluster import connect

    if scheduler:
        note(f"Connecting to {scheduler}, and waiting for a worker.")
        connect(scheduler)  # fails before anything is written
    plain = Batch(jobs, scheduler=scheduler, processes=True)
    return replace(plain, progress=_with_bar) if sys.stderr.isatty() else plain


def _with_bar(items: Iterable[Any], total: int, task: str) -> Iterator[Any]:
    if total < 3:
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # piped results must not end up beside the bar
    ) as bar:
        yield from bar.track(items, total, description=task)


class Results:
    """Prints each input's result or error as it comes, and knows the exit status."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.done = self.failed = self._partial = 0
        self.omissions: Omissions | None = None

    def omit(self, paths: list[tuple[str, LeftOut]], listed: bool) -> None:
        """End with these paths, and with those that give no face."""
        from mien.cli.left_out import Omissions

        self.omissions = Omissions(paths, listed)

    def add(self, record: dict[str, Any], *lines: str, error: str | None = None) -> None:
        """With an `error`, it is the result for the part of a video that could be read."""
        self.done += 1
        record = record | {"error": error} if error else record
        self._show(self.omissions.noted(record) if self.omissions else record, lines)
        if error:
            self._partial += 1
            note(f"error: {record['path']}: {error}")

    def _show(self, record: dict[str, Any], lines: Sequence[str]) -> None:
        if self._as_json:
            say_json(record)
        else:
            for line in lines:
                say(line)

    def error(self, inputs: dict[str, str], cause: str, label: str = "") -> None:
        self.failed += 1
        if self.omissions and cause == NO_FACE:
            self.omissions.add_faceless(inputs["path"])
        self._show_error(inputs, cause, label)

    def _show_error(self, inputs: dict[str, str], cause: str, label: str) -> None:
        if self._as_json:
            say_json({**inputs, "error": cause})
        else:
            note(f"error: {label}: {cause}" if label else f"error: {cause}")

    def finish(self) -> NoReturn:
        if self.omissions:
            note(*self.omissions.lines())
        failed, total = self.failed + self._partial, self.failed + self.done
        if not failed:
            sys.exit(DONE)
        if not self.done:
            sys.exit(NOTHING_DONE)
        if total > 1:
            note(f"{failed:,} of {total:,} inputs failed.")
        sys.exit(SOME_FAILED)
