"""What is kept of a face to compare it with others."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.errors import ModelError
from mien.recognition.conditions import Conditions

MAGIC = b"MIEN"
_DAMAGED = "the template is cut off or damaged"
FORMAT_VERSION = 2  # which adds two conditions; a template without them is written as 1
# Magic, version, the lengths of conditions, setting and vector, model id, cohort level.
_HEADER = struct.Struct("<4sHHHH8sf")


@dataclass(frozen=True, eq=False)
class Template:
    """All that a verdict needs of one face. It is accepted wherever a picture is.

    Attributes
    ----------
    vector : float16, of unit length
    level : its mean cosine with the most similar faces in the model's cohort of strangers
    setting : float32; light, pose and backdrop as the matcher sees them, for the threshold
    conditions : the face's size, sharpness and so on
    model : the id of the model that made it; other models refuse it
    """

    vector: np.ndarray
    level: float
    setting: np.ndarray
    conditions: Conditions
    model: str

    def to_bytes(self) -> bytes:
        """Under 2 KB with the default model. `from_bytes` gives back an equal template."""
        conditions, version = self.conditions.measured, 1 if self.conditions.age is None else 2
        sizes = len(conditions), len(self.setting), len(self.vector)
        body = (
            _HEADER.pack(MAGIC, version, *sizes, bytes.fromhex(self.model), self.level)
            + np.array([*conditions, *self.setting], "<f4").tobytes()
            + self.vector.astype("<f2").tobytes()
        )
        return body + _checksum(body)

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview | np.ndarray) -> Self:
        data = bytes(data)
        if len(data) < _HEADER.size or not data.startswith(MAGIC):
            raise ModelError("these bytes are not a mien template")
        _, version, count, extra, length, model, level = _HEADER.unpack_from(data)
        if version > FORMAT_VERSION:
            raise ModelError(f"template format {version} needs a newer mien")
        if data[-4:] != _checksum(data[:-4]):
            raise ModelError(_DAMAGED)
        floats = np.frombuffer(data, "<f4", count + extra, _HEADER.size)
        vector = np.frombuffer(data, "<f2", length, _HEADER.size + floats.nbytes)
        return cls(vector, level, floats[count:], Conditions(*floats[:count].tolist()), model.hex())

    def __bytes__(self) -> bytes:
        return self.to_bytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())

    def __repr__(self) -> str:
        return f"Template(model={self.model!r}, {len(self.vector)} values)"


def unpacked(templates: Sequence[bytes]) -> tuple[np.ndarray, ...]:
    """The vectors, levels, settings and conditions of one model's templates, as float32 rows."""
    if any(data[-4:] != _checksum(data[:-4]) for data in templates):
        raise ModelError(_DAMAGED)
    first, count = Template.from_bytes(templates[0]), len(templates)
    vector_size, setting_size = len(first.vector), len(first.setting)
    widths = vector_size, 1, setting_size, len(Conditions._fields)
    vectors, levels, settings, conditions = (np.full((count, n), np.nan, "f") for n in widths)
    lengths = np.fromiter(map(len, templates), int, count)
    for length in np.unique(lengths):  # format 1 has fewer conditions
        rows = np.flatnonzero(lengths == length)
        joined = np.frombuffer(b"".join(map(templates.__getitem__, rows.tolist())), np.uint8)
        table = joined.reshape(len(rows), length)[:, :-4]  # without the checksum
        vector_start = table.shape[1] - 2 * vector_size
        floats = table[:, _HEADER.size - 4 : vector_start].view("<f4")  # from the header's level on
        vectors[rows], levels[rows] = table[:, vector_start:].view("<f2"), floats[:, :1]
        measured = floats.shape[1] - 1 - setting_size
        conditions[rows, :measured], settings[rows] = np.split(floats[:, 1:], [measured], axis=1)
    return vectors, levels[:, 0], settings, conditions


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "little")


def as_template(subject: object) -> Template | None:
    """`subject` if it is a template, or the template whose bytes it is."""
    if isinstance(subject, bytes | bytearray | memoryview) and subject[:4] == MAGIC:
        return Template.from_bytes(subject)
    return subject if isinstance(subject, Template) else None
