"""The ways in which a call may be spelt, brought into the one that its FastAPI model declares.

Photos may come under any field name, or as the whole body; options as a form, a query or JSON.
Nothing in a request is ever taken for a path or URL.
"""

import io
import json
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import Any
from urllib.parse import parse_qsl

from fastapi import params
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartParser
from starlette.requests import Request
from starlette.responses import Response

from mien.errors import MienError
from mien.web.subjects import is_template_text

MOST_PHOTOS = 1000
_LONGEST_FIELDS = 4 * 10**6  # bytes, which hold the ids of half a million faces
_HOW = "upload photos as files (curl -F photo=@a.jpg); paths and URLs are not read"

Parts = list[tuple[str, Any]]


class LenientRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        typed, body = super().get_route_handler(), self.body_field
        if not body:
            return typed
        takes_photos = isinstance(body.field_info, params.Form)
        declared = getattr(body.field_info.annotation, "model_fields", {})

        async def handler(request: Request) -> Response:
            async with _parts(request, takes_photos) as parts:
                parts = [*request.query_params.multi_items(), *parts]
                respelt = _as_form(parts, declared) if takes_photos else _as_json(parts)
                return await typed(_Respelt(request, respelt))

        return handler


class _Respelt(Request):
    def __init__(self, request: Request, content: FormData | bytes) -> None:
        headers = [(b"content-type", b"application/json")]
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._content: Any = content

    async def body(self) -> Any:
        return self._content

    async def form(self, **_: Any) -> Any:  # type: ignore[override]
        return self._content


@asynccontextmanager
async def _parts(request: Request, takes_photos: bool) -> AsyncIterator[Parts]:
    """Where photos are expected, any body but a multipart form or JSON is one: `curl --data-binary`
    calls a picture a URL-encoded form."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind == "multipart/form-data":
        async with request.form(max_files=MOST_PHOTOS, max_fields=MOST_PHOTOS + 20) as form:
            yield list(form.multi_items())
    elif not takes_photos:
        yield _fields(await request.body(), kind)
    else:
        with SpooledTemporaryFile(MultiPartParser.spool_max_size) as file:
            async for chunk in request.stream():
                file.write(chunk)
            file.seek(0)
            start = file.read(64).lstrip()
            file.seek(0)
            if start.startswith((b"[", b"{")):
                yield await run_in_threadpool(_json_parts, file.read())
            else:
                yield [("photo", UploadFile(file))] if start else []  # type: ignore[arg-type]


def _fields(body: bytes, kind: str) -> Parts:
    """Of JSON or a plain form. Starlette would take the raw UTF-8 of `curl -d` for Latin-1."""
    if len(body) > _LONGEST_FIELDS:
        raise MienError("the body is too long for a few fields")
    try:
        if kind == "application/json":
            return list(json.loads(body or "{}").items())
        return list(parse_qsl(body.decode(), keep_blank_values=True, errors="strict"))
    except ValueError, AttributeError, RecursionError:
        raise MienError("the body is not a JSON object, nor a form in UTF-8") from None


def _json_parts(body: bytes) -> Parts:
    """What `/api/embed` gave, for one photo or several; or an object of fields."""
    try:
        content = json.loads(body)
    except ValueError, RecursionError:
        raise MienError("the body is not a picture, nor valid JSON") from None
    fields = {"photo": content} if isinstance(content, list) or "faces" in content else content
    return [
        (field, item)
        for field, value in fields.items()
        for item in (value if isinstance(value, list) and field != "boxes" else [value])
        if item is not None
    ]


def _as_json(parts: Parts) -> bytes:
    if files := [field for field, value in parts if isinstance(value, UploadFile)]:
        raise MienError(f"{files[0]}: expected text, not a file")
    return json.dumps(dict(parts)).encode()


def _as_form(parts: Parts, declared: dict[str, Any]) -> FormData:
    photos, options = Parts(), Parts()
    for field, value in parts:
        if photo := _photo(field, value):
            photos.append((field, photo))
        else:
            options.append((field, value if isinstance(value, str) else json.dumps(value)))
    if "a" in declared:
        if len(photos) != 2:
            raise MienError(f"two photos are needed, a and b, not {len(photos)}: {_HOW}")
        photos.sort(key=lambda part: {"a": 0, "b": 2}.get(part[0], 1))
        return FormData([("a", photos[0][1]), ("b", photos[1][1]), *options])
    if not photos and (declared["photo"].is_required() or "photo" in dict(options)):
        raise MienError(f"no photo was sent: {_HOW}")
    return FormData([*(("photo", photo) for _, photo in photos), *options])


def _photo(field: str, value: Any) -> UploadFile | None:
    """A file, or templates that were sent as text."""
    if isinstance(value, UploadFile):
        value.filename = value.filename or field
        return value
    if isinstance(value, dict):
        name = value.get("path") if isinstance(value.get("path"), str) else None
        return UploadFile(io.BytesIO(json.dumps(value).encode()), filename=name or field)
    if isinstance(value, str) and field != "name" and is_template_text(value):
        return UploadFile(io.BytesIO(value.encode(errors="replace")), filename=field)
    return None
