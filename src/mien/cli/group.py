"""`mien group`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import inputs, options
from mien.cli.output import batch, count, fail, note, say
from mien.cli.spreadsheet import results_as

if TYPE_CHECKING:
    from mien.pipeline.grouping import Grouping

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Keep a folder of face crops for each person here."),
]
Kept = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Keep the faces in this gallery. [default: one in --out]"),
]
MinPhotos = Annotated[
    int, typer.Option(min=1, metavar="N", help="People seen fewer times share one folder.")
]

_HOLDS_PHOTOS = "--out {} must not hold the photos; give it a folder of its own"
_COLUMNS = "path", "x", "y", "width", "height", "group", "crop", "problem", "error"


def group(
    paths: options.Paths,
    out: Out = None,
    gallery: Kept = None,
    min_photos: MinPhotos = 3,
    fmr: options.Fmr = 0.001,
    exclude: options.Exclude = None,
    left_out: options.ListLeftOut = False,
    cropped: options.Cropped = False,
    no_cache: options.NoCache = False,
    model: options.ModelOption = "default",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Sort the faces in photos by person."""
    from mien.cli.group_overview import SHEET, check_overview, write_overview
    from mien.gallery import scanning
    from mien.gallery.folders.view import as_grouping, open_view, refresh
    from mien.images import Picture
    from mien.pipeline.grouping import group_found

    results = results_as(as_json, as_csv, _COLUMNS)
    engine, work = inputs.engine(model, fmr), batch(jobs, scheduler)
    if out:
        _check_out(out, paths)
    found = inputs.pictures(paths, exclude, results, left_out)
    if out:
        if not (found := [path for path in found if not _real(path).is_relative_to(_real(out))]):
            fail(_HOLDS_PHOTOS.format(out))
        check_overview(out)
        with open_view(out, engine, gallery, work) as view:
            grouping = refresh(view, found, cropped, min_photos, no_cache, work)
            write_overview(out, grouping)
    elif gallery:
        with inputs.gallery_to_fill(gallery, engine) as opened:
            scanned = scanning.scan(opened.workplace, found, cropped, no_cache, work)
        grouping = as_grouping(scanned, crops={})
    else:
        faces = work.attempt(
            lambda path: engine.detect(Picture(path, lazy=True), cropped=cropped),
            found,
            "Finding faces",
        )
        grouping = group_found(found, list(faces), engine.model.calibration, engine.fmr, work)

    for path, photo in zip(found, grouping.photos, strict=True):
        if photo.error:
            results.error({"path": path}, photo.error, path)
        else:
            results.add({"path": path, "faces": [face.to_json() for face in photo.faces]})
    if not as_json and not as_csv and results.done:
        _show(grouping, min_photos, with_photos=not out)
    if out and results.done:
        note(f"Wrote {out / SHEET}. Rename a folder to name its person.")
    results.finish()


def _check_out(out: Path, given: Sequence[str]) -> None:
    if missing := [path for path in given if not os.path.lexists(path)]:
        fail(f"{missing[0]}: no such file or folder; {out} is left as it is")
    if os.path.lexists(out) and not out.is_dir():
        fail(f"--out {out}: not a folder")
    if any(_real(path).is_relative_to(_real(out)) for path in given):
        fail(_HOLDS_PHOTOS.format(out))


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _show(grouping: Grouping, min_photos: int, with_photos: bool) -> None:
    """The people who have a folder; or, without folders, those who would, and their photos."""
    from mien.recognition.grouping.names import OTHERS

    faces = [face for photo in grouping.photos for face in photo.faces]
    shown = set()
    for one in grouping.groups:
        has_folder = any(face.crop and not face.crop.startswith(f"{OTHERS}/") for face in one.faces)
        if has_folder or (with_photos and len(one.faces) >= min_photos):
            shown.add(one.name)
            say(f"{one.name}: {count(len(one.faces), 'photo')}")
            for face in one.faces if with_photos else ():
                x, y, *_ = face.box or (0, 0)
                say(f"  {face.path}  at ({x:.0f}, {y:.0f})")
    rare = sum(face.group is not None and face.group not in shown for face in faces)
    loose = sum(face.group is None for face in faces)
    totals = f"{count(len(faces), 'face')} in {count(len(grouping.photos), 'photo')}"
    say(f"{totals}: {count(len(shown), 'person', 'people')}.")
    if rare:
        say(f"{count(rare, 'face')} of people seen fewer than {min_photos} times (--min-photos).")
    if loose:
        say(f"{count(loose, 'face')} too poor to judge, or set aside.")
