"""Which marked faces a database trains on, and which it tests on under each protocol."""

from dataclasses import dataclass, replace
from pathlib import Path

from mien.datasets.landmarks import MarkedFace, read_marked
from mien.datasets.studio_landmarks import Studio, read_studio

# Each part of 300-W, with its folders and its size.
_OFFICIAL = {
    "train": (("afw", "helen/trainset", "lfpw/trainset"), 3148),
    "test-common": (("helen/testset", "lfpw/testset"), 554),
    "test-challenging": (("ibug",), 135),
}
_HELD_OUT = "held-out"
_CONDITIONS = (
    *("neutral", "expression", "pose", "light", "pose-and-light"),
    *("free", "sunglasses", "scarf"),
)


@dataclass(frozen=True)
class LandmarkSplit:
    """`protocols` holds indices into `test`. `private`: the terms forbid showing the faces."""

    name: str
    train: list[MarkedFace]
    test: list[MarkedFace]
    protocols: dict[str, list[int]]
    note: str = ""
    private: bool = False

    @property
    def points(self) -> int:
        return len(self.test[0].points)

    def untrained(self) -> LandmarkSplit:
        """The split for methods that need no training: a plain folder then holds nothing back."""
        if _HELD_OUT not in self.protocols:
            return replace(self, train=[])
        faces = sorted(self.train + self.test, key=lambda face: face.path)
        return LandmarkSplit(self.name, [], faces, {"all": list(range(len(faces)))})


def read_split(folder: Path) -> LandmarkSplit:
    """The database in `folder`, in whichever layout it has."""
    name = folder.resolve().name
    if studio := read_studio(folder):
        return _by_person(name, studio)
    children = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir()}
    parts = {
        part: [path for place in places if (path := folder / place).is_dir()]
        for part, (places, _) in _OFFICIAL.items()
    }
    if not (parts["test-common"] or parts["test-challenging"]):
        named = [key for key in (*_OFFICIAL, *children) if key in _OFFICIAL or key[:4] == "test"]
        parts = {key: [children[key]] for key in named if key in children}
    if set(parts) - {"train"}:
        return _by_folder(name, parts)
    return _plain(name, folder)


def _by_person(name: str, studio: Studio) -> LandmarkSplit:
    people = sorted({face.person for face in studio.faces})
    tested = set(people[::3])
    train = [face for face in studio.faces if face.person not in tested]
    test = [face for face in studio.faces if face.person in tested]
    protocols = {"all": list(range(len(test)))}
    for condition in _CONDITIONS:
        if some := [index for index, face in enumerate(test) if face.condition == condition]:
            protocols[condition] = some
    size = len(people if studio.unit == "people" else studio.faces)
    note = f"{studio.name}, split by person: {len(tested)} of {len(people)} people are tested."
    if size < studio.whole:
        note += f" A partial copy: {size:,} of {studio.whole:,} {studio.unit} are here and marked."
    return LandmarkSplit(name, train, test, protocols, note, private=studio.name == "MUCT")


def _by_folder(name: str, parts: dict[str, list[Path]]) -> LandmarkSplit:
    train: list[MarkedFace] = []
    test: list[MarkedFace] = []
    protocols, sizes, points = {}, {}, None
    for part, folders in parts.items():
        faces = []
        for folder in folders:
            faces += read_marked(folder, points)
            points = len(faces[0].points)
        sizes[part] = len(faces)
        if part == "train":
            train = faces
        elif faces:
            protocols[part] = list(range(len(test), len(test) + len(faces)))
            test += faces
    return LandmarkSplit(name, train, test, protocols, _against_official(sizes))


def _against_official(sizes: dict[str, int]) -> str:
    if not {"test-common", "test-challenging"} & set(sizes):
        return ""
    if all(sizes.get(part) == size for part, (_, size) in _OFFICIAL.items()):
        return "The official 300-W split."
    counts = (f"{part} {sizes.get(part, 0):,} of {n:,}" for part, (_, n) in _OFFICIAL.items())
    return f"A partial copy, not the official 300-W split: {', '.join(counts)} faces."


def _plain(name: str, folder: Path) -> LandmarkSplit:
    faces = read_marked(folder)
    places = [Path(face.path).relative_to(folder).parts for face in faces]
    foldered = len({place[0] for place in places}) >= 5 and all(len(place) > 1 for place in places)
    if foldered:
        faces = [replace(f, person=place[0]) for f, place in zip(faces, places, strict=True)]
    keys = [face.person or "/".join(place) for face, place in zip(faces, places, strict=True)]
    tested = set(sorted(set(keys))[::5])
    train = [face for face, key in zip(faces, keys, strict=True) if key not in tested]
    test = [face for face, key in zip(faces, keys, strict=True) if key in tested]
    note = f"A fifth of the {'sub-folders' if foldered else 'pictures'} is held out for the test."
    return LandmarkSplit(name, train, test, {_HELD_OUT: list(range(len(test)))}, note)
