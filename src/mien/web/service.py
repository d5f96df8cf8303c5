"""What all requests share: the engine, the gallery, and the threads that use them."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import numpy as np
from fastapi import Depends
from starlette.datastructures import UploadFile
from starlette.requests import Request

from mien.errors import MienError, NoFaceError, PictureError, pages_note
from mien.gallery import Gallery
from mien.images import Picture
from mien.matching.template import Template
from mien.pipeline.engine import Engine
from mien.web.keeper import Keeper
from mien.web.subjects import Sent, content_of, templates_in
from mien.web.workers import Workers

JsonObject = dict[str, Any]
_THREADS = 3  # for a job: while one works, the others keep its worker process supplied
_NOISE = np.random.default_rng(0).integers(256, size=(128, 128), dtype=np.uint8)


class NoGalleryError(MienError):
    code = "no_gallery"


class Service:
    """At most `jobs` photos are decoded at once, however many requests there are. Handlers that
    only ask the gallery are plain functions, which FastAPI runs on threads of its own.

    Its `workers` end with their `with` block.
    """

    def __init__(self, engine: Engine, keeper: Keeper | None, jobs: int) -> None:
        self.engine, self.jobs, self._keeper = engine, jobs, keeper
        self._threads, self.workers = ThreadPoolExecutor(_THREADS * jobs), Workers(engine, jobs)
        # Loads the model and its kernels now, so that the first request does not wait for them.
        engine.locate(_NOISE)
        self._specimens = {engine.model.id: engine.embed(_NOISE, cropped=True)}

    def specimen(self, model_id: str) -> Template:
        """A template of the model that answers for that id."""
        engine = self.engine.for_model(model_id)
        if engine.model.id not in self._specimens:
            self._specimens[engine.model.id] = engine.embed(_NOISE, cropped=True)
        return self._specimens[engine.model.id]

    @property
    def has_gallery(self) -> bool:
        return self._keeper is not None

    @property
    def keeper(self) -> Keeper:
        if self._keeper is None:
            raise NoGalleryError("there is no gallery: start mien serve with --gallery FILE")
        return self._keeper

    @property
    def gallery(self) -> Gallery:
        return self.keeper.gallery

    def read(self, upload: UploadFile) -> Sent:
        faces = templates_in(content := content_of(upload), self.specimen)
        return Picture(content, lazy=True) if faces is None else faces

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        def in_turn() -> Result:
            with self.workers.turns:
                return work()

        return await asyncio.get_running_loop().run_in_executor(self._threads, in_turn)

    async def each(
        self, photos: Sequence[UploadFile], work: Callable[[Sent], JsonObject]
    ) -> list[JsonObject]:
        """Each photo's `path`, with the fields that `work` gives or with an `error`."""

        async def attempt(photo: UploadFile) -> JsonObject:
            return {"path": photo.filename} | await self.run(lambda: self._attempt(work, photo))

        records: list[JsonObject] = []
        for start in range(0, len(photos), self.jobs):  # a few at a time: others get their turn
            records += await asyncio.gather(*map(attempt, photos[start : start + self.jobs]))
        return records

    def _attempt(self, work: Callable[[Sent], JsonObject], photo: UploadFile) -> JsonObject:
        try:
            sent = self.read(photo)
            unread = sent.unread_pages if isinstance(sent, Picture) else 0
            return work(sent) | ({"note": pages_note(unread)} if unread else {})
        except (PictureError, NoFaceError) as error:
            return {"error": str(error), "code": error.code}


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
