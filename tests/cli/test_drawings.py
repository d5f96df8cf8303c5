import os

import pytest
from PIL import Image

from mien.cli.drawings import drawing_paths, save_drawing
from mien.errors import MienError


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def photo(path, content=b"photo"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return str(path)


def draw(photos, out, grey):
    """One run. Gives the grey of each picture in `out` afterwards."""
    for target in drawing_paths(photos, out).values():
        save_drawing(Image.new("L", (8, 8), grey), target)
    return {path.name: Image.open(path).getpixel((0, 0)) for path in out.iterdir()}


def test_a_rerun_replaces_its_own_drawing_and_not_a_namesakes(tmp_path, out):
    first, second = photo(tmp_path / "2023" / "a.jpg"), photo(tmp_path / "2024" / "a.jpg")
    draw([first], out, 10)
    assert draw([second], out, 20) == {"a.faces.jpg": 10, "a-2.faces.jpg": 20}
    assert draw([os.path.relpath(second)], out, 30) == {"a.faces.jpg": 10, "a-2.faces.jpg": 30}
    (out / "a.faces.jpg").unlink()
    assert draw([second], out, 40) == {"a-2.faces.jpg": 40}


def test_another_photo_at_the_same_path_gets_another_drawing(tmp_path, out):
    draw([photo(tmp_path / "card" / "a.jpg")], out, 10)
    other = photo(tmp_path / "card" / "a.jpg", b"another photo")
    assert draw([other], out, 20) == {"a.faces.jpg": 10, "a-2.faces.jpg": 20}


@pytest.mark.parametrize("name", ["zo\xeb.faces.jpg", "ZOE\u0308.FACES.JPG"])
def test_a_users_file_stays_also_where_names_ignore_case(tmp_path, out, name):
    out.mkdir()
    Image.new("L", (8, 8), 10).save(out / name)
    assert draw([photo(tmp_path / "zo\xeb.jpg")], out, 20) == {name: 10, "zo\xeb-2.faces.jpg": 20}


def test_a_file_that_appears_during_the_run_stays(tmp_path, out):
    (target,) = drawing_paths([photo(tmp_path / "a.jpg")], out).values()
    target.path.write_text("mine")
    with pytest.raises(MienError, match="meanwhile"):
        save_drawing(Image.new("L", (8, 8)), target)
    assert [path.read_text() for path in out.iterdir()] == ["mine"]


def test_a_drawing_does_not_tell_where_its_photo_is(tmp_path, out):
    draw([photo(tmp_path / "secret" / "secret.jpg")], out, 10)
    assert b"secret" not in (out / "secret.faces.jpg").read_bytes()
