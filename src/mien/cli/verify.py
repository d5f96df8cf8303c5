"""`mien verify`."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.batch import Batch
from mien.cli import drawings, inputs
from mien.cli.options import Cropped, Fmr, Jobs, Json, ModelOption, Scheduler
from mien.cli.output import DONE, NOT_SAME, Results, batch, fail
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.datasets.pairs import ListedPair
    from mien.matching.verdict import Match
    from mien.pipeline.engine import Engine, MainFace

Photos = Annotated[list[str] | None, typer.Argument(metavar="[A B]", help="Two pictures.")]
Pairs = Annotated[
    Path | None,
    typer.Option(metavar="CSV", help="A list with the columns a and b, relative to itself."),
]
Explain = Annotated[
    Path | None, typer.Option(metavar="PNG", help="Draw what speaks for and against.")
]


def verify(
    photos: Photos = None,
    pairs: Pairs = None,
    explain: Explain = None,
    fmr: Fmr = 0.001,
    cropped: Cropped = False,
    model: ModelOption = "default",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Are A and B the same person? Exit status 0: same; 1: different or unsure."""
    from mien.datasets.pairs import ListedPair, read_pairs

    if len(photos or ()) != (0 if pairs else 2):
        fail("give two pictures, A and B, or --pairs CSV")
    if pairs and explain:
        fail("--explain draws one pair, so it cannot go with --pairs")
    if explain:
        drawings.check_picture_output(explain)
    if photos:
        listed = [ListedPair(0, (photos[0], photos[1]), (photos[0], photos[1]))]
    elif pairs and not (listed := read_pairs(pairs)):
        fail(f"{pairs}: there are no pairs under the header")

    engine, results = inputs.engine(model, fmr), Results(as_json)
    work = Batch(jobs) if explain else batch(jobs, scheduler)
    find = partial(engine.main_face, cropped=cropped, keep=bool(explain))
    last = _verify_all(engine, listed, find, work, results)
    if pairs or last is None:
        results.finish()
    a, b, match = last
    if explain:
        from mien.pipeline.explain import explain as draw_explanation

        drawings.save_picture(draw_explanation(engine.model, a, b, match), explain, photos or ())
    sys.exit(DONE if match else NOT_SAME)


def _verify_all(
    engine: Engine,
    pairs: Sequence[ListedPair],
    find: Callable[[str], MainFace],
    work: Batch,
    results: Results,
) -> tuple[MainFace, MainFace, Match] | None:
    """Print each pair's verdict as soon as its pictures are done, and return the last with its
    faces. A picture is analysed once, however many pairs it is in."""
    paths = list(dict.fromkeys(path for pair in pairs for path in pair.paths))
    coming = work.attempt(find, paths, "Verifying")
    faces, last = {}, None
    for pair in pairs:
        for path in pair.paths:
            if path not in faces:
                faces[path] = next(coming)
        names = dict(zip("ab", pair.names, strict=True))
        a, b = (faces[path] for path in pair.paths)
        if isinstance(a, MienError) or isinstance(b, MienError):
            causes = (
                f"{name}: {face}" if name else f"the cell {column} is empty"
                for (column, name), face in zip(names.items(), (a, b), strict=True)
                if isinstance(face, MienError)
            )
            results.error(names, "; ".join(causes), f"line {pair.line}" if pair.line else "")
        else:
            match = engine.compare(a, b)
            last = a, b, match
            label = f"{names['a']}  {names['b']}: " if pair.line else ""
            notes = [f"  {text}" for text in (match.reason, match.advice, match.note) if text]
            results.add(names | match.to_json(), label + verdict_line(match), *notes)
    next(coming, None)  # ends the progress bar
    return last


def verdict_line(match: Match) -> str:
    if any(match.problems):  # its figures would say nothing
        return match.verdict
    figures = f"score {match.score:.3f}, threshold {match.threshold:.3f}"
    if match.probability is not None:
        shown = min(max(match.probability, 0.001), 0.999)
        beyond = "over " if shown > 0.5 else "under "
        bound = "" if shown == match.probability else beyond
        figures += f", probability of one person {bound}{shown:.3f}"
    return f"{match.verdict}  ({figures})"
