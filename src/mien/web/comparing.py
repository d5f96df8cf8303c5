"""The routes that compare two faces."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import File, UploadFile
from PIL import Image
from pydantic import BaseModel, Field
from starlette.responses import Response

from mien.errors import NO_FACE, MienError, NoFaceError, PictureError
from mien.images import Picture
from mien.matching.verdict import Match
from mien.pipeline.engine import Engine, MainFace
from mien.pipeline.evidence import Evidence
from mien.web import previews
from mien.web.routing import Finding, Photo, Router
from mien.web.service import Served, Service
from mien.web.subjects import SentFace
from mien.web.workers import Call, attempted

router = Router("faces")
Which = Annotated[int, Field(ge=0, description="Which face: its place in `detect`'s list, from 0.")]


class Comparing(Finding):
    a: Photo
    b: Photo
    fmr: float | None = Field(None, description="The share of strangers that may be called same.")
    face_a: Which = 0
    face_b: Which = 0


class Compared(BaseModel):
    a: str
    b: str
    verdict: Literal["same", "different", "unsure"]
    score: float
    threshold: float
    probability: float | None = Field(
        description="That it is one person, at even prior odds; 0.5 if there are `problems`."
    )
    stranger_rate: float | None = Field(description="The share of strangers that score as high.")
    problems: list[str | None] | None = Field(None, description="Why each cannot be judged.")
    reason: str | None = None
    advice: str | None = Field(None, description="What to try next, if it is unsure.")
    note: str | None = None


class Regions(BaseModel):
    images: list[str] = Field(description="Both faces as data URLs: blue is for, and red against.")
    different_below: float = Field(description="The score under which this pair is `different`.")


@router.json("POST /api/verify", Compared)
async def verify(service: Served, form: Annotated[Comparing, File()]) -> Any:
    """Are two photos the same person?"""
    *_, match = await service.run(lambda: _compared(service, form, keep=False))
    return {"a": form.a.filename, "b": form.b.filename} | match.to_json()


@router.file("POST /api/explain", "image/png")
async def explain(service: Served, form: Annotated[Comparing, File()]) -> Response:
    """Get the picture of `mien verify --explain`."""

    def work() -> bytes:
        from mien.pipeline.explain import explain as draw  # Matplotlib is slow to import

        engine, a, b, match = _compared(service, form)
        return previews.encoded(draw(engine.model, a, b, match), "PNG")

    return Response(await service.run(work), media_type="image/png")


@router.json("POST /api/evidence", Regions)
async def evidence(service: Served, form: Annotated[Comparing, File()]) -> Any:
    """Get the parts of that picture, to lay them out yourself."""

    def work() -> Regions:
        engine, a, b, match = _compared(service, form)
        found = Evidence.of(engine.model, a, b, match)
        files = (previews.encoded(Image.fromarray(face), "JPEG") for face in found.tinted)
        return Regions(images=list(map(previews.data_url, files)), different_below=found.lowest)

    return await service.run(work)


def _compared(
    service: Service, form: Comparing, keep: bool = True
) -> tuple[Engine, MainFace, MainFace, Match]:
    """`keep` is for drawing the faces."""
    with _about(form.a):
        one = service.read(form.a)
    with _about(form.b):
        other = service.read(form.b)
    stored = (face.template for sent in (one, other) if isinstance(sent, list) for face in sent)
    engine = service.engine.for_stored(stored)
    sides = (form.a, one, form.face_a), (form.b, other, form.face_b)
    calls = [
        Call("main_face", sent, {"cropped": form.cropped, "which": which, "keep": keep})
        for _, sent, which in sides
        if isinstance(sent, Picture)
    ]
    is_portable = calls and engine is service.engine and not keep
    found = iter(service.workers.attempt(calls) if is_portable else attempted(engine, calls))
    faces = []
    for upload, sent, which in sides:
        with _about(upload):
            face = next(found) if isinstance(sent, Picture) else _stored(engine, sent, which)
            if isinstance(face, MienError):
                raise face
            faces.append(face)
    a, b = faces
    return engine, a, b, engine.compare(a, b, form.fmr)


def _stored(engine: Engine, sent: list[SentFace], which: int) -> MainFace:
    if which >= len(sent):
        raise NoFaceError(f"there is no face {which}" if sent else NO_FACE)
    return engine.main_face(sent[which].template)._replace(among=1 if which else len(sent))


@contextmanager
def _about(upload: UploadFile) -> Iterator[None]:
    """An error says which photo it is about."""
    try:
        yield
    except (PictureError, NoFaceError) as error:
        raise type(error)(f"{upload.filename}: {error}") from None
