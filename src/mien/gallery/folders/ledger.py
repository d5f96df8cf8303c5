"""What an output folder remembers of its crops, to tell the user's changes from mien's own."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mien.errors import DataError
from mien.images.boxes import Box
from mien.storage import replacing

LEDGER = "groups.json"
FORMAT_VERSION = 1


@dataclass
class LedgerEntry:
    """One face, under the key that ends its crop's name.

    Attributes
    ----------
    path, digest : its photo, and the hash of that file
    box : in the photo
    folders : where mien left the crop; two during a move, and none if the user deleted it
    settled : the unnamed group that a correction tied it to
    checksum : of the crop as mien wrote it; empty until it has been written
    inner : the box in the crop
    """

    path: str
    digest: str
    box: list[float]
    folders: list[str]
    settled: str
    checksum: str
    inner: list[float]

    @property
    def place(self) -> Box:
        x, y, width, height = self.box
        return x, y, width, height


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def read_ledger(out: Path) -> dict[str, LedgerEntry]:
    path = out / LEDGER
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        if content["mien_groups"] <= FORMAT_VERSION:
            return {key: LedgerEntry(**entry) for key, entry in content["faces"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DataError(
            f"{path} is damaged or not mien's; move it away (named folders will be kept)"
        ) from None
    raise DataError(f"{path} needs a newer mien")


def write_ledger(out: Path, entries: Mapping[str, LedgerEntry]) -> None:
    faces = {key: vars(entry) for key, entry in entries.items()}
    with replacing(out / LEDGER, private=True) as file:
        file.write(json.dumps({"mien_groups": FORMAT_VERSION, "faces": faces}).encode())
