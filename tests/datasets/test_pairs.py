import os

import pytest
from PIL import Image

from mien.datasets.landmarks import read_marked
from mien.datasets.pairs import read_labelled_pairs, read_pairs
from mien.errors import DataError

COMPOSED, DECOMPOSED = "Zo\xeb", "Zoe\u0308"


def listing(folder, written, *files):
    for name in files:
        (folder / name).parent.mkdir(exist_ok=True)
        if (folder / name).exists():
            pytest.skip("this file system does not tell the names apart")
        (folder / name).write_text(name, "utf-8")
    (folder / "pairs.csv").write_text(f"a,b,same\n{written},missing.jpg,1\n", "utf-8")
    return folder / "pairs.csv"


@pytest.mark.parametrize(
    ("written", "files"),
    [
        (f"{COMPOSED}.jpg", [f"{DECOMPOSED}.jpg"]),
        (f"{DECOMPOSED}.jpg", [f"{COMPOSED}.jpg"]),
        (f"{COMPOSED}/{DECOMPOSED}.jpg", [f"{DECOMPOSED}/{COMPOSED}.jpg"]),
        (f".\\{COMPOSED}\\..\\{COMPOSED}\\a.JPG", [f"{DECOMPOSED}/A.jpg"]),
        ("{folder}/A.JPG", ["a.jpg"]),
        ("at 9.41 AM.png", ["at 9.41\u202fAM.png"]),
        ("a\xa0b.jpg", ["a b.jpg"]),
        ("a.jpg", ["a.jpg", "A.jpg"]),
        (f"{COMPOSED}.jpg", [f"{DECOMPOSED}.jpg", f"{COMPOSED}.JPG"]),
        ("ADA/1.jpg", ["Ada/1.jpg", "ada/2.jpg"]),
    ],
)
def test_a_listed_name_finds_the_file_that_fits_it_best(tmp_path, monkeypatch, written, files):
    monkeypatch.chdir(tmp_path)
    path = listing(tmp_path, written := written.format(folder=tmp_path), *files)
    (pair,), (labelled,) = read_pairs(path.name), read_labelled_pairs(path)
    assert pair.names == (written, "missing.jpg")
    assert os.path.samefile(pair.paths[0], files[0])
    assert os.path.samefile(labelled.a, files[0])
    assert pair.paths[1] == "missing.jpg"


def test_a_name_that_fits_two_files_is_not_guessed(tmp_path):
    with pytest.raises(DataError, match=r"line 2: ADA\.jpg could be .*Ada\.jpg or .*ada\.jpg"):
        read_pairs(listing(tmp_path, "ADA.jpg", "Ada.jpg", "ada.jpg"))


def test_a_label_is_a_word_or_a_number_in_any_form(tmp_path):
    labels = {"1E+00": True, "+1": True, "１": True, "Yes": True, "0.00": False, "−1": False}
    rows = "".join(f"x.jpg,y.jpg,{label}\n" for label in labels)
    (tmp_path / "pairs.csv").write_text(f"a,b,same\n{rows}", "utf-8")
    assert [pair.same for pair in read_labelled_pairs(tmp_path / "pairs.csv")] == [*labels.values()]


def test_points_and_boxes_find_a_picture_whose_name_is_decomposed(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / f"{DECOMPOSED}.jpg")
    (tmp_path / f"{COMPOSED}.pts").write_text("{\n1 1\n5 6\n}")
    (tmp_path / "boxes.csv").write_text(f"image,x,y,width,height\n{COMPOSED}.JPG,1,2,3,4", "utf-8")
    (face,) = read_marked(tmp_path)
    assert face.box == (1, 2, 3, 4)
