"""The manifest and the contact sheet of an output folder."""

import os
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from mien.errors import DataError
from mien.evaluation.table import write_csv
from mien.pipeline.grouping import GroupedFace, Grouping
from mien.recognition.grouping.names import OTHERS, is_unnamed
from mien.storage import replacing

MANIFEST, SHEET = "manifest.csv", "index.html"
_COLUMNS = "folder", "crop", "group", "path", "x", "y", "width", "height", "problem"
_NO_BOX = (None,) * 4  # of a face that format 1 enrolled, until its photo is scanned
_SHOWN = 200  # crops of one folder, so that a browser can open the sheet of a large collection

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="mien group">
"""
_INTRODUCTION = """<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="script-src 'none'">
<title>People</title>
<style>
:root { color-scheme: light dark; font-family: system-ui, sans-serif }
body { margin: 2rem auto; max-width: 80rem; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 1.6rem 0 .5rem; overflow-wrap: anywhere }
small, .unnamed { color: GrayText; font-weight: normal }
section div { display: flex; flex-wrap: wrap; gap: 4px; align-items: center }
img { width: 104px; height: 104px; object-fit: cover; border-radius: 6px; display: block }
</style>
<h1>People</h1>
<p>Rename a folder to name its person, and move a crop to correct a mistake. Then run
<code>mien group</code> again. A face links to its photo.</p>
"""


def check_overview(out: Path) -> None:
    """Refuse a folder in which the two names belong to files that mien did not write."""
    for name, start in ((MANIFEST, ",".join(_COLUMNS) + "\r\n"), (SHEET, _HEAD)):
        if os.path.lexists(path := out / name):
            with path.open("rb") as file:
                found = file.read(len(start))
            if found.strip() and found != start.encode():
                raise DataError(f"{path} is not mien's; move it, or give another folder")


def write_overview(out: Path, grouping: Grouping) -> None:
    """List the faces that have a crop, by folder."""
    loose = (face for photo in grouping.photos for face in photo.faces if not face.group)
    folders = defaultdict(list)
    for face in chain(*(group.faces for group in grouping.groups), loose):
        if face.crop:
            folders[face.crop.partition("/")[0]].append(face)
    ordered = sorted(folders.items(), key=lambda item: item[0] == OTHERS)
    rows = (
        (name, face.crop, face.group, _photo(face), *(face.box or _NO_BOX), face.problem)
        for name, some in ordered
        for face in some
    )
    write_csv([dict(zip(_COLUMNS, row, strict=True)) for row in rows], out / MANIFEST, private=True)
    sections = "".join(_section(name, some) for name, some in ordered)
    with replacing(out / SHEET, private=True) as file:
        file.write((_HEAD + _INTRODUCTION + sections).encode(errors="backslashreplace"))


def _photo(face: GroupedFace) -> str:
    """Empty for a face that was enrolled from a picture in memory."""
    return os.path.abspath(face.path) if face.path else ""


def _section(name: str, faces: Sequence[GroupedFace]) -> str:
    crops = list({face.crop: face for face in faces}.values())  # copies of a photo share theirs
    tiles = [_tile(face) for face in crops[:_SHOWN]]
    if len(crops) > _SHOWN:
        tiles.append(f'<a href="{_link(name)}/">and {len(crops) - _SHOWN:,} more</a>')
    title = f'<bdi class="{"unnamed" if is_unnamed(name) else "named"}">{escape(name)}</bdi>'
    heading = f"<h2>{title} <small>({len(crops):,})</small></h2>"
    return "\n".join([f"<section>{heading}<div>", *tiles, "</div></section>\n"])


def _tile(face: GroupedFace) -> str:
    photo = Path(_photo(face))
    label = escape(f"{photo.name} ({face.problem})" if face.problem else photo.name)
    image = f'<img src="{_link(face.crop or "")}" alt="{label}" title="{label}" loading="lazy">'
    return f'<a href="{photo.as_uri()}">{image}</a>' if face.path else image


def _link(path: str) -> str:
    return quote(os.fsencode(path))
