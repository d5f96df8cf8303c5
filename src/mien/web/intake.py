"""The routes through which photos come into the gallery, and that tell how far that is."""

from typing import Annotated, Any

from fastapi import File, UploadFile
from pydantic import BaseModel, Field

from mien.errors import MienError
from mien.gallery import history, sorting
from mien.gallery.store import revision_of
from mien.web.correcting import Done
from mien.web.refusals import for_photos
from mien.web.routing import Failure, OfPhoto, Options, Router
from mien.web.service import JsonObject, Served
from mien.web.subjects import content_of

router = Router("intake")
_LISTED = 1000


class Uploading(Options):
    photo: list[UploadFile] = Field(
        description="Photos, videos and sidecars; names may hold folders."
    )
    folder: str | None = Field(None, description="To go on with an upload: the `folder` it gave.")


class Uploaded(OfPhoto):
    folder: str
    added: bool = Field(description="False if the gallery has this very file already.")


class ScanProgress(BaseModel):
    task: str
    done: int
    total: int


class Status(BaseModel):
    revision: int = Field(description="It rises with every change, by any program.")
    scans: list[ScanProgress] = Field(description="Those that are running.")
    sorting: bool = Field(description="Whether groups and guesses are yet to follow a change.")
    undo: Done | None = Field(description="The latest correction.")
    left_out: dict[str, int] = Field(description="How many files gave no face, by cause.")
    trouble: str | None = Field(description="Why scanning or sorting has stopped.")


class Omitted(BaseModel):
    path: str
    cause: str


@router.json("GET /api/status", Status)
def status(service: Served) -> Any:
    """Say what is going on in the gallery."""
    keeper = service.keeper
    # Before the revision: a scan that is said to be over has then stored all its faces.
    scans = [progress._asdict() for progress in keeper.progress]
    with keeper.gallery.workplace.store.transaction() as sql:
        revision, is_due, action = revision_of(sql), sorting.is_due(sql), history.latest(sql)
    return {
        "revision": revision,
        "scans": scans,
        "sorting": is_due,
        "undo": action and action.to_json(),
        "left_out": keeper.counts,
        "trouble": keeper.trouble,
    }


@router.json("POST /api/scan", Status)
def scan(service: Served) -> Any:
    """Look again for new and changed photos in the server's folders."""
    service.keeper.scan()
    return status(service)


@router.json("GET /api/scan/left-out", list[Omitted])
def left_out(service: Served) -> Any:
    """List up to 1,000 of the files that gave no face, those that could not be read first."""
    return [{"path": path, "cause": cause} for path, cause in service.keeper.left_out[:_LISTED]]


@router.json("POST /api/upload", list[Uploaded | Failure])
def upload(service: Served, form: Annotated[Uploading, File()]) -> Any:
    """Keep photos in the server's folder for uploads, and have them scanned."""
    inbox = service.keeper.inbox
    folder = inbox.folder(form.folder)

    def kept(file: UploadFile) -> JsonObject:
        try:
            added = inbox.keep(folder, file.filename or "", content_of(file))
            return {"folder": folder.name, "added": added}
        except MienError as error:
            return {"error": str(error), "code": error.code}

    records = [{"path": file.filename} | kept(file) for file in form.photo]
    if any(record.get("added") for record in records):
        service.keeper.scan_upload(folder)
    return for_photos(records, always_list=True)
