"""What an upload is: a picture, or the templates that `/api/embed` gave for one."""

import base64
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, FiniteFloat
from starlette.datastructures import UploadFile

from mien.errors import ModelError, PictureError
from mien.images import Picture
from mien.images.boxes import Box
from mien.matching.template import MAGIC, Template

_IN_BASE64 = base64.b64encode(MAGIC)[:5].decode()
_DAMAGED = "a template is damaged, or not from this server's /api/embed"

Specimens = Callable[[str], Template]  # a template of the model that has this id


class SentFace(NamedTuple):
    template: Template
    box: Box | None = None


Sent = Picture | list[SentFace]


class _Face(BaseModel):
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    template: str


class _Photo(BaseModel):
    faces: list[_Face]


def is_template_text(text: str) -> bool:
    return text.lstrip().startswith((_IN_BASE64, "{"))


def content_of(upload: UploadFile) -> bytes:
    upload.file.seek(0)
    return upload.file.read()


def templates_in(content: bytes, specimens: Specimens) -> list[SentFace] | None:
    """Of one template's bytes or Base64, or of one photo's JSON. None for anything else."""
    if not content.startswith(MAGIC) and not is_template_text(content[:64].decode("latin-1")):
        return None
    try:
        faces = _decoded(content)
    except ValueError, TypeError:
        raise PictureError(_DAMAGED) from None
    for face in faces:
        _check(face.template, specimens(face.template.model))
    return faces


def pixels_of(sent: Sent) -> Picture:
    if not isinstance(sent, Picture):
        raise PictureError("a template has no pixels, which this needs; send the photo")
    return sent


def _decoded(content: bytes) -> list[SentFace]:
    if content.startswith(MAGIC):
        return [SentFace(Template.from_bytes(content))]
    if not content.lstrip().startswith(b"{"):
        return [SentFace(Template.from_bytes(base64.b64decode(content)))]
    faces = _Photo.model_validate_json(content).faces
    return [SentFace(Template.from_bytes(base64.b64decode(f.template)), f.box) for f in faces]


def _check(template: Template, ours: Template) -> None:
    """A checksum shows only that a template was not damaged, not that the model made it."""
    if template.model != ours.model:
        raise ModelError("a template was made by another model than this server's")
    numbers = np.r_[template.vector, template.setting, template.level, template.conditions.measured]
    shapes = {(len(one.vector), len(one.setting)) for one in (template, ours)}
    if not np.isfinite(numbers).all() or len(shapes) > 1:
        raise PictureError(_DAMAGED)
