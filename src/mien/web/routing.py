"""What all routes have in common."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Path, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from mien.web.spellings import LenientRoute

_A_PHOTO = "A picture's file, or what `/api/embed` gave for it."
Photo = Annotated[UploadFile, Field(description=_A_PHOTO)]
Photos = Annotated[list[UploadFile], Field(description=f"One or more. {_A_PHOTO}")]
Name = Annotated[str, Field(description="A person's name, or a label such as unnamed-007.")]
Id = Annotated[int, Field(ge=1, lt=2**63)]
IdInPath = Annotated[int, Path(ge=1, lt=2**63)]
Place = Annotated[
    list[float], Field(min_length=4, max_length=4, description="x, y, width and height.")
]


class Options(BaseModel):
    # A misspelt `fmr` must not loosen a verdict, nor a misspelt `photo` erase a whole person.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Finding(Options):
    cropped: bool = Field(False, description="The picture is the face.")


class FindingAll(Finding):
    photo: Photos


class Failure(BaseModel):
    """A photo that could not be used."""

    path: str
    error: str
    code: str


class OfPhoto(BaseModel):
    path: str = Field(description="The upload's file name.")
    note: str | None = None


class Refusal(BaseModel):
    error: str = Field(description="The cause, for people.")
    code: str = Field(description="Its kind, for programs.")
    path: str | None = None
    photos: list[Failure] | None = Field(None, description="If every photo failed.")


class Router(APIRouter):
    """An answer has only the fields that were set, as the command line's has."""

    def __init__(self, tag: str) -> None:
        refused: dict[int | str, Any] = {
            status: {"model": Refusal, "description": "Refused."} for status in ("4XX", "5XX")
        }
        super().__init__(tags=[tag], responses=refused, route_class=LenientRoute)

    def json(self, route: str, answer: Any) -> Callable[[Any], Any]:
        """Serve a handler at a `route` such as "POST /api/detect"."""
        return self._serving(route, response_model=answer, response_model_exclude_unset=True)

    def file(self, route: str, kind: str) -> Callable[[Any], Any]:
        content = {kind: {"schema": {"type": "string", "format": "binary"}}}
        return self._serving(route, response_class=Response, responses={200: {"content": content}})

    def _serving(self, route: str, **settings: Any) -> Callable[[Any], Any]:
        method, path = route.split()
        return lambda handler: self.api_route(
            path, methods=[method], operation_id=handler.__name__, **settings
        )(handler)
