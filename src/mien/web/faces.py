"""The endpoints that find and compare faces."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter
from pydantic import Field
from starlette.responses import Response

from mien.errors import NoFaceError, PictureError
from mien.images import Picture
from mien.pipeline.explain import explain as draw_explanation
from mien.web import previews
from mien.web.answers import Answer, for_photos
from mien.web.endpoints import Call, Options, endpoint
from mien.web.service import JsonObject
from mien.web.uploads import Upload

router = APIRouter(tags=["faces"])
Found = TypeVar("Found")


class Finding(Options):
    cropped: Annotated[bool, Field(description="The picture is the face.")] = False


class Comparing(Finding):
    fmr: Annotated[
        float | None, Field(description="The share of strangers that may be called the same.")
    ] = None


@endpoint(router, "POST /api/detect", Finding, "some")
async def detect(call: Call[Finding]) -> Response:
    """Find faces and their 68 landmarks

    Gives `path` and `faces`, each with `box`, `landmarks`, `quality` and `problem`. Several photos
    give a list.
    """
    return for_photos(await call.service.each(call.photos, lambda one: _located(call, one)))


@endpoint(router, "POST /api/preview", Finding, "some")
async def preview(call: Call[Finding]) -> Response:
    """Find faces, and get the photo in a form that a browser shows

    As `/api/detect`, with `image`, an upright JPEG as a data URL, and `extent`, the box that it
    covers in the faces' coordinates.
    """

    def work(picture: Picture) -> JsonObject:
        return _located(call, picture) | previews.preview(picture)

    return for_photos(await call.service.each(call.photos, work))


@endpoint(router, "POST /api/verify", Comparing, "pair")
async def verify(call: Call[Comparing]) -> Response:
    """Are two photos the same person?

    Gives `a`, `b`, `verdict`, `score`, `threshold`, `probability` (null if the model is not
    calibrated), and where they apply `reason` and `note`.
    """
    engine, options = call.service.engine, call.options

    def work() -> JsonObject:
        a, b = _both(call.photos, lambda one: engine.main_face(one, cropped=options.cropped))
        return engine.compare(a, b, options.fmr).to_json()

    names = {side: photo.name for side, photo in zip("ab", call.photos, strict=True)}
    return Answer(names | await call.service.run(work))


@endpoint(router, "POST /api/explain", Comparing, "pair", gives="image/png")
async def explain(call: Call[Comparing]) -> Response:
    """Draw what speaks for and against

    Gives the PNG file of `mien verify --explain`.
    """
    engine, options = call.service.engine, call.options

    def work() -> bytes:
        a, b = _both(call.photos, partial(engine.main_face, cropped=options.cropped, keep=True))
        match = engine.compare(a, b, options.fmr)
        return previews.encoded(draw_explanation(engine.model, a, b, match), "PNG")

    return Response(await call.service.run(work), media_type="image/png")


def _located(call: Call[Finding], picture: Picture) -> JsonObject:
    faces = call.service.engine.locate(picture, cropped=call.options.cropped)
    return {"faces": [face.to_json() for face in faces]}


def _both(photos: list[Upload], find: Callable[[Picture], Found]) -> list[Found]:
    """An error says which photo it is about."""
    found = []
    for photo in photos:
        try:
            found.append(find(Picture(photo.read())))
        except (PictureError, NoFaceError) as error:
            raise type(error)(f"{photo.name}: {error}") from None
    return found
