"""Grouping into a folder for each person, keeping the user's corrections from earlier runs."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mien.batch import ALL_CORES, Batch
from mien.errors import MienError
from mien.gallery.face_cache import FaceCache
from mien.gallery.folders.corrections import find_crops, settled_groups
from mien.gallery.folders.crop_files import move_crops, write_crops
from mien.gallery.folders.ledger import LedgerEntry, checksum, read_ledger, write_ledger
from mien.images.boxes import same_face
from mien.images.decoding import FilePath
from mien.matching.sorting import sort_faces
from mien.matching.template import Template
from mien.pipeline.engine import Engine
from mien.pipeline.face import Face
from mien.pipeline.grouping import GroupedFace, Grouping
from mien.recognition.grouping.names import OTHERS, is_unnamed

_Seen = tuple[int, Face, str]  # a photo's number, a face in it, and its key


def group_into(
    out: str | os.PathLike[str],
    paths: Sequence[FilePath],
    engine: Engine | None = None,
    *,
    cropped: bool = False,
    min_photos: int = 3,
    cache_folder: FilePath | None = None,
    batch: Batch = ALL_CORES,
) -> Grouping:
    """Group the faces in the files `paths`, and lay their crops out in the folder `out`.

    Nothing is written elsewhere, unless a `cache_folder` is to spare a rerun its work.
    """
    out, engine, photos = Path(out), engine or Engine(), [os.fspath(path) for path in paths]
    cache = FaceCache(engine, cropped, cache_folder)
    write_ledger(out, read_ledger(out))  # fail before the long part
    found = list(batch.attempt(cache.faces_and_digest, photos, "Finding faces"))
    if all(isinstance(result, MienError) for result in found):  # a mistyped path must cost nothing
        return Grouping.of(photos, found, (), ())

    entries = read_ledger(out)
    seen = _enter(entries, photos, found)
    files = find_crops(out, entries)
    settled = settled_groups(entries, {key: some[0].parts[0] for key, some in files.items()})
    templates: dict[str, Template | None] = {key: face.template for _, face, key in seen}
    # The crops of settled faces whose photos were not given still show who belongs with them.
    absent = {key: out / files[key][0] for key in files if key in settled and key not in templates}
    templates |= _from_crops(engine, entries, absent, batch)

    keys = list(templates)
    numbers = sort_faces(
        list(templates.values()),
        [{entries[key].digest} for key in keys],
        engine.model.calibration,
        engine.fmr,
        {number: settled[key] for number, key in enumerate(keys) if key in settled},
        batch,
    )
    groups = {name: [keys[number] for number in some] for name, some in numbers.items()}
    deleted = {key for key in settled if key not in files}
    targets = {key: OTHERS for key in keys if key not in deleted}
    for name, members in groups.items():
        if len(members) >= min_photos or not settled.keys().isdisjoint(members):
            targets |= dict.fromkeys(members, name)

    crops = _lay_out(out, entries, files, settled, targets, batch)
    names = {key: name for name, members in groups.items() for key in members}
    faces = [
        GroupedFace(photo, photos[photo], face.box, names.get(key), face.problem, crops.get(key))
        for photo, face, key in seen
    ]
    earlier = [
        GroupedFace(None, entries[key].path, entries[key].place, names.get(key), None, crops[key])
        for key in absent
    ]
    return Grouping.of(photos, found, faces + earlier, groups)


def _enter(
    entries: dict[str, LedgerEntry],
    paths: Sequence[str],
    found: Sequence[tuple[list[Face], str] | MienError],
) -> list[_Seen]:
    """Give each face its key and entry. The key comes from the face's pixels, so it survives a
    photo's move or new metadata; under a new model, the photo and the place in it tell the key."""
    by_photo = defaultdict(list)
    for key, entry in entries.items():
        by_photo[entry.digest].append(key)
    seen = []
    for number, (path, result) in enumerate(zip(paths, found, strict=True)):
        if isinstance(result, MienError):
            continue
        faces, digest = result
        unclaimed = list(by_photo[digest])
        for face in faces:
            if old := [key for key in unclaimed if same_face(entries[key].box, face.box)]:
                unclaimed.remove(key := old[0])
            else:
                key = checksum(bytes(face.template) + repr(face.box).encode())
            entry = entries.setdefault(key, LedgerEntry("", "", [], [], "", "", []))
            entry.path, entry.digest, entry.box = os.path.abspath(path), digest, list(face.box)
            seen.append((number, face, key))
    return seen


def _from_crops(
    engine: Engine, entries: Mapping[str, LedgerEntry], crops: Mapping[str, Path], batch: Batch
) -> dict[str, Template | None]:
    def embed(key: str) -> Template:
        return engine.embed(crops[key], boxes=entries[key].inner or None)

    made = zip(crops, batch.local.attempt(embed, list(crops), "Reading crops"), strict=True)
    return {key: None if isinstance(one, MienError) else one for key, one in made}


def _lay_out(
    out: Path,
    entries: Mapping[str, LedgerEntry],
    files: Mapping[str, Sequence[Path]],
    settled: Mapping[str, str],
    targets: Mapping[str, str],
    batch: Batch,
) -> dict[str, str]:
    """Each crop's file. The plan is recorded first, so that after an interruption mien's own moves
    and missing crops are not taken for the user's."""

    def record(places: Mapping[str, Sequence[Path]], plan: Mapping[str, str]) -> None:
        kept = {}
        for key in filter(lambda key: key in places or key in plan or key in settled, entries):
            folders = [path.parts[0] for path in places.get(key, ())[:1]]
            group = settled.get(key, "")
            kept[key] = replace(
                entries[key],
                folders=folders + ([plan[key]] if key in plan else []),
                settled=group if is_unnamed(group) else "",
            )
        write_ledger(out, kept)

    missing = {key: folder for key, folder in targets.items() if key not in files}
    for key in missing:
        entries[key].checksum = ""
    for key in files:  # written by a run that was then interrupted
        entries[key].checksum = entries[key].checksum or checksum(
            (out / files[key][0]).read_bytes()
        )
    record(files, targets)
    placed = move_crops(out, entries, files, targets) | write_crops(out, entries, missing, batch)
    record({key: [path] for key, path in placed.items()}, {})
    return {key: path.as_posix() for key, path in placed.items()}
