"""`mien gallery`: naming, correcting and upkeep."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import inputs
from mien.cli.options import Csv, GalleryFile, Jobs, Json, ModelOption
from mien.cli.output import Results, batch, count, fail, note, say_table
from mien.cli.spreadsheet import results_as

if TYPE_CHECKING:
    from mien.gallery import Gallery, Person

app = typer.Typer(
    help="Name and correct a gallery's faces, and look after it.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(metavar="NAME")]
NewName = Annotated[str, typer.Argument(metavar="NEW_NAME")]
Whose = Annotated[str | None, typer.Argument(metavar="[NAME]", help="List this person's photos.")]
PhotoId = Annotated[
    int | None, typer.Option(metavar="ID", help="Only this photo, from `mien gallery list NAME`.")
]
Unnamed = Annotated[bool, typer.Option("--unnamed", help="List the groups that have no name yet.")]
FaceIds = Annotated[
    list[int], typer.Argument(metavar="ID...", help="From `gallery list NAME`, or from --json.")
]
Under = Annotated[
    list[Path] | None, typer.Argument(metavar="[DIR]...", help="Only files in these folders.")
]
Adobe = Annotated[bool, typer.Option("--adobe", help="Name sidecars a.xmp, as Lightroom needs.")]
Limit = Annotated[int, typer.Option(min=1, metavar="N", help="The most to print.")]
Merge = Annotated[bool, typer.Option("--merge", help="If the new name is taken, join the two.")]
Drop = Annotated[bool, typer.Option("--drop", help="Give up faces that have no stored crop.")]
Target = Annotated[
    str, typer.Option("--model", metavar="NAME_OR_PATH", help="The model to move to.")
]


def existing(path: Path, model: str = "default") -> Gallery:
    from mien.gallery import Gallery

    return Gallery(path, inputs.engine(model), create=False)


@app.command("list")
def list_people(
    gallery: GalleryFile,
    name: Whose = None,
    unnamed: Unnamed = False,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """List the people, or one person's photos."""
    columns = ("name", "photos") if name is None else ("id", "path", "confirmed")
    with existing(gallery) as opened:
        if name is None:
            records = [one.to_json() for one in (opened.unnamed() if unnamed else opened.people())]
        else:
            records = [photo.to_json() for photo in opened.photos(name)]
    if as_json or as_csv:
        results = results_as(as_json, as_csv, columns)
        for record in records:
            results.add(record)
    else:
        say_table(columns, ([_cell(record[key]) for key in columns] for record in records))


def _cell(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value or "")


@app.command()
def assign(
    name: Name,
    ids: FaceIds,
    gallery: GalleryFile,
    model: ModelOption = "default",
    as_json: Json = False,
) -> None:
    """Say that these faces are this person. Their other photos follow."""
    with existing(gallery, model) as opened:
        _show(opened.assign(name, ids), as_json)


@app.command()
def reject(
    name: Name,
    ids: FaceIds,
    gallery: GalleryFile,
    model: ModelOption = "default",
    as_json: Json = False,
) -> None:
    """Say that these faces are not this person."""
    with existing(gallery, model) as opened:
        _show(opened.reject(name, ids), as_json)


def _show(person: Person, as_json: bool) -> None:
    Results(as_json).add(
        person.to_json(), f"{person.name} now has {count(person.photos, 'photo')}."
    )


@app.command()
def questions(
    gallery: GalleryFile, limit: Limit = 20, model: ModelOption = "default", as_json: Json = False
) -> None:
    """List doubtful faces and likely merges; `assign` and `reject` answer them."""
    results = Results(as_json)
    with existing(gallery, model) as opened:
        for asked in opened.questions(limit):
            ids = " ".join(map(str, asked.faces))
            results.add(asked.to_json(), f"Is {asked.group} {asked.name}? Face ids: {ids}")
    if not results.done:
        note("There is nothing to ask.")
    elif not as_json:
        note("`mien find GROUP` shows a group. Answer with `gallery assign|reject NAME ID...`.")


@app.command()
def xmp(gallery: GalleryFile, adobe: Adobe = False, as_json: Json = False) -> None:
    """Bring the XMP sidecars beside the photos up to date with the gallery's names."""
    with existing(gallery) as opened:
        done, results = opened.write_xmp(adobe=adobe, batch=batch(None).local), Results(as_json)
    for one in done:
        if one.error:
            results.error({"path": one.path}, one.error, one.path)
        else:
            lines = [f"{one.sidecar}: written"] if one.changed else []
            results.add(one.to_json(), *lines, *([f"{one.path}: {one.note}"] if one.note else []))
    written = sum(one.changed for one in done)
    note(f"Wrote sidecars for {count(written, 'photo')}; {results.done - written:,} were current.")
    results.finish()


@app.command()
def prune(gallery: GalleryFile, under: Under = None, as_json: Json = False) -> None:
    """Forget the photos whose files are missing, with their faces. Plug in all drives first."""
    with existing(gallery) as opened:
        gone, results = opened.prune(under or ()), Results(as_json)
    for path in gone:
        results.add({"path": path}, path)
    note(f"Forgot {count(len(gone), 'path')}. A photo that was moved and scanned keeps its faces.")


@app.command()
def remove(name: Name, gallery: GalleryFile, photo: PhotoId = None, as_json: Json = False) -> None:
    """Erase a person, or one of their photos, from the file."""
    with existing(gallery) as opened:
        gone = opened.remove(name, photo)
    Results(as_json).add(gone.to_json(), f"Removed {count(gone.photos, 'photo')} of {gone.name}.")


@app.command()
def rename(
    name: Name, new_name: NewName, gallery: GalleryFile, merge: Merge = False, as_json: Json = False
) -> None:
    """Name an unnamed group, or give a person another name."""
    from mien.gallery.decisions import NameTakenError

    with existing(gallery) as opened:
        try:
            person = opened.rename(name, new_name, merge=merge)
        except NameTakenError as error:
            fail(f"{error}: give --merge")
    text = f"{name} is now {person.name}, with {count(person.photos, 'photo')}."
    Results(as_json).add(person.to_json(), text)


@app.command()
def undo(gallery: GalleryFile, as_json: Json = False) -> None:
    """Take back the latest naming or correction, whether it was made here or on the page."""
    with existing(gallery) as opened:
        action = opened.undo()
    Results(as_json).add(action.to_json(), f"Undone: {action.text}.")


@app.command()
def check(gallery: GalleryFile, model: ModelOption = "default", as_json: Json = False) -> None:
    """Look for damage, and for photos under the wrong name."""
    with existing(gallery, model) as opened:
        health = opened.check()
    Results(as_json).add(
        health.to_json(),
        f"{count(health.people, 'person', 'people')}, {count(health.photos, 'face')}, "
        f"model {health.model}{'' if health.damage else '; the file is sound'}.",
        *(f"warning: {text}" for text in health.warnings),
        *(f"damage: {text}" for text in health.damage),
    )
    if health.damage:
        fail(f"{gallery}: the gallery is damaged")


@app.command()
def upgrade(
    gallery: GalleryFile,
    model: Target = "default",
    drop: Drop = False,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Move to another model, without the original photos."""
    with existing(gallery, model) as opened:
        done = opened.upgrade(drop=drop, batch=batch(jobs).local)
    dropped = f", {done.dropped:,} dropped" if done.dropped else ""
    text = f"The gallery uses the model {done.model}; {count(done.photos, 'photo')} moved{dropped}."
    Results(as_json).add(done.to_json(), text)
