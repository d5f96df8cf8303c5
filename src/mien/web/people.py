"""The endpoints that use the gallery. Names are fields, never part of a path: any text is one."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, Json
from starlette.responses import Response

from mien.batch import Batch
from mien.errors import MienError
from mien.gallery import UnknownPersonError
from mien.gallery.people import checked_name
from mien.images import Picture
from mien.images.boxes import Box
from mien.web.answers import Answer, for_photos
from mien.web.endpoints import Call, Options, endpoint
from mien.web.faces import Finding
from mien.web.service import JsonObject

router = APIRouter(tags=["gallery"])

Name = Annotated[str, Field(description="The person's name.")]


class Enrolling(Finding):
    name: Name
    force: Annotated[
        bool, Field(description="File a photo even if it contradicts the person's others.")
    ] = False
    boxes: Annotated[
        Json[list[Box | None]] | None,
        Field(description="Which face: a JSON list with [x, y, width, height] or null per photo."),
    ] = None


class Identifying(Finding):
    fmr: Annotated[
        float | None, Field(description="The share of strangers that may get a name.")
    ] = None


class Listing(Options):
    name: Annotated[str | None, Field(description="List this person's photos.")] = None


class Picking(Options):
    name: Name
    photo: Annotated[int | None, Field(description="The id of one of their photos.")] = None


class Renaming(Options):
    name: Name
    new_name: Annotated[str, Field(description="What to call them.")]
    merge: Annotated[bool, Field(description="If the new name is taken, join the two.")] = False


@endpoint(router, "POST /api/enroll", Enrolling, "some")
async def enroll(call: Call[Enrolling]) -> Response:
    """Add photos of one person

    Gives a list with each photo's `path`, `name` and `added` (false if it was there already), or
    its `error`.
    """
    gallery, options, name = call.service.gallery, call.options, checked_name(call.options.name)
    boxes = [None] * len(call.photos) if options.boxes is None else options.boxes
    if len(boxes) != len(call.photos):
        raise MienError("boxes needs an entry for each photo")

    def work() -> list[JsonObject]:
        entries = [(name, photo.read(), box) for photo, box in zip(call.photos, boxes, strict=True)]
        done = gallery.enroll_all(
            entries, cropped=options.cropped, force=options.force, batch=Batch(1)
        )
        return [
            replace(result, path=photo.name).to_json()
            for photo, result in zip(call.photos, done, strict=True)
        ]

    return for_photos(await call.service.run(work), always_list=True)


@endpoint(router, "POST /api/identify", Identifying, "some")
async def identify(call: Call[Identifying]) -> Response:
    """Name the faces of people who are in the gallery

    Gives `path` and `faces`, each with `box`, `name` or null, `score`, `threshold`, `candidates`
    and `reason`. Several photos give a list.
    """
    gallery, options = call.service.gallery, call.options

    def work(picture: Picture) -> JsonObject:
        faces = gallery.identify(picture, fmr=options.fmr, cropped=options.cropped)
        return {"faces": [face.to_json() for face in faces]}

    return for_photos(await call.service.each(call.photos, work))


@endpoint(router, "GET /api/gallery", Listing)
async def list_people(call: Call[Listing]) -> Response:
    """List the people, or one person's photos

    Gives a list of `name` and `photos`; or of `id`, `path` and `has_crop`.
    """
    gallery, name = call.service.gallery, call.options.name
    rows = await call.service.run(
        lambda: gallery.people() if name is None else gallery.photos(name)
    )
    return Answer([row.to_json() for row in rows])


@endpoint(router, "GET /api/gallery/crop", Picking, gives="image/jpeg")
async def crop(call: Call[Picking]) -> Response:
    """Get a stored face

    Gives a JPEG file: of that photo, or else of the person's first.
    """
    gallery, name, wanted = call.service.gallery, call.options.name, call.options.photo
    for photo in await call.service.run(lambda: gallery.photos(name)):
        if photo.crop and wanted in (None, photo.id):
            return Response(photo.crop, media_type="image/jpeg")
    raise UnknownPersonError(f'"{name}" has no such crop')


@endpoint(router, "POST /api/gallery/rename", Renaming)
async def rename(call: Call[Renaming]) -> Response:
    """Give a person another name

    Gives `name` and `photos`.
    """
    gallery, to = call.service.gallery, call.options
    person = await call.service.run(lambda: gallery.rename(to.name, to.new_name, merge=to.merge))
    return Answer(person.to_json())


@endpoint(router, "POST /api/gallery/remove", Picking)
async def remove(call: Call[Picking]) -> Response:
    """Erase a person, or one of their photos

    Gives `name`, and in `photos` how many went.
    """
    gallery, picked = call.service.gallery, call.options
    gone = await call.service.run(lambda: gallery.remove(picked.name, picked.photo))
    return Answer(gone.to_json())


@endpoint(router, "GET /api/gallery/check", Options)
async def check(call: Call[Options]) -> Response:
    """Look for damage, and for photos under the wrong name

    Gives `model`, `people`, `photos`, `damage` and `warnings`.
    """
    return Answer((await call.service.run(call.service.gallery.check)).to_json())
