"""`mien find`."""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import inputs, options
from mien.cli.output import DONE, SOME_FAILED, count, fail, note, period, printable, say_json

if TYPE_CHECKING:
    from mien.gallery import KnownPhoto

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[NAME]...", help="People, or labels of unnamed groups."),
]
Like = Annotated[
    str | None, typer.Option(metavar="PHOTO", help="Whoever is this photo's main face.")
]
Since = Annotated[
    str | None, typer.Option(metavar="DATE", help="From 2019, 2019-07 or 2019-07-14 on.")
]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to the end of this.")]
Copy = Annotated[Path | None, typer.Option(metavar="DIR", help="Copy the photos here.")]
Link = Annotated[Path | None, typer.Option(metavar="DIR", help="Make links to the photos here.")]
Null = Annotated[bool, typer.Option("--null", "-0", help="End each path with NUL, for xargs -0.")]


def find(
    gallery: options.GalleryFile,
    names: Names = None,
    like: Like = None,
    since: Since = None,
    until: Until = None,
    copy: Copy = None,
    link: Link = None,
    null: Null = False,
    model: options.ModelOption = "default",
    as_json: options.Json = False,
) -> None:
    """Print the photos that show all of these people, by date."""
    from mien.gallery import finding, people
    from mien.gallery.store import Store

    if not (names or like or since or until):
        fail("give a NAME, --like PHOTO, --since or --until")
    if copy and link:
        fail("give either --copy or --link")
    names = names or []
    if like:
        from mien.gallery import Gallery

        with Gallery(gallery, inputs.engine(model), create=False) as opened:
            photos = opened.find(*names, like=like, since=since, until=until)
            with opened.workplace.transaction() as sql:
                names = [people.known(sql, name).name for name in names]
    else:  # needs no model, which takes a second to load
        with closing(Store(gallery, None)) as store, store.transaction() as sql:
            photos = finding.find(sql, names, since, until)
            names = [people.known(sql, name).name for name in names]

    at_hand = [photo for photo in photos if not photo.offline]
    failures = _give(at_hand, folder, bool(link)) if (folder := copy or link) else 0
    if as_json:
        for photo in photos:
            say_json(photo.to_json())
    else:
        _print_paths(at_hand, names, null)
    if offline := len(photos) - len(at_hand):
        note(f"{count(offline, 'more photo')} offline: the file or its drive is missing.")
    elif not photos:
        note(
            "No photo was found."
            + (" Those without a date never match one." if since or until else "")
        )
    sys.exit(SOME_FAILED if failures else DONE)


def _print_paths(photos: Sequence[KnownPhoto], names: Sequence[str], null: bool) -> None:
    """A pipe gets each path's very bytes. A line break would make two paths of one. A video's times
    go to standard error, and so stay out of a pipe."""
    if not null and any("\n" in photo.path for photo in photos):
        note("A path has a line break, and is printed with \\n; --null gives it as it is.")
    for photo in photos:
        path = photo.path
        shown = printable(path) if sys.stdout.isatty() or (not null and "\n" in path) else path
        sys.stdout.buffer.write(os.fsencode(shown) + (b"\0" if null else b"\n"))
        if lines := _times(photo, names):
            sys.stdout.flush()
            note(*(line if sys.stdout.isatty() else f"{line} in {path}" for line in lines))


def _times(video: KnownPhoto, names: Sequence[str]) -> list[str]:
    """Of those who were sought by name, or else of everyone."""
    times = defaultdict[str, list[str]](list)
    for face in video.faces:
        if face.span and face.group:
            times[face.group].append(period(face.span.start, face.span.end))
    sought = [group for group in times if group in names] or times
    return [f"  {group}: {', '.join(times[group])}" for group in sought]


def _give(photos: Sequence[KnownPhoto], folder: Path, as_links: bool) -> int:
    """Returns the number that failed."""
    from mien.gallery.exporting import export

    errors = export([photo.path for photo in photos], folder, as_links)
    note(*(f"error: {path}: {cause}" for path, cause in errors.items()))
    note(f"{count(len(photos) - len(errors), 'photo')} in {folder}.")
    return len(errors)
