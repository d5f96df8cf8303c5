"""`mien serve`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from mien.cli import inputs
from mien.cli.options import Fmr, Jobs, ModelOption
from mien.cli.output import note
from mien.errors import needing

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")]
Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Where to listen. Any but loopback needs --token.")
]
Token = Annotated[
    str | None,
    typer.Option(metavar="SECRET", envvar="MIEN_TOKEN", help="What clients must present."),
]
ServedGallery = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For enrolling and identifying; made if it is missing."),
]


def serve(
    port: Port = 8000,
    host: Host = "127.0.0.1",
    token: Token = None,
    gallery: ServedGallery = None,
    model: ModelOption = "default",
    fmr: Fmr = 0.001,
    jobs: Jobs = None,
) -> None:
    """Serve a web page and an HTTP API."""
    from mien.batch.pools import cores
    from mien.gallery import Gallery

    with needing("web"):
        from mien.web.app import make_app
        from mien.web.guard import is_loopback
        from mien.web.server import address, listen, make_server
        from mien.web.service import Service

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = stack.enter_context(listen(host, port, token))
        engine, opened = inputs.engine(model, fmr), None
        if gallery:
            opened = stack.enter_context(Gallery(gallery, engine))
            opened.require_model()
            engine = opened.engine
        app = make_app(Service(engine, opened, jobs or cores()), is_loopback(host), token)
        note(f"Serving on {address(listener)} (the API is described at /docs). Ctrl+C stops it.")
        make_server(app).run([listener])
