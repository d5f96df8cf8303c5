from pathlib import Path

import pytest
from PIL import Image

from mien.images import find_pictures
from mien.images.folders import Findings, LeftOut, search


def test_folders_are_searched_by_content_and_clutter_is_passed_over(tmp_path):
    for name in ("b.JPG", "sub/no-suffix", ".hidden.jpg", "@eaDir/a.jpg", "Thumbs/a.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (8, 8)).save(tmp_path / name, "JPEG")
    (tmp_path / "notes.txt").write_text("no picture")
    (tmp_path / "empty.png").touch()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    found = [
        Path(p).relative_to(tmp_path).as_posix() for p in find_pictures([tmp_path], ["thumbs"])
    ]
    assert found == ["b.JPG", "empty.png", "sub/no-suffix"]


def test_a_named_file_is_kept_so_that_its_error_is_reported():
    assert find_pictures(["missing.txt"]) == ["missing.txt"]


@pytest.mark.parametrize("stored", ["Zo\xeb", "Zoe\u0308"])
@pytest.mark.parametrize("pattern", ["ZO\xcb", "zoe\u0308/*", "zo?"])
def test_a_pattern_excludes_a_name_however_its_accents_are_stored(tmp_path, stored, pattern):
    for name in (stored, "Zoey"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.jpg").touch()
    assert find_pictures([tmp_path], [pattern]) == [str(tmp_path / "Zoey" / "a.jpg")]


@pytest.mark.parametrize(
    "folder",
    [
        *("#recycle", "#snapshot", "$RECYCLE.BIN", "$Recycle.Bin", "@Recycle", "@__thumb"),
        *("@Recently-Snapshot", ".Trashes", "__MACOSX", "Catalog Previews.lrdata"),
        "Photos Library.photoslibrary/resources",
    ],
)
def test_deleted_photos_and_thumbnails_come_back_only_if_asked_for(tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "a.jpg").touch()
    assert search([tmp_path]) == Findings([], [(str(tmp_path / folder), LeftOut.SYSTEM)])
    assert len(find_pictures([tmp_path / folder])) == 1


def test_whatever_may_hold_a_face_is_found_or_has_a_cause(tmp_path):
    files = {
        "IMG_1.JPG": (b"", "picture"),
        "img_1.cr2": (b"", LeftOut.TWIN),
        "IMG_2.NEF": (b"", "picture"),
        "IMG_1.MOV": (b"\0", LeftOut.VIDEO),
        "clip": (b"\0\0\0\x18ftypisom", LeftOut.VIDEO),
        "layers.psd": (b"8BPS\0\1", LeftOut.UNREAD),
        "scan.pdf": (b"%PDF-1.4", LeftOut.UNREAD),
        "more.zip": (b"PK\3\4\0", LeftOut.UNREAD),
        ".private.jpg": (b"", LeftOut.SYSTEM),
        "skip.png": (b"", LeftOut.EXCLUDED),
        "._IMG_1.JPG": (b"\0", None),
        ".DS_Store": (b"\0", None),
        "Thumbs.db": (b"\0", None),
        "IMG_1.xmp": ("<x/>".encode("utf-16"), None),
        "BMW.txt": (b"BMW for sale", None),
        "song.mp3": (b"ID3\0", None),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    findings = search([tmp_path], ["skip*"])
    found = dict(findings.left_out) | dict.fromkeys(findings.pictures, "picture")
    assert found == {str(tmp_path / name): kind for name, (_, kind) in files.items() if kind}


@pytest.mark.parametrize("command", ["detect", "embed", "identify", "group", "enroll"])
def test_a_folder_command_ends_by_counting_what_it_left_out(cli, photos, tmp_path, command):
    (photos / "party.mp4").touch()
    (photos / "layers.psd").write_bytes(b"8BPS\0")
    gallery = "--gallery", tmp_path / "people.db"
    cli("enroll", "--name", "Ada", photos / "hopper.jpg", *gallery)
    args = {
        "embed": ("-o", tmp_path / "faces.npz"),
        "identify": gallery,
        "enroll": ("--name", "Ada", *gallery),
    }.get(command, ())
    assert "Left out: no face 1, video 1, unread format 1." in cli(command, photos, *args).err
    listed = cli(command, photos, *args, "--left-out", "--json").err.splitlines()
    assert f"no face: {photos / 'coffee.jpg'}" in listed
    assert f"video: {photos / 'party.mp4'}" in listed
