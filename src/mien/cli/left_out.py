"""The closing count of what a command left out."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mien.errors import PictureError, pages_note
from mien.images.decoding import open_file
from mien.images.folders import LeftOut

_ONE_PAGE = ".jpg", ".jpeg", ".png", ".heic"  # most photos need no second look


@dataclass
class Omissions:
    """Paths with their causes. They are `listed` one by one, or only counted."""

    paths: list[tuple[str, LeftOut]]
    listed: bool

    def noted(self, record: dict[str, Any]) -> dict[str, Any]:
        """A photo's result, with a `note` if it is not of the whole file."""
        path = record["path"]
        if record.get("faces") == []:
            self.add_faceless(path)
        if not (unread := _unread_pages(path)):
            return record
        self.paths.append((path, LeftOut.PAGES))
        return record | {"note": "; ".join(filter(None, (record.get("note"), pages_note(unread))))}

    def add_faceless(self, path: str) -> None:
        self.paths.append((path, LeftOut.NO_FACE))

    def lines(self) -> Iterator[str]:
        """Files with further pages are always named: a table has no place for their `note`."""
        for wanted in LeftOut if self.listed else [LeftOut.PAGES]:
            yield from (f"{wanted}: {path}" for path, cause in self.paths if cause == wanted)
        if counts := Counter(cause for _, cause in self.paths):
            causes = ", ".join(f"{cause} {counts[cause]:,}" for cause in LeftOut if counts[cause])
            yield f"Left out: {causes}." + ("" if self.listed else " --left-out lists them.")
        if counts[LeftOut.VIDEO]:
            yield "A video is read if it is named directly, and by `mien scan`."


def _unread_pages(path: str) -> int:
    if not path.lower().endswith(_ONE_PAGE) and os.path.isfile(path):
        with suppress(PictureError), open_file(path) as reader:
            return reader.unread_pages
    return 0
