from pathlib import Path

import pytest
from PIL import Image

from mien.images import find_pictures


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
