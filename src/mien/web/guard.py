"""Who may ask: the checks of Host, Origin and token, and the headers that confine a browser."""

import hmac
import ipaddress
import re
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.web.refusals import refusal

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
        "media-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",  # a removed face must not live on in a browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::[0-9]+)?")


def is_loopback(host: str) -> bool:
    """By its spelling alone: what a name resolves to is for its owner to change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_api(scope: Scope) -> bool:
    return bool(scope["path"].startswith("/api/"))


@dataclass(frozen=True)
class Guard:
    """A `local` server answers only to loopback names, so that a site cannot reach it by pointing
    its own name at 127.0.0.1. Any other has names that it cannot know, and relies on its token."""

    app: ASGIApp
    local: bool
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._objection(scope) or self.app)(scope, receive, confined)

    def _objection(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = _HOST.fullmatch(headers.get("host", ""))
        if not host or (self.local and not is_loopback(host[1] or host[2])):
            return refusal(403, "the Host header does not name this server; use localhost")
        if not is_api(scope):  # the page and the API's description hold nobody's data
            return None
        if _is_foreign(headers):
            return refusal(403, "the Origin is another site, whose pages may not call this server")
        if self.token and not _presents(headers, self.token):
            return refusal(401, "the token is missing or wrong: send Authorization: Bearer TOKEN")
        return None


def _presents(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())


def _is_foreign(headers: Headers) -> bool:
    """Sec-Fetch-Site also covers images and links, which carry no Origin, and holds behind a proxy
    that changes Host. Browsers send it only to loopback and over HTTPS."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    ours = (f"{scheme}://{headers['host']}".lower() for scheme in ("http", "https"))
    return "origin" in headers and headers["origin"].lower() not in ours
