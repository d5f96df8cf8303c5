"""The routes that enrol people and name faces. Names are fields, never part of a path: any text
is one."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from fastapi import File, Query, UploadFile
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError
from starlette.responses import Response

from mien.batch import Batch
from mien.errors import NO_FACE, MienError, NoFaceError
from mien.gallery import Enrolment, UnknownPersonError
from mien.gallery.enrolment import Entry
from mien.gallery.people import checked_name
from mien.images.boxes import Box, same_face
from mien.web.faces import faces_of
from mien.web.refusals import for_photos
from mien.web.routing import Failure, FindingAll, Id, Name, OfPhoto, Options, Place, Router
from mien.web.service import JsonObject, Served, Service
from mien.web.subjects import Sent, content_of, templates_in

router = Router("gallery")
_BOXES = TypeAdapter(list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None])


class Enrolling(FindingAll):
    name: Name
    force: bool = Field(False, description="File a photo even if it contradicts their others.")
    boxes: str | None = Field(
        None, description="Which face: a JSON list with [x, y, width, height] or null per photo."
    )


class Identifying(FindingAll):
    fmr: float | None = Field(None, description="The share of strangers that may get a name.")


class Listing(Options):
    name: str | None = Field(None, description="List this person's photos.")


class Picking(Options):
    name: Name
    photo: Id | None = Field(None, description="The id of one of their faces.")


class Renaming(Options):
    name: Name
    new_name: str
    merge: bool = Field(False, description="If the new name is taken, join the two.")


class Enrolled(OfPhoto):
    name: str
    added: bool = Field(description="False if it was there already.")


class Alike(BaseModel):
    name: str
    score: float


class NamedFace(BaseModel):
    box: Place | None
    name: str | None
    score: float
    threshold: float
    candidates: list[Alike]
    reason: str | None = Field(description="Why there is no name.")


class Named(OfPhoto):
    faces: list[NamedFace]


class Counted(BaseModel):
    name: str
    photos: int


class Removed(Counted):
    person_removed: bool = Field(description="A person goes with their last confirmed face.")


class ListedFace(BaseModel):
    id: int
    path: str | None
    has_crop: bool
    confirmed: bool


class CheckedFlaw(BaseModel):
    text: str = Field(description='If it has a `face`, it continues the words "a photo".')
    is_damage: bool
    face: int | None


class Checked(BaseModel):
    model: str
    people: int
    photos: int
    damage: list[str]
    warnings: list[str]
    flaws: list[CheckedFlaw] = Field(description="Both of those lists, in parts.")


@router.json("POST /api/enroll", list[Enrolled | Failure])
async def enroll(service: Served, form: Annotated[Enrolling, File()]) -> Any:
    """Add faces of one person. The photos themselves are not kept."""
    gallery, name = service.gallery, checked_name(form.name)
    boxes = _boxes(form.boxes, len(form.photo))

    def work() -> list[JsonObject]:
        given = [_entry(service, name, *one) for one in zip(form.photo, boxes, strict=True)]
        entries = [one for one in given if not isinstance(one, Enrolment)]
        done = gallery.enroll_all(entries, cropped=form.cropped, force=form.force, batch=Batch(1))
        filed = iter(list(done))
        results = [one if isinstance(one, Enrolment) else next(filed) for one in given]
        return [
            replace(one, path=photo.filename).to_json() | ({"code": one.code} if one.code else {})
            for photo, one in zip(form.photo, results, strict=True)
        ]

    return for_photos(await service.run(work), always_list=True)


@router.json("POST /api/identify", Named | list[Named | Failure])
async def identify(service: Served, form: Annotated[Identifying, File()]) -> Any:
    """Name the faces of people who are in the gallery. Several photos give a list."""
    gallery = service.gallery

    def work(sent: Sent) -> JsonObject:
        faces = faces_of(service, sent, form.cropped)
        found = gallery.identify([face.template for face in faces], fmr=form.fmr)
        pairs = zip(found, faces, strict=True)
        return {"faces": [replace(named, box=face.box).to_json() for named, face in pairs]}

    return for_photos(await service.each(form.photo, work))


@router.json("GET /api/gallery", list[Counted] | list[ListedFace])
def list_people(service: Served, query: Annotated[Listing, Query()]) -> Any:
    """List the people who have a name, or one person's faces."""
    gallery = service.gallery
    rows = gallery.people() if query.name is None else gallery.photos(query.name)
    return [row.to_json() for row in rows]


@router.file("GET /api/gallery/crop", "image/jpeg")
def crop(service: Served, query: Annotated[Picking, Query()]) -> Response:
    """Get a person's stored face: that one, or else their first."""
    for photo in service.gallery.photos(query.name):
        if photo.crop and query.photo in (None, photo.id):
            return Response(photo.crop, media_type="image/jpeg")
    raise UnknownPersonError(f'"{query.name}" has no such crop')


@router.json("POST /api/gallery/rename", Counted)
def rename(service: Served, body: Renaming) -> Any:
    """Name a group, or give a person another name."""
    return service.gallery.rename(body.name, body.new_name, merge=body.merge).to_json()


@router.json("POST /api/gallery/remove", Removed)
def remove(service: Served, body: Picking) -> Any:
    """Erase a person, or one of their faces, for good. `photos` says how many faces went."""
    gone = service.gallery.remove(body.name, body.photo)
    is_left = any(person.name == gone.name for person in service.gallery.people())
    return gone.to_json() | {"person_removed": not is_left}


@router.json("GET /api/gallery/check", Checked)
def check(service: Served) -> Any:
    """Look for damage, and for photos under the wrong name."""
    return service.gallery.check().to_json()


def _boxes(text: str | None, photos: int) -> list[Box | None]:
    """Declared as a list, the field would be taken for one that is repeated."""
    with suppress(ValidationError):
        boxes = [None] * photos if text is None else _BOXES.validate_json(text)
        if len(boxes) == photos:
            return list(boxes)
    raise MienError("boxes needs an entry for each photo, in JSON: [x, y, width, height] or null")


def _entry(service: Service, name: str, photo: UploadFile, box: Box | None) -> Entry | Enrolment:
    """What is to be enrolled, or why nothing."""
    try:
        if (faces := templates_in(content := content_of(photo), service.specimen)) is None:
            return name, content, box
        faces = [face for face in faces if not (box and face.box) or same_face(box, face.box)]
        if not faces:
            raise NoFaceError(NO_FACE)
        if len(faces) > 1:
            raise MienError(f"shows {len(faces)} faces; send the template of this person's alone")
        return name, faces[0].template, None
    except MienError as error:
        return Enrolment(None, name, error=str(error), code=error.code)
