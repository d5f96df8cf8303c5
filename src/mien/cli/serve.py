"""`mien serve`."""

import gc
import logging
import os
import sys
from contextlib import ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mien.cli import inputs
from mien.cli.options import Exclude, Fmr, Jobs, ModelOption
from mien.cli.output import fail, note
from mien.errors import needing

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")]
Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Where to listen. Any but loopback needs --token.")
]
Token = Annotated[
    str | None,
    typer.Option(metavar="SECRET", envvar="MIEN_TOKEN", help="What clients must present."),
]
Folders = Annotated[
    list[str] | None, typer.Argument(metavar="[PATH]...", help="Photos to scan into the gallery.")
]
ServedGallery = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The people and their photos; made if it is missing."),
]
Uploads = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where added photos are kept; by default beside the gallery."),
]


class Verbosity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"
    DEBUG = "debug"


LogLevel = Annotated[
    Verbosity, typer.Option(case_sensitive=False, help="The log never holds names or pictures.")
]


def serve(
    paths: Folders = None,
    port: Port = 8000,
    host: Host = "127.0.0.1",
    token: Token = None,
    gallery: ServedGallery = None,
    uploads: Uploads = None,
    exclude: Exclude = None,
    model: ModelOption = "default",
    fmr: Fmr = 0.001,
    jobs: Jobs = None,
    log_level: LogLevel = Verbosity.WARNING,
) -> None:
    """Serve a page on which to name and find the people in your photos, and an HTTP API."""
    if (paths or uploads) and not gallery:
        fail("give --gallery FILE, in which the photos' faces and their names are to be kept")
    for path in paths or ():
        if not os.path.exists(path):
            fail(f"{path}: no such file or folder; leave it out if its drive is unplugged")
    _start_log(log_level)
    from mien.batch.pools import cores
    from mien.gallery import Gallery

    with needing("web"):
        from mien.web.app import make_app
        from mien.web.guard import is_loopback
        from mien.web.keeper import Keeper
        from mien.web.server import address, listen, make_server
        from mien.web.service import Service

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = stack.enter_context(listen(host, port, token))
        engine, jobs = inputs.engine(model, fmr), jobs or cores()
        keeper = None
        if gallery:
            opened = stack.enter_context(Gallery(gallery, engine))
            opened.require_model()
            uploads = uploads or gallery.with_name(f"{gallery.stem.strip(':')}-uploads")
            engine = opened.engine
            keeper = Keeper(opened, uploads, jobs, paths or (), exclude or ())
        service = Service(engine, keeper, jobs)
        stack.enter_context(service.workers)
        app = make_app(service, is_loopback(host), token)
        # The requests' threads already fill the cores. A short turn at the GIL keeps them prompt.
        stack.enter_context(inputs.one_blas_thread())
        sys.setswitchinterval(0.001)
        gc.freeze()  # a full collection of the libraries' objects holds up a request for 0.1 s
        if keeper:
            stack.enter_context(keeper)
        note(f"Serving on {address(listener)} (the API is described at /docs). Ctrl+C stops it.")
        make_server(app).run([listener])


def _start_log(level: Verbosity) -> None:
    """Only mien's own: other libraries log what they read."""
    handler, log = logging.StreamHandler(), logging.getLogger("mien")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(level.upper())
