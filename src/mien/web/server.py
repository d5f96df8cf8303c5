"""Listening on an address, and running the application there."""

import re
import socket

import python_multipart  # noqa: F401  Starlette would miss it only at the first upload.
import uvicorn
from starlette.types import ASGIApp

from mien.errors import MienError
from mien.web.guard import is_loopback


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """A listening socket, unless it would lay the gallery open to the network."""
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise MienError("the token must be ASCII letters, digits or signs, without spaces")
    if not token and not is_loopback(host):
        raise MienError(f"other computers can reach --host {host}, so it needs --token")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise MienError(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit it. Without it, a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(app: ASGIApp) -> uvicorn.Server:
    """Uvicorn logs no requests, since their queries hold people's names."""
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)
