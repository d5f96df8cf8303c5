"""`mien identify`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import drawings, inputs, options
from mien.cli.output import batch, count, printable
from mien.cli.spreadsheet import results_as
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.gallery import Identification

Strangers = Annotated[
    float, typer.Option(metavar="RATE", help="The share of strangers that may get a name.")
]
Xmp = Annotated[
    bool, typer.Option("--xmp", help="Write the names to XMP sidecars beside the photos.")
]

_COLUMNS = "path", "x", "y", "width", "height", "name", "score", "threshold", "reason", "error"


def identify(
    paths: options.Paths,
    gallery: options.GalleryFile,
    draw: options.Draw = None,
    xmp: Xmp = False,
    fmr: Strangers = 0.01,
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
    """Name the faces of people who are in a gallery."""
    from mien.gallery import Gallery
    from mien.gallery.scanning import stored_faces
    from mien.images import Picture
    from mien.matching.calibration import DEFAULT_RATE
    from mien.pipeline.drawing import draw_faces
    from mien.pipeline.face import Face
    from mien.storage.xmp import write_regions

    results = results_as(as_json, as_csv, _COLUMNS)
    with Gallery(gallery, inputs.engine(model, DEFAULT_RATE), create=False) as opened:
        opened.identify([], fmr=fmr)  # a wrong model or rate is one error, not one for each photo
        found = inputs.pictures(paths, exclude, results, left_out, draw)
        targets = drawings.drawing_paths(found, draw)
        engine = opened.engine
        known = {} if no_cache or draw else stored_faces(opened.workplace, found, cropped)

        def detected(path: str) -> list[Face]:
            return engine.detect(Picture(path), cropped=cropped)

        def named(path: str, faces: list[Any] | MienError) -> list[Identification]:
            if isinstance(faces, MienError):
                raise faces
            answers = opened.identify([face.template for face in faces], fmr=fmr)
            answers = [replace(a, box=face.box) for a, face in zip(answers, faces, strict=True)]
            if draw:
                captions = [
                    printable(answer.name or face.problem or "unknown")
                    for face, answer in zip(faces, answers, strict=True)
                ]
                drawings.save_drawing(draw_faces(Picture(path), faces, captions), targets[path])
            if xmp and (regions := [(a.name, a.box) for a in answers if a.name and a.box]):
                write_regions(path, regions, guessed=True)
            return answers

        done = batch(jobs, scheduler).attempt(
            detected, [p for p in found if p not in known], "Identifying"
        )
        for path in found:
            try:
                answers = named(path, known[path] if path in known else next(done))
            except MienError as error:
                results.error({"path": path}, str(error), path)
            else:
                record = {"path": path, "faces": [answer.to_json() for answer in answers]}
                results.add(record, f"{path}: {count(len(answers), 'face')}", *map(_line, answers))
        next(done, None)
    results.finish()


def _line(answer: Identification) -> str:
    x, y, *_ = answer.box or (0, 0)
    who = answer.name or f"unknown: {answer.reason}"
    return f"  at ({x:.0f}, {y:.0f})  score {answer.score:.2f}, needs {answer.threshold:.2f}  {who}"
