"""Reading the photos and options of a request. Nothing in it is ever taken for a path or URL."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import parse_qsl

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartParser
from starlette.requests import Request

from mien.errors import MienError, PictureError
from mien.matching.template import MAGIC

MOST_PHOTOS = 1000
HOW_TO_UPLOAD = "upload photos as files (curl -F photo=@a.jpg); paths and URLs are not read"


@dataclass(frozen=True)
class Upload:
    """`name` is the client's name for the file, and only ever shown."""

    field: str
    name: str
    file: IO[bytes]

    def read(self) -> bytes:
        self.file.seek(0)
        content = self.file.read()
        # The engine would take it for a face, with no photo to vouch for it.
        if content.startswith(MAGIC):
            raise PictureError("not a picture, but a template")
        return content


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


@asynccontextmanager
async def received(
    request: Request, with_photos: bool
) -> AsyncIterator[tuple[list[Upload], list[tuple[str, Any]]]]:
    """The files in any fields, and the other fields of the body.

    Where photos are expected, any body but a multipart form is one: `curl --data-binary` calls a
    picture a URL-encoded form.
    """
    kind = media_type(request)
    if kind != "multipart/form-data" and not with_photos:
        yield [], _fields(await request.body(), kind)
    elif kind == "multipart/form-data":
        async with request.form(max_files=MOST_PHOTOS, max_fields=20) as form:
            parts = form.multi_items()
            photos = [
                Upload(field, part.filename or field, part.file)
                for field, part in parts
                if isinstance(part, UploadFile)
            ]
            yield photos, [(field, part) for field, part in parts if isinstance(part, str)]
    else:
        with SpooledTemporaryFile(MultiPartParser.spool_max_size) as file:
            async for chunk in request.stream():
                file.write(chunk)
            yield [Upload("photo", "photo", file)] if file.tell() else [], []


def _fields(body: bytes, kind: str) -> list[tuple[str, Any]]:
    """Of JSON or a plain form. Starlette would take the raw UTF-8 of `curl -d` for Latin-1."""
    if len(body) > MultiPartParser.spool_max_size:
        raise MienError("the body is too long for a few fields")
    try:
        if kind == "application/json":
            return list(json.loads(body or "{}").items())
        return list(parse_qsl(body.decode(), keep_blank_values=True, errors="strict"))
    except (ValueError, AttributeError, RecursionError):
        raise MienError("the body is not a JSON object, nor a form in UTF-8") from None
