"""Errors as HTTP responses: `{"error": cause, "code": kind}`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError
from python_multipart.exceptions import FormParserError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from mien.errors import MienError

# Any other code of a `MienError` is 422. A gallery that cannot be written is no fault of the
# request.
_STATUSES = {"not_in_gallery": 404, "offline": 404, "gallery_failed": 500}
_STATUSES |= dict.fromkeys(("wrong_model", "no_gallery", "cannot_undo"), 409)
_CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "no_such_route",
    405: "no_such_route",
    408: "stalled",
    413: "too_large",
    422: "bad_input",
    503: "busy",
}
EXPECTED = (
    MienError,
    HTTPException,
    RequestValidationError,
    FormParserError,
    ClientDisconnect,
    MemoryError,
)


class Answer(JSONResponse):
    def render(self, content: Any) -> bytes:
        """In ASCII, as the command line's: a file's name need not be valid Unicode."""
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


class NothingDoneError(MienError):
    """Every photo of a request failed. `details` go into the answer."""

    def __init__(self, records: Sequence[Mapping[str, Any]], alone: bool) -> None:
        causes = "; ".join(f"{record['path']}: {record['error']}" for record in records[:5])
        super().__init__(records[0]["error"] if alone else causes)
        self.code = records[0]["code"]
        self.details = {"path": records[0]["path"]} if alone else {"photos": records}


def for_photos(records: Sequence[Mapping[str, Any]], always_list: bool = False) -> Any:
    """One photo's record, or the list of several. It is an error if every photo failed."""
    alone = len(records) == 1 and not always_list
    if records and all("error" in record for record in records):
        raise NothingDoneError(records, alone)
    return records[0] if alone else records


def refusal(status: int, cause: str, code: str | None = None, **details: Any) -> Answer:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
    content = details | {"error": cause, "code": code or _CODES.get(status, "server_failed")}
    return Answer(content, status, headers.get(status))


async def for_error(_: Request, error: Exception) -> Answer:
    match error:
        case HTTPException():
            answer = refusal(error.status_code, error.detail)
            answer.headers.update(error.headers or {})
            return answer
        case RequestValidationError():
            faults = error.errors()[:5]
            causes = (f"{'.'.join(map(str, f['loc'][1:])) or 'body'}: {f['msg']}" for f in faults)
            return refusal(422, "; ".join(causes))
        case MienError():
            details = error.details if isinstance(error, NothingDoneError) else {}
            return refusal(_STATUSES.get(error.code, 422), str(error), error.code, **details)
        case FormParserError():
            return refusal(400, "the body is not a valid multipart form")
        case ClientDisconnect():
            return refusal(400, "the upload was cut off")
    return refusal(503, "the server is out of memory")
