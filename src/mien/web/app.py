"""The application: the routes and the page, behind the guard and the queue."""

import mimetypes
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from mien.landmarks.scheme import OUTLINES
from mien.web import browsing, comparing, correcting, enrolled, faces, intake, refusals
from mien.web.admission import LARGEST_UPLOAD, Admission
from mien.web.guard import Guard
from mien.web.logs import Logged
from mien.web.routing import Router
from mien.web.service import Served, Service

_STATIC = Path(__file__).with_name("static")
_DESCRIPTION = (
    "Photos are uploads: files in a multipart form under any field names, or one picture as the "
    "whole body. Options may also be query parameters. An error has its cause in `error`, and its "
    "kind in `code`."
)
# FastAPI would hand queries, which hold names, to any OpenTelemetry exporter on the machine.
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
router = Router("server")


class Setup(BaseModel):
    model: str
    fmr: float
    calibrated: bool
    lowest_rate: float | None = Field(description="The smallest share of strangers measured.")
    gallery: bool
    folders: list[str] = Field(description="What the server scans.")
    uploads: str | None = Field(description="Where it keeps uploaded photos.")
    largest_upload: int = Field(description="In bytes.")
    outlines: list[list[int]] = Field(description="The landmarks that each line of a face joins.")


@router.json("GET /api/info", Setup)
async def info(service: Served) -> Setup:
    """Say how the server is set up."""
    calibration = service.engine.model.calibration
    keeper = service.keeper if service.has_gallery else None
    return Setup(
        model=Path(service.engine.model.name).name,
        fmr=service.engine.fmr,
        calibrated=calibration.measured,
        lowest_rate=calibration.lowest_rate if calibration.measured else None,
        gallery=service.has_gallery,
        folders=keeper.paths if keeper else [],
        uploads=str(keeper.inbox.root) if keeper else None,
        largest_upload=LARGEST_UPLOAD,
        outlines=[list(outline) for outline in OUTLINES],
    )


def make_app(service: Service, local: bool, token: str | None) -> ASGIApp:
    """`local` and `token` are the `Guard`'s."""
    app = FastAPI(
        title="mien",
        version=version("mien"),
        description=_DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        default_response_class=refusals.Answer,
        exception_handlers=dict.fromkeys(refusals.EXPECTED, refusals.for_error),
        # This only describes the token. The guard checks it, before a body is read.
        dependencies=[Depends(HTTPBearer(scheme_name="token", auto_error=False))] if token else [],
        telemetry=_NO_TELEMETRY,
    )
    app.state.service = service
    for part in (faces, comparing, enrolled, browsing, correcting, intake):
        app.include_router(part.router)
    app.include_router(router)
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.add_route("/docs", lambda _: FileResponse(_STATIC / "docs.html"), include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_middleware(Logged)
    return Guard(Admission(app, service.jobs), local, token)
