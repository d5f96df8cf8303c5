"""The routes that show a gallery. Pictures are given out by their ids, and in no other way."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

from fastapi import File, Query, UploadFile
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, Response, StreamingResponse

from mien.errors import NO_FACE, NoFaceError
from mien.gallery import UnknownPersonError, browsing, questions
from mien.gallery.exporting import zipped
from mien.gallery.finding import Period
from mien.gallery.records import frame_of
from mien.images.decoding import is_video
from mien.web import previews
from mien.web.faces import faces_of
from mien.web.refusals import Answer
from mien.web.routing import Finding, Id, IdInPath, Name, Options, Photos, Place, Router
from mien.web.service import Served, Service

router = Router("browsing")
Taken = Annotated[str | None, Field(description="Like 2019-07-14T16:05:00, by the camera's clock.")]
Day = Annotated[str | None, Field(description="A year, month or day, which is included.")]


class Searching(Finding):
    name: list[Name] = Field([])
    photo: Photos = Field([])
    since: Day = None
    until: Day = None
    shelf: browsing.Shelf | None = Field(None, description="Faces in no group, in place of names.")


class Naming(Options):
    name: Name


class Selection(Options):
    photos: list[Id]


class Someone(BaseModel):
    name: Name
    photos: int
    face: int = Field(description="The id of a face that stands for them.")
    named: bool
    hidden: bool


class Hit(BaseModel):
    photo: int
    taken: Taken
    face: int | None = Field(description="The person's face, if one person was sought.")
    confirmed: bool
    time: float | None = Field(description="In a video, the second at which to show it.")


class ShownFace(BaseModel):
    id: int
    box: Place | None
    group: str | None
    confirmed: bool
    problem: str | None
    start: float | None = Field(None, description="In a video, in seconds.")
    end: float | None = None
    time: float | None = Field(None, description="The second at which it has its box.")


class PhotoFile(BaseModel):
    photo: int
    path: str | None
    bytes: int
    missing: str | None = Field(description="Why there is no file.")


class ShownPhoto(PhotoFile):
    width: int | None
    height: int | None
    taken: Taken
    faces: list[ShownFace]
    video: bool


class Whose(BaseModel):
    group: str | None


class Asked(BaseModel):
    name: Name
    group: str | None
    faces: list[int]
    probability: float
    examples: list[int] = Field(description="A few faces of `name`.")


@router.json("GET /api/people", list[Someone])
def everyone(service: Served) -> Any:
    """List the people and the unnamed groups, the largest first."""
    return _rows(browsing.circles(service.gallery.workplace.store))


@router.json("GET /api/people/alike", list[str])
def alike(service: Served, query: Annotated[Naming, Query()]) -> Any:
    """List the other people and groups, those first that are most likely the same person."""
    return questions.likeliest(service.gallery.workplace, query.name)


@router.json("GET /api/questions", list[Asked])
def open_questions(service: Served, limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> Any:
    """Are these `faces` the person or group `name`? The most rewarding question comes first."""
    found = service.gallery.questions(limit)
    with service.gallery.workplace.store.transaction() as sql:
        return [one.to_json() | {"examples": browsing.examples(sql, one.name)} for one in found]


@router.json("POST /api/find", list[Hit])
async def find(service: Served, form: Annotated[Searching, File()]) -> Any:
    """List the photos that show all of these people, and each sent photo's main face; the newest
    first."""
    work, among = service.gallery.workplace, None
    for upload in form.photo:
        photos = await service.run(partial(_photos_like, service, upload, form.cropped))
        among = photos if among is None else among & photos
    period = Period.of(form.since, form.until)
    return await run_in_threadpool(
        lambda: _rows(browsing.appearances(work.store, form.name, period, among, form.shelf))
    )


@router.json("GET /api/faces/{face}", Whose)
def group_of_face(service: Served, face: IdInPath) -> Any:
    """Say which person or group a face is in now."""
    with service.gallery.workplace.store.transaction() as sql:
        return {"group": browsing.group_of(sql, face)}


@router.file("GET /api/faces/{face}/crop", "image/jpeg")
def crop_of_face(service: Served, face: IdInPath) -> Response:
    """Get a stored face."""
    with service.gallery.workplace.store.transaction() as sql:
        return Response(browsing.crop_of(sql, face), media_type="image/jpeg")


@router.json("GET /api/photos/{photo}", ShownPhoto)
def photo_details(service: Served, photo: IdInPath) -> Any:
    """Get a photo's file name, date and faces. The boxes lie within its `width` and `height`."""
    with service.gallery.workplace.store.transaction() as sql:
        width, height = frame_of(sql, photo)
        taken = browsing.date_of(sql, photo)
        faces = [face.to_json() for face in browsing.faces_in(sql, photo)]
    details = {"width": width, "height": height, "taken": taken, "faces": faces}
    file = _file(service, photo)
    return details | file.model_dump() | {"video": is_video(file.path)}


@router.file("GET /api/photos/{photo}/image", "image/jpeg")
async def photo_image(
    service: Served,
    photo: IdInPath,
    side: Annotated[int, Query(ge=16, le=8192)] = 1600,
    time: Annotated[float, Query(ge=0, le=1e6)] = 0,
) -> Response:
    """Get a photo upright, without its metadata, and with its longer `side` so long at most.
    Of a video, it is the frame at this `time`."""
    store = service.gallery.workplace.store
    jpeg = await service.run(lambda: previews.reduced(browsing.file_of(store, photo), side, time))
    return Response(jpeg, media_type="image/jpeg")


@router.file("GET /api/photos/{photo}/file", "application/octet-stream")
def photo_file(service: Served, photo: IdInPath) -> Response:
    """Get a photo's own file."""
    path = browsing.file_of(service.gallery.workplace.store, photo)
    # Not by its name, which could make a page of it. A browser tells the rest by the content.
    return FileResponse(
        path, media_type="video/mp4" if is_video(path) else "application/octet-stream"
    )


@router.json("POST /api/photos/files", list[PhotoFile])
def photo_files(service: Served, body: Selection) -> Any:
    """Say where some photos' files are."""
    return [_file(service, photo) for photo in dict.fromkeys(body.photos)]


@router.file("POST /api/photos/zip", "application/zip")
def photo_archive(service: Served, body: Selection) -> Response:
    """Get some photos' files as one archive. Each must be at hand."""
    store = service.gallery.workplace.store
    paths = [browsing.file_of(store, photo) for photo in dict.fromkeys(body.photos)]
    return StreamingResponse(zipped(paths), media_type="application/zip")


def _rows(rows: Sequence[NamedTuple]) -> Answer:
    """A list that can be as long as the library. FastAPI's check of each row would take longer than
    the search, so the tests hold it to its schema."""
    return Answer([row._asdict() for row in rows])


def _photos_like(service: Service, upload: UploadFile, cropped: bool) -> set[int]:
    if not (faces := faces_of(service, service.read(upload), cropped)):
        raise NoFaceError(f"{upload.filename}: {NO_FACE}")
    return questions.photos_like(service.gallery.workplace, faces[0].template)


def _file(service: Service, photo: int) -> PhotoFile:
    try:
        path = browsing.file_of(service.gallery.workplace.store, photo)
        return PhotoFile(photo=photo, path=path, bytes=os.path.getsize(path), missing=None)
    except UnknownPersonError as error:
        return PhotoFile(photo=photo, path=None, bytes=0, missing=str(error))
