"""Reading what the user meant by renaming folders, and by moving and deleting crops."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection

from mien.errors import DataError
from mien.gallery import decisions, people
from mien.gallery.folders.crop_files import find_crops, folder_for, folders_in
from mien.gallery.folders.ledger import Shown, mark, shown_crops, source_of
from mien.recognition.grouping.names import OTHERS, is_unnamed


def take_corrections(sql: Connection, view: str, out: Path) -> dict[str, list[Path]]:
    """Make decisions of what has changed in the folder, and return where its crops are."""
    crops = shown_crops(sql, view)
    files = find_crops(out, crops)
    crops = {key: one for key, one in crops.items() if one.face}
    now = {key: files[key][0].parts[0] for key in files if key in crops}
    moved = {key for key in now if not crops[key].was_left_in(now[key])}
    _refuse_nested(out, crops, {key: files[key][0] for key in now}, moved)

    left: defaultdict[int, list[str]] = defaultdict(list)
    for key, crop in crops.items():
        left[crop.place or 0].append(key)
    standing = set(map(mark, folders_in(out)))
    for place, keys in left.items():
        if place:
            _take_deletions(sql, view, crops, keys, now, place in standing)
            if place not in standing:
                folders = [now[key] for key in keys if key in now]
                _take_renaming(sql, place, [crops[key] for key in keys], folders)
    _take_moves(sql, view, crops, now, moved)

    rows = []
    for key, folder in now.items():
        if (place := mark(folder)) != crops[key].place:
            # `plan` tells `move_crops` of a folder that was put into another.
            plan = place if _lies_in_its_old_folder(crops[key], files[key][0]) else None
            rows.append((place, plan, view, key))
    sql.executemany("UPDATE shown SET place = ?, plan = ? WHERE view = ? AND key = ?", rows)
    return files


def person_of_folder(sql: Connection, folder: str) -> people.Who:
    """Who is new if nobody has that name."""
    name = _as_name(folder)
    if "%" in name or len(name) > 50:
        named = sql.execute("SELECT name FROM people WHERE name IS NOT NULL").fetchall()
        name = next((one for (one,) in named if mark(folder_for(one)) == mark(folder)), name)
    return people.named_or_new(sql, name)


def _as_name(folder: str) -> str:
    """A folder's name need not be valid text."""
    return os.fsencode(folder).decode(errors="replace")


def _lies_in_its_old_folder(crop: Shown, path: Path) -> bool:
    return crop.place in set(map(mark, path.parts[1:-1]))


def _refuse_nested(
    out: Path, crops: Mapping[str, Shown], paths: Mapping[str, Path], moved: set[str]
) -> None:
    """A person's folder inside another person's merges the two. Inside any other it may be
    tidying."""
    of_people = {
        path.parts[0] for key, path in paths.items() if len(path.parts) == 2 and key not in moved
    }
    inner = defaultdict(set)
    for key, path in paths.items():
        if (
            len(path.parts) > 2
            and not is_unnamed(path.parent.name)
            and path.parts[0] not in of_people
        ):
            is_tidied = key in moved and _lies_in_its_old_folder(crops[key], path)
            inner[path.parts[0]].add((path.parent, is_tidied))
    for top, folders in inner.items():
        if tidied := sorted(folder for folder, is_tidied in folders if is_tidied):
            raise DataError(
                f"{out / tidied[0]} is a person's folder inside another folder, which would make "
                f'everyone in it one person called "{top}". Move it back into {out}; '
                "to join people, move the crops themselves. Nothing was changed"
            )


def _take_deletions(
    sql: Connection,
    view: str,
    crops: Mapping[str, Shown],
    keys: Sequence[str],
    now: Mapping[str, str],
    stands: bool,
) -> None:
    """A deleted crop is an unwanted face. A folder that is gone altogether is sorted afresh."""
    gone = [key for key in keys if key not in now]
    if stands or len(gone) < len(keys):
        decisions.set_aside(sql, [crops[key].face or 0 for key in gone])
        change = "UPDATE shown SET place = NULL, plan = NULL"
    else:
        decided_here = [crops[key] for key in gone if crops[key].source == source_of(view)]
        decisions.withdraw(sql, [crop.face or 0 for crop in decided_here])
        change = "DELETE FROM shown"
    sql.executemany(f"{change} WHERE view = ? AND key = ?", [(view, key) for key in gone])


def _take_renaming(
    sql: Connection, place: int, crops: Sequence[Shown], folders: Sequence[str]
) -> None:
    """A person whose folder has a new name keeps all that was decided of them."""
    theirs = next((one for one in crops if one.name and mark(folder_for(one.name)) == place), None)
    if not (theirs and theirs.person and folders):
        return
    [(new, _)] = Counter(folders).most_common(1)
    if not is_unnamed(new):
        name = _as_name(new)
        if (other := people.person_named(sql, name)) is None or other.person == theirs.person:
            people.set_name(sql, theirs.person, name)


def _take_moves(
    sql: Connection, view: str, crops: Mapping[str, Shown], now: Mapping[str, str], moved: set[str]
) -> None:
    """A move also settles the unnamed folders that it left and joined, or they would merge or part
    again: what stayed in each is taken to belong together."""
    stayed, came = defaultdict[str, list[Shown]](list), defaultdict[str, list[Shown]](list)
    for key, folder in now.items():
        (came if key in moved else stayed)[folder].append(crops[key])
    source, departed = source_of(view), {crops[key].place for key in moved if now[key] != OTHERS}
    owners = {
        folder: _settled(sql, some, source)
        for folder, some in stayed.items()
        if is_unnamed(folder) and folder != OTHERS and (folder in came or mark(folder) in departed)
    }
    for folder, some in came.items():
        faces = [crop.face or 0 for crop in some]
        if folder == OTHERS:
            decisions.set_aside(sql, faces)
        elif is_unnamed(folder):
            decisions.confirm(sql, owners.get(folder) or decisions.nameless(sql), faces, source)
        else:
            known = next((crop.person for crop in stayed.get(folder, ()) if crop.person), None)
            person = known or person_of_folder(sql, folder).person or 0
            # Naming a whole folder is no word on a face that was rejected for that name.
            if len(faces) > 1:
                faces = [face for face in faces if not decisions.is_rejected(sql, face, person)]
            decisions.confirm(sql, person, faces, source)


def _settled(sql: Connection, crops: Sequence[Shown], source: bytes) -> int:
    """The person of an unnamed folder's crops, made if they are only a look."""
    if person := next((crop.person for crop in crops if crop.person), None):
        return person
    look = Counter(crop.look for crop in crops).most_common(1)[0][0]
    is_free = look and not sql.execute("SELECT 1 FROM people WHERE label = ?", [look]).fetchone()
    person = decisions.nameless(sql, look if is_free else None)
    decisions.confirm(sql, person, [crop.face or 0 for crop in crops], source)
    return person
