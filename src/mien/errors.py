"""The errors that bad input causes. Their messages are written for the user."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

NO_FACE = "no face found"


class MienError(ValueError):
    """Something given to mien cannot be used; the message names the cause.

    `code` tells programs the kind of cause, and does not change from release to release.
    """

    code = "bad_input"


class PictureError(MienError):
    """A picture is missing, empty, cut off, too large or not a picture."""

    code = "bad_picture"


class VideoError(PictureError):
    """A video is cut off or damaged. `tracks` are those of the part that could be read."""

    def __init__(self, cause: str, tracks: Sequence[Any] = ()) -> None:
        super().__init__(cause)
        self.tracks = list(tracks)


class NoFaceError(MienError):
    """A face was needed and the picture shows none."""

    code = "no_face"


class ModelError(MienError):
    """A model or template is unreadable, or belongs to another model."""

    code = "wrong_model"


class DataError(MienError):
    """A database, list or training set is not laid out as expected."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the import of a library that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MienError(
            f"this needs {error.name}, from the extra '{extra}': "
            f'in a clone of mien, run pip install ".[{extra}]"'
        ) from None


def pages_note(unread_pages: int) -> str:
    return f"only the first of {unread_pages + 1:,} pages was read"
