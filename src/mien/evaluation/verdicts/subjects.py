"""The template of the person that each of a database's photos is labelled for."""

from mien.batch import Batch
from mien.datasets.people import Database, Photo
from mien.errors import MienError
from mien.images import Picture
from mien.matching.template import Template
from mien.pipeline.model import Model
from mien.training.samples import subject


def subject_templates(base: Database, model: Model, batch: Batch) -> list[Template | None]:
    """None where the face was not found, or the photo cannot be read."""
    layout = base.layout

    def template(photo: Photo) -> Template | None:
        face, found = subject(model, Picture(photo.path), layout, cropped=False)
        return model.template(face) if found else None

    results = batch.attempt(template, base.photos, f"Describing {base.name}")
    return [None if isinstance(result, MienError) else result for result in results]
