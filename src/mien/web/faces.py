"""The routes that find faces, describe them, and sort them by person. They keep nothing."""

import base64
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import File
from pydantic import BaseModel, Field

from mien.errors import MienError
from mien.images import Picture
from mien.images.crops import crop_face
from mien.pipeline.face import Face
from mien.web import previews
from mien.web.refusals import for_photos
from mien.web.routing import Failure, Finding, FindingAll, OfPhoto, Photos, Place, Router
from mien.web.service import JsonObject, Served, Service
from mien.web.subjects import Sent, SentFace, pixels_of

router = Router("faces")
MOST_FACES = 20_000


class DetectedFace(BaseModel):
    box: Place
    landmarks: list[list[float]] = Field(description="68 times x and y, in 300-W's order.")
    quality: float
    problem: str | None = Field(description="Why it cannot be judged.")


class EmbeddedFace(BaseModel):
    box: Place | None
    template: str = Field(description="In Base64. It is accepted wherever a photo is.")
    crop: str | None = Field(description="A small JPEG file, as a data URL.")


class PreviewedFace(DetectedFace):
    template: str
    crop: str


class SortedFace(BaseModel):
    box: Place | None
    group: str | None
    problem: str | None


class Detected(OfPhoto):
    faces: list[DetectedFace]


class Embedded(OfPhoto):
    faces: list[EmbeddedFace]


class Previewed(OfPhoto):
    faces: list[PreviewedFace]
    image: str = Field(description="The upright photo: a JPEG file, as a data URL.")
    extent: Place = Field(description="The box that it covers, in the faces' coordinates.")


class Sorted(OfPhoto):
    faces: list[SortedFace]


class Sorting(Finding):
    photo: Photos = Field([])


@router.json("POST /api/detect", Detected | list[Detected | Failure])
async def detect(service: Served, form: Annotated[FindingAll, File()]) -> Any:
    """Find faces and their 68 landmarks. Several photos give a list."""

    def work(sent: Sent) -> JsonObject:
        faces = service.workers.call("locate", pixels_of(sent), cropped=form.cropped)
        return {"faces": [face.to_json() for face in faces]}

    return for_photos(await service.each(form.photo, work))


@router.json("POST /api/embed", Embedded | list[Embedded | Failure])
async def embed(service: Served, form: Annotated[FindingAll, File()]) -> Any:
    """Get a template for each face. Several photos give a list."""

    def work(sent: Sent) -> JsonObject:
        return {"faces": [_embedded(sent, face) for face in faces_of(service, sent, form.cropped)]}

    return for_photos(await service.each(form.photo, work))


@router.json("POST /api/preview", Previewed | list[Previewed | Failure])
async def preview(service: Served, form: Annotated[FindingAll, File()]) -> Any:
    """Get what `detect` and `embed` give, and the photo in a form that a browser shows."""

    def work(sent: Sent) -> JsonObject:
        found = service.engine.detect(picture := pixels_of(sent), cropped=form.cropped)
        faces = [face.to_json() | _embedded(picture, face) for face in found]
        return {"faces": faces} | previews.preview(picture)

    return for_photos(await service.each(form.photo, work))


@router.json("POST /api/group", list[Sorted | Failure])
async def group(service: Served, form: Annotated[Sorting, File()]) -> Any:
    """Sort the faces in photos by person."""
    records = await service.each(
        form.photo, lambda sent: {"faces": faces_of(service, sent, form.cropped)}
    )
    read = [record for record in records if "error" not in record]
    if (total := sum(len(record["faces"]) for record in read)) > MOST_FACES:
        raise MienError(f"{total:,} faces are more than {MOST_FACES:,}; use `mien group`")
    templates = [[face.template for face in record["faces"]] for record in read]
    grouping = await service.run(lambda: service.engine.group(templates))
    for record, photo in zip(read, grouping.photos, strict=True):
        record["faces"] = [
            face.to_json() | {"box": given.box}
            for given, face in zip(record["faces"], photo.faces, strict=True)
        ]
    return for_photos(records, always_list=True)


def faces_of(service: Service, sent: Sent, cropped: bool) -> Sequence[Face | SentFace]:
    if not isinstance(sent, Picture):
        return sent
    found: list[Face] = service.workers.call("detect", sent, cropped=cropped)
    return found


def _embedded(sent: Sent, face: Face | SentFace) -> JsonObject:
    crop = None
    if isinstance(sent, Picture) and isinstance(face, Face):
        crop = previews.data_url(crop_face(sent, face.box, face.turn)[0])
    template = base64.b64encode(bytes(face.template)).decode()
    return {"box": face.box, "template": template, "crop": crop}
