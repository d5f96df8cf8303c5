"""What all requests share: the engine, the gallery, and the threads that use them."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from starlette.exceptions import HTTPException

from mien.errors import PictureError, pages_note
from mien.gallery import Gallery
from mien.images import Picture
from mien.matching.template import Template
from mien.pipeline.engine import Engine
from mien.web.uploads import Upload

Result = TypeVar("Result")
JsonObject = dict[str, Any]
_NOISE = np.random.default_rng(0).integers(256, size=(128, 128), dtype=np.uint8)


class Service:
    """At most `jobs` photos are decoded at once, however many requests there are."""

    def __init__(self, engine: Engine, gallery: Gallery | None, jobs: int) -> None:
        self.engine, self.jobs, self._gallery = engine, jobs, gallery
        self._threads = ThreadPoolExecutor(jobs)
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
        return self._gallery is not None

    @property
    def gallery(self) -> Gallery:
        if self._gallery is None:
            raise HTTPException(409, "there is no gallery: start mien serve with --gallery FILE")
        return self._gallery

    async def run(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def each(
        self, photos: Sequence[Upload], work: Callable[[Picture], JsonObject]
    ) -> list[JsonObject]:
        """Each photo's `path`, with the fields that `work` gives or with an `error`."""

        async def attempt(photo: Upload) -> JsonObject:
            return {"path": photo.name} | await self.run(lambda: _attempt(work, photo))

        records: list[JsonObject] = []
        for start in range(0, len(photos), self.jobs):  # a few at a time: others get their turn
            records += await asyncio.gather(*map(attempt, photos[start : start + self.jobs]))
        return records


def _attempt(work: Callable[[Picture], JsonObject], photo: Upload) -> JsonObject:
    try:
        unread = (picture := Picture(photo.read())).unread_pages
        return work(picture) | ({"note": pages_note(unread)} if unread else {})
    except PictureError as error:
        return {"error": str(error)}
