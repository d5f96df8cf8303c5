"""The endpoints that sort faces by person. The server keeps nothing between requests, so a set
that is too large for one is embedded photo by photo, and then its templates are grouped."""

import base64
from contextlib import suppress

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, FiniteFloat, TypeAdapter
from starlette.responses import Response

from mien.errors import MienError
from mien.images import Picture
from mien.images.crops import crop_face
from mien.matching.template import Template
from mien.web.answers import for_photos
from mien.web.endpoints import Call, endpoint
from mien.web.faces import Finding
from mien.web.previews import data_url
from mien.web.service import JsonObject, Service

router = APIRouter(tags=["groups"])
MOST_FACES = 20_000


class _Face(BaseModel):
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    template: str


class _Photo(BaseModel):
    path: str | None = None
    faces: list[_Face]


_EMBEDDED = TypeAdapter(list[_Photo])


@endpoint(router, "POST /api/embed", Finding, "some")
async def embed(call: Call[Finding]) -> Response:
    """Get a template for each face

    Gives `path` and `faces`, each with `box`, `template` in Base64, and `crop`, a small JPEG as a
    data URL. Several photos give a list.
    """

    def work(picture: Picture) -> JsonObject:
        return _embedded(call, picture, with_crops=True)

    return for_photos(await call.service.each(call.photos, work))


@endpoint(router, "POST /api/group", Finding, "some")
async def group(call: Call[Finding]) -> Response:
    """Sort the faces in photos by person

    Gives a list with each photo's `path` and `faces`, each with `box`, `group` or null, and
    `problem`. In place of photos, it takes a JSON list of what `/api/embed` gave.
    """
    service = call.service
    if call.is_json:
        records = await service.run(
            lambda: _EMBEDDED.dump_python(_EMBEDDED.validate_json(call.photos[0].read()))
        )
    else:
        records = await service.each(call.photos, lambda picture: _embedded(call, picture))
    return for_photos(await service.run(lambda: _grouped(service, records)), always_list=True)


def _embedded(call: Call[Finding], picture: Picture, with_crops: bool = False) -> JsonObject:
    faces = [
        {"box": face.box, "template": base64.b64encode(bytes(face.template)).decode()}
        | ({"crop": data_url(crop_face(picture, face.box, face.turn)[0])} if with_crops else {})
        for face in call.service.engine.detect(picture, cropped=call.options.cropped)
    ]
    return {"faces": faces}


def _grouped(service: Service, records: list[JsonObject]) -> list[JsonObject]:
    read = [record for record in records if "error" not in record]
    if (total := sum(len(record["faces"]) for record in read)) > MOST_FACES:
        raise MienError(f"{total:,} faces are more than {MOST_FACES:,}; use `mien group`")
    templates = [[_template(service, face["template"]) for face in one["faces"]] for one in read]
    for record, photo in zip(read, service.engine.group(templates).photos, strict=True):
        record["faces"] = [
            face.to_json() | {"box": given["box"]}
            for given, face in zip(record["faces"], photo.faces, strict=True)
        ]
    return records


def _template(service: Service, text: str) -> Template:
    """A checksum shows only that a template was not damaged, not that the model made it."""
    with suppress(ValueError, TypeError):
        template = Template.from_bytes(base64.b64decode(text))
        ours = service.specimen(template.model)
        numbers = np.r_[
            template.vector, template.setting, template.level, template.conditions.measured
        ]
        if np.isfinite(numbers).all() and all(
            len(getattr(template, part)) == len(getattr(ours, part))
            for part in ("vector", "setting")
        ):
            return template
    raise MienError("a template is damaged, or not from this server's /api/embed")
