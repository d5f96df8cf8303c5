"""The server's log. It holds no query, path or message of an error, any of which may be a name."""

import logging
import time
import traceback
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.web.refusals import refusal

FAILED = "the server failed; its log shows where"
_log = logging.getLogger(__name__)


def log_failure(error: BaseException) -> None:
    """Its kind, and where in the source it arose."""
    places = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    _log.error("%s\n%s", type(error).__name__, places)


@dataclass(frozen=True)
class Logged:
    """Logs each request by its route's pattern, and answers for an unexpected error."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 0

        async def watched(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, watched)
        except Exception as error:
            log_failure(error)
            if not status:
                await refusal(500, FAILED)(scope, receive, watched)
        route = getattr(scope.get("route"), "path", None) or "(other)"
        # The page reads all the time, and writes when its user does something.
        level = logging.DEBUG if scope["method"] == "GET" and status < 500 else logging.INFO
        method = scope["method"] if scope["method"] in ("GET", "POST") else "(other)"
        milliseconds = 1000 * (time.perf_counter() - started)
        _log.log(level, "%s %s %d %.0f ms", method, route, status, milliseconds)
