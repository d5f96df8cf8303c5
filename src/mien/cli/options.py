"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

Paths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Pictures, or folders to search for them.")
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Pass over files and folders of this name; repeatable."),
]
ListLeftOut = Annotated[
    bool, typer.Option("--left-out", help="List the files that were left out, and why.")
]
ModelOption = Annotated[
    str, typer.Option(metavar="NAME_OR_PATH", help="default, classic, sface, or a model file.")
]
Fmr = Annotated[
    float, typer.Option(metavar="RATE", help="The share of strangers that may be called the same.")
]
Cropped = Annotated[
    bool, typer.Option("--cropped", help="The picture is the face: do not search for it.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Cores to use. [default: all]")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines, an object for each input.")]
Draw = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write marked copies, of at most 1,600 pixels, here."),
]
NoCache = Annotated[
    bool, typer.Option("--no-cache", help="Analyse every photo, also those that the gallery knows.")
]
Csv = Annotated[bool, typer.Option("--csv", help="Print a table for a spreadsheet.")]
GalleryFile = Annotated[Path, typer.Option("--gallery", metavar="FILE", help="The gallery's file.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster's machines.")
]
