"""`mien enroll`."""

from typing import Annotated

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
from mien.cli.output import batch, fail
from mien.cli.spreadsheet import results_as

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
    from mien.gallery import Gallery
    from mien.gallery.folders.entries import folder_entries
    from mien.gallery.records import checked_name
    from mien.gallery.store import IN_MEMORY

    if str(gallery) == IN_MEMORY:
        fail(f"--gallery {IN_MEMORY} would forget everyone when the command ends; give a file")
    results = results_as(as_json, as_csv, ("path", "name", "added", "note", "error"))
    if name is None:
        entries = [entry for path in paths for entry in folder_entries(path, exclude or ())]
        inputs.pictures(paths, exclude, results, left_out)
    else:
        found = inputs.pictures(paths, exclude, results, left_out)
        entries = [(checked_name(name), path, None) for path in found]
    with Gallery(gallery, inputs.engine(model)) as opened:
        for done in opened.enroll_all(
            entries, cropped=cropped, force=force, batch=batch(jobs, scheduler)
        ):
            path = str(done.path)
            if done.error:
                cause = done.error if done.name else "it is in no person's folder"
                results.error({"path": path}, cause, path)
            else:
                remark = done.note if done.added else "already enrolled"
                line = f"{path}: {done.name}" + (f"  ({remark})" if remark else "")
                results.add(done.to_json(), line)
    results.finish()
