"""Results and errors as HTTP responses. An error is always `{"error": cause}`."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from python_multipart.exceptions import FormParserError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from mien.errors import MienError, ModelError
from mien.gallery import GalleryError, UnknownPersonError

# The first that fits counts. A gallery that cannot be written is no fault of the request.
_STATUSES = {UnknownPersonError: 404, ModelError: 409, GalleryError: 500, MienError: 422}
EXPECTED = (
    MienError,
    HTTPException,
    ValidationError,
    FormParserError,
    ClientDisconnect,
    MemoryError,
)


class Answer(JSONResponse):
    def render(self, content: Any) -> bytes:
        """In ASCII, as the command line's: a client's text need not be valid Unicode."""
        return json.dumps(content, allow_nan=False).encode()


def for_photos(records: Sequence[dict[str, Any]], always_list: bool = False) -> Answer:
    """One photo's record, or the list of several. It is an error if every photo failed."""
    alone = len(records) == 1 and not always_list
    if not records or not all("error" in record for record in records):
        return Answer(records[0] if alone else records)
    causes = "; ".join(f"{record['path']}: {record['error']}" for record in records[:5])
    return Answer(records[0] if alone else {"error": causes, "photos": records}, 422)


def refusal(status: int, cause: str) -> Answer:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
    return Answer({"error": cause}, status, headers.get(status))


async def for_error(_: Request, error: Exception) -> Answer:
    match error:
        case HTTPException():
            answer = refusal(error.status_code, error.detail)
            answer.headers.update(error.headers or {})
            return answer
        case ValidationError():
            faults = error.errors(include_input=False)[:5]
            causes = (f"{'.'.join(map(str, f['loc'])) or 'body'}: {f['msg']}" for f in faults)
            return refusal(422, "; ".join(causes))
        case MienError():
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            return refusal(status, str(error))
        case FormParserError():
            return refusal(400, "the body is not a valid multipart form")
        case ClientDisconnect():
            return refusal(400, "the upload was cut off")
        case MemoryError():
            return refusal(503, "the server is out of memory")
    return refusal(500, "the server failed; its terminal shows why")
