"""`mien gallery`: upkeep."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import inputs
from mien.cli.options import Csv, GalleryFile, Jobs, Json, ModelOption
from mien.cli.output import Results, batch, count, fail, say_table
from mien.cli.spreadsheet import results_as

if TYPE_CHECKING:
    from mien.gallery import Gallery

app = typer.Typer(help="List, correct, check and upgrade a gallery.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]
NewName = Annotated[str, typer.Argument(metavar="NEW_NAME")]
Whose = Annotated[str | None, typer.Argument(metavar="[NAME]", help="List this person's photos.")]
PhotoId = Annotated[
    int | None, typer.Option(metavar="ID", help="Only this photo, from `mien gallery list NAME`.")
]
Merge = Annotated[bool, typer.Option("--merge", help="If the new name is taken, join the two.")]
Drop = Annotated[bool, typer.Option("--drop", help="Give up faces that have no stored crop.")]
Target = Annotated[
    str, typer.Option("--model", metavar="NAME_OR_PATH", help="The model to move to.")
]


def existing(path: Path, model: str = "default") -> "Gallery":
    from mien.gallery import Gallery

    return Gallery(path, inputs.engine(model), create=False)


@app.command("list")
def list_people(
    gallery: GalleryFile, name: Whose = None, as_json: Json = False, as_csv: Csv = False
) -> None:
    """List the people, or one person's photos."""
    columns = ("name", "photos") if name is None else ("id", "path")
    with existing(gallery) as opened:
        rows = opened.people() if name is None else opened.photos(name)
    records = [row.to_json() for row in rows]
    if as_json or as_csv:
        results = results_as(as_json, as_csv, columns)
        for record in records:
            results.add(record)
    else:
        say_table(columns, ([str(record[key] or "") for key in columns] for record in records))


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
    """Give a person another name."""
    with existing(gallery) as opened:
        person = opened.rename(name, new_name, merge=merge)
    text = f"{name} is now {person.name}, with {count(person.photos, 'photo')}."
    Results(as_json).add(person.to_json(), text)


@app.command()
def check(gallery: GalleryFile, model: ModelOption = "default", as_json: Json = False) -> None:
    """Look for damage, and for photos under the wrong name."""
    with existing(gallery, model) as opened:
        health = opened.check()
    Results(as_json).add(
        health.to_json(),
        f"{count(health.people, 'person', 'people')}, {count(health.photos, 'photo')}, "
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
