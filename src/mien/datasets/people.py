"""Databases of people: a folder for each person, or one of the published layouts."""

import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from mien.datasets.tables import read_text
from mien.errors import DataError
from mien.images import find_pictures
from mien.images.folders import is_hidden
from mien.names import name_key

# Layouts whose files' names tell the person, and perhaps the age. UTKFace has no identities.
_NAMED_FILES = {
    "Yale": r"(?P<person>subject\d\d)\.[a-z]+(\.gif)?",
    "Yale B": r"(?P<person>yaleB\d\d)_P\d\dA[+-]\d{3}E[+-]\d\d\.(pgm|png)",
    "IMM": r"(?P<person>\d\d)-\d[mf]\.(jpg|bmp)",
    "MUCT": r"i(?P<person>\d{3})[q-z][a-e]-[mf][gn]\.jpg",
    "FG-NET": r"(?i)(?P<person>\d{3})A(?P<age>\d\d)[a-z]?\.jpg",
    "UTKFace": r"(?P<person>(?P<age>\d+)_(?P<kind>\d?_(\d?_)?)\d{8,} ?(\.?jpg)?)(\.chip)?\.jpg",
}
_YOUTUBE_STILL = re.compile(r"(?P<person>[A-Z][^_]*(_[^\W\d][^_]*)*)_\d\d\.jpg")
_UTK_KINDS = {
    f"{sex}_{group}_": f"{group_name} {sex_name}"
    for sex, sex_name in enumerate(("men", "women"))
    for group, group_name in enumerate(("White", "Black", "Asian", "Indian", "other"))
}
_ESSEX_GROUPS = {"female", "male", "malestaff"}
_NOT_FACES = ("yaleB*Ambient*", "yaleB*.bad", "gotone")
_STUDIOS = ("Yale", "Yale B", "IMM", "MUCT", "Essex", "folders")
_FAMOUS = ("LFW", "CFP", "YouTube", "Large Age-Gap")  # which share people
_PARTS = 5


@dataclass(frozen=True)
class Photo:
    """`age` and `kind`, which is a sex and ethnic group, are the database's own labels."""

    path: str
    person: str
    age: int | None = None
    kind: str = ""


@dataclass(frozen=True)
class Database:
    """Photos from one source. `layout` is a published database's name, "folders" or "unnamed"."""

    name: str
    layout: str
    photos: tuple[Photo, ...]

    @property
    def is_named(self) -> bool:
        """If not, each photo stands for a person of its own."""
        return self.layout not in ("UTKFace", "unnamed")

    @property
    def is_studio(self) -> bool:
        """Whether its photos are taken to share a camera and a setting."""
        return self.layout in _STUDIOS

    @property
    def people(self) -> set[str]:
        return {photo.person for photo in self.photos}

    def of_people(self, wanted: Callable[[str], bool]) -> Self:
        return replace(self, photos=tuple(p for p in self.photos if wanted(p.person)))

    def unreserved(self) -> Self:
        return self.of_people(lambda person: not is_reserved(person))

    def reserved(self) -> Self:
        return self.of_people(is_reserved)


def fifth_of(person: str) -> int:
    """Which of five parts a person belongs to, from 0, in every database that has that name."""
    return zlib.crc32(person.encode(errors="surrogateescape")) % _PARTS


def is_reserved(person: str) -> bool:
    """One person in five is kept out of the shipped matchers, to measure them on."""
    return fifth_of(person) == 0


