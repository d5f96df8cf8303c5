"""How much is let in: the queue's length, and the size of uploads."""

import asyncio

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.web.guard import is_api
from mien.web.refusals import refusal

LARGEST_UPLOAD = 100 * 10**6  # bytes in one request
ALL_UPLOADS = 10 * LARGEST_UPLOAD  # bytes in all that are in hand
QUEUE = 64  # requests that may wait, beyond one for each thread
PATIENCE = 30.0  # seconds for which an upload may stall while it holds a place

_TOO_LARGE = 413, f"the upload is too large: the limit is {LARGEST_UPLOAD // 10**6} MB a request"
_BUSY = 503, "the server is busy: its queue is full"


class Admission:
    """Refuses before it reads, or as soon as it has read too much. One event loop runs it."""

    def __init__(self, app: ASGIApp, jobs: int) -> None:
        self._app, self._places, self._bytes = app, jobs + QUEUE, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not is_api(scope):
            await self._app(scope, receive, send)
        elif int(Headers(scope=scope).get("content-length", 0)) > LARGEST_UPLOAD:
            await refusal(*_TOO_LARGE)(scope, receive, send)
        elif not self._places:
            await refusal(*_BUSY)(scope, receive, send)
        else:
            await self._admit(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout(PATIENCE):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
            size += (more := len(message.get("body", b"")))
            self._bytes += more
            if size > LARGEST_UPLOAD:
                raise HTTPException(*_TOO_LARGE)
            if self._bytes > ALL_UPLOADS:
                raise HTTPException(*_BUSY)
            return message

        self._places -= 1
        try:
            await self._app(scope, counted, send)
        finally:
            self._places += 1
            self._bytes -= size
