"""`mien identify`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import drawings, inputs, options
from mien.cli.output import batch, faces_line, printable, when
from mien.cli.spreadsheet import results_as
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.gallery import Identification
    from mien.pipeline.face import Face
    from mien.pipeline.tracking.clips import Watched

Strangers = Annotated[
    float, typer.Option(metavar="RATE", help="The share of strangers that may get a name.")
]
Xmp = Annotated[
    bool, typer.Option("--xmp", help="Write the names to XMP sidecars beside the photos.")
]

_COLUMNS = "path", "x", "y", "width", "height", "name", "score", "threshold", "reason", "error"
_TIMES = "start", "end", "time"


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
    from mien.images.decoding import is_video
    from mien.matching.calibration import DEFAULT_RATE
    from mien.pipeline.tracking.clips import Watched
    from mien.storage.xmp import write_regions

    results = results_as(as_json, as_csv, _COLUMNS + (_TIMES if any(map(is_video, paths)) else ()))
    with (
        Gallery(gallery, inputs.engine(model, DEFAULT_RATE), create=False) as opened,
        inputs.one_blas_thread(),
    ):
        opened.identify([], fmr=fmr)  # a wrong model or rate is one error, not one for each photo
        found = inputs.pictures(paths, exclude, results, left_out, draw)
        targets = drawings.drawing_paths(found, draw)
        engine = opened.engine
        known = {} if no_cache or draw else stored_faces(opened.workplace, found, cropped)

        work = batch(jobs, scheduler)
        threads = work.decoders

        def detected(path: str) -> list[Any] | Watched:
            if is_video(path):
                return inputs.watched(engine, path, cropped, threads, routes=bool(draw))
            return engine.detect(Picture(path, lazy=True), cropped=cropped)

        def named(path: str, seen: list[Any] | Watched) -> list[Identification]:
            faces: list[Any] = seen.tracks if isinstance(seen, Watched) else seen
            answers = opened.identify(faces, fmr=fmr)
            if draw:
                _draw(path, seen, answers, targets[path])
            regions = [(a.name, a.box) for a in answers if a.name and a.box]
            if xmp and regions and not is_video(path):
                write_regions(path, regions, guessed=True)
            return answers

        done = work.attempt(detected, [p for p in found if p not in known], "Identifying")
        for path in found:
            try:
                if isinstance(seen := known[path] if path in known else next(done), MienError):
                    raise seen
                answers = named(path, seen)
            except MienError as error:
                results.error({"path": path}, str(error), path)
            else:
                record = {"path": path, "faces": [answer.to_json() for answer in answers]}
                cause = seen.error if isinstance(seen, Watched) else None
                results.add(record, faces_line(path, answers), *map(_line, answers), error=cause)
        next(done, None)
    results.finish()


def _draw(
    path: str,
    seen: list[Face] | Watched,
    answers: list[Identification],
    target: drawings.Drawing,
) -> None:
    from mien.images import Picture
    from mien.pipeline.drawing import draw_faces

    pairs = zip(seen if isinstance(seen, list) else seen.tracks, answers, strict=True)
    captions = [printable(answer.name or face.problem or "unknown") for face, answer in pairs]
    if isinstance(seen, list):
        drawings.save_drawing(draw_faces(Picture(path), seen, captions), target)
    else:
        drawings.save_video(seen, captions, target)


def _line(answer: Identification) -> str:
    x, y, *_ = answer.box or (0, 0)
    who = answer.name or f"unknown: {answer.reason}"
    place = f"{when(answer)}  at ({x:.0f}, {y:.0f})"
    return f"{place}  score {answer.score:.2f}, needs {answer.threshold:.2f}  {who}"