def read_people(folder: Path, unnamed: bool = False) -> Database:
    """The photos in `folder`, each with its person. `unnamed` takes photos that lie loose too."""
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder")
    name = folder.resolve().name
    if is_cfp(folder):
        return read_cfp(folder, "frontal")
    paths = find_pictures([folder], _NOT_FACES)
    for layout, pattern in _NAMED_FILES.items():
        if photos := _by_file_name(paths, re.compile(pattern)):
            return Database(name, layout, photos)

    places = [Path(path).relative_to(folder).parts[:-1] for path in paths]
    photos = () if any(places) else _by_file_name(paths, _YOUTUBE_STILL)
    if 2 * sum("_" in photo.person for photo in photos) > len(photos):  # not a camera's IMG_01
        return Database(name, "YouTube", photos)
    if paths and unnamed and not all(places):
        loose = (Photo(path, Path(path).relative_to(folder).as_posix()) for path in paths)
        return Database(name, "unnamed", tuple(loose))
    if unnamed and not paths:
        raise DataError(f"{folder}: found no picture")
    if not paths or not all(places):
        stray = f", but {paths[places.index(())]} is in none" if paths else ", but found no picture"
        raise DataError(f"{folder}: expected a folder of photos for each person{stray}")

    layout, people = "folders", [place[0] for place in places]
    if all(len(place) == 2 and place[0] in _ESSEX_GROUPS for place in places):
        layout, people = "Essex", [place[1] for place in places]
    elif (folder / "pairs.txt").is_file():
        layout = "LFW"
    elif 2 * len({place[0] for place in places if place[1:] == ("y",)}) > len(set(people)):
        layout, people = "Large Age-Gap", [person.title() for person in people]
    return Database(name, layout, tuple(map(Photo, paths, people, strict=True)))


def read_databases(*folders: Path, unnamed: bool = False) -> list[Database]:
    """The database in each folder, or those in its sub-folders if published ones are among them.

    A person whom several databases share gets one spelling, LFW's if it has one.
    """
    found = [base for folder in folders for base in _databases_in(folder, unnamed)]
    famous = [base for layout in _FAMOUS[::-1] for base in found if base.layout == layout]
    spellings = {name_key(person): person for base in famous for person in base.people}

    def respelt(base: Database) -> Database:
        photos = (replace(photo, person=spellings[name_key(photo.person)]) for photo in base.photos)
        return replace(base, photos=tuple(photos))

    return [respelt(base) if base.layout in _FAMOUS else base for base in found]


def is_cfp(folder: Path) -> bool:
    return (folder / "Data" / "list_name.txt").is_file()


def read_cfp(folder: Path, pose: Literal["frontal", "profile"]) -> Database:
    """CFP's photos of one pose. Names are spelt as in LFW."""
    other = "profile" if pose == "frontal" else "frontal"
    listing, images = folder / "Data" / "list_name.txt", folder / "Data" / "Images"
    names = ["_".join(line.split()) for line in read_text(listing).splitlines()]
    photos = []
    for path in find_pictures([images], [other]) if images.is_dir() else ():
        number = Path(path).relative_to(images).parts[0]
        if not (number.isdecimal() and 1 <= int(number) <= len(names)):
            raise DataError(f"{path}: its folder's number is no line of {listing}")
        photos.append(Photo(path, names[int(number) - 1]))
    if not photos:
        raise DataError(f"{images}: expected CFP's pictures, such as 001/{pose}/01.jpg")
    return Database(folder.resolve().name, "CFP", tuple(photos))


def _by_file_name(paths: Sequence[str], pattern: re.Pattern[str]) -> tuple[Photo, ...]:
    """Nothing unless every name fits."""
    photos = []
    for path in paths:
        if not (match := pattern.fullmatch(Path(path).name)):
            return ()
        labels = match.groupdict()
        age = int(labels["age"]) if "age" in labels else None
        kind = _UTK_KINDS.get(labels.get("kind", ""), "")
        photos.append(Photo(path, labels["person"], age, kind))
    return tuple(photos)


def _databases_in(folder: Path, unnamed: bool) -> list[Database]:
    found = []
    if folder.is_dir() and not (folder / "pairs.txt").is_file() and not is_cfp(folder):
        for child in sorted(folder.iterdir()):
            if child.is_dir() and not is_hidden(child.name):
                with suppress(DataError):
                    found.append(read_people(child))
    # Sub-folders of one person each are not databases.
    found = [base for base in found if len(base.people) > 1]
    if len(found) == 1 and found[0].layout in _NAMED_FILES:  # such as FG-NET's folder "images"
        return [replace(found[0], name=folder.resolve().name)]
    if any(base.layout != "folders" for base in found):
        return [base for base in found if not any((folder / base.name).glob("*/*.pts"))]
    return [read_people(folder, unnamed)]
