"""`mien enroll`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import inputs
from mien.cli.options import (
    Cropped,
    Csv,
    Exclude,
    GalleryFile,
    Jobs,
    Json,
    ListLeftOut,
    ModelOption,
    Scheduler,
)
from mien.cli.output import Results, batch, note, when
from mien.cli.spreadsheet import results_as

if TYPE_CHECKING:
    from mien.gallery import Enrolment

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH...", help="A folder with a folder for each person; with --name, their photos."
    ),
]
Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="Who all of the photos show.")
]
Force = Annotated[
    bool, typer.Option("--force", help="File a photo even if it contradicts the person's others.")
]


def enroll(
    paths: Sources,
    gallery: GalleryFile,
    name: Name = None,
    force: Force = False,
    exclude: Exclude = None,
    left_out: ListLeftOut = False,
    cropped: Cropped = False,
    model: ModelOption = "default",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Add people to a gallery, which is made if it is missing."""
    from mien.gallery.folders.enrolling import enroll_crops, folder_entries, nobody_in
    from mien.gallery.people import checked_name
    from mien.images.folders import is_group_output, search

    results = results_as(as_json, as_csv, ("path", "name", "added", "note", "error"))
    if name is None:
        folders = {path: folder_entries(path, exclude or ()) for path in paths}
        results.omit(search(paths, exclude or ()).left_out, left_out)
    else:
        found = inputs.pictures(paths, exclude, results, left_out)
        folders = {"": [(checked_name(name), path, None) for path in found]}
    with inputs.gallery_to_fill(gallery, inputs.engine(model)) as opened, inputs.one_blas_thread():
        work, crops = batch(jobs, scheduler), dict[str, "Enrolment"]()
        for folder in filter(is_group_output, folders if name is None else ()):
            crops |= enroll_crops(folder, folders[folder], opened, work)
        entries = [entry for some in folders.values() for entry in some]
        if not entries:
            raise nobody_in(paths[0])
        photos = [entry for entry in entries if entry[1] not in crops]
        coming = opened.enroll_all(photos, cropped=cropped, force=force, batch=work)
        for _, path, _ in entries:
            _report(crops.get(str(path)) or next(coming), results)
        next(coming, None)  # which sorts the gallery's other faces
    results.finish()


def _report(done: Enrolment, results: Results) -> None:
    from mien.gallery.enrolment import DOUBTED

    path = str(done.path)
    if done.error and not done.added:
        results.error(
            {"path": path}, done.error if done.name else "it is in no person's folder", path
        )
        if done.code == DOUBTED:
            note("  --force files it all the same.")
    else:
        remark = done.note if done.added else "already enrolled"
        line = f"{path}: {done.name}{''.join(map(when, done.spans))}"
        results.add(done.to_json(), line + (f"  ({remark})" if remark else ""), error=done.error)
