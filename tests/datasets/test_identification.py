import bz2
import io
import zlib

import numpy as np
import pytest
from PIL import Image

from mien.datasets.feret import read_feret
from mien.datasets.identification import read_identification_set, yale_b_subset
from mien.errors import DataError


def write(path, like=None, size=16):
    """A picture of its own, or the same as the file named `like`."""
    random = np.random.default_rng(zlib.crc32(str(like or path).encode()))
    stream = io.BytesIO()
    Image.fromarray(random.integers(0, 256, (size, size), np.uint8)).save(stream, "PPM")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((bz2.compress if path.suffix == ".bz2" else bytes)(stream.getvalue()))


def folders(root, counts, name="{}.pgm"):
    for person, count in counts.items():
        for index in range(count):
            write(root / person / name.format(index), size=16 + index)


def sizes(benchmark):
    return {p.name: (len(p.splits[0].train), len(p.splits[0].test)) for p in benchmark.protocols}


def test_random_splits_are_seeded_disjoint_and_even(tmp_path):
    folders(tmp_path, {"a": 6, "b": 7, "c": 9})
    first, again = (read_identification_set(tmp_path, repeats=4) for _ in range(2))
    (protocol,) = first.protocols
    assert protocol.name == "3 a person, 4 splits"
    assert len({tuple(split.train) for split in protocol.splits}) == 4
    for split, same in zip(protocol.splits, again.protocols[0].splits, strict=True):
        assert np.bincount(first.people[split.train]).tolist() == [3, 3, 3]
        assert sorted([*split.train, *split.test]) == [*range(22)]
        assert split.train.tolist() == same.train.tolist()


@pytest.mark.parametrize("group", ["", "male/"])
def test_essex_trains_on_two_and_passes_over_its_stray_folders(tmp_path, group):
    folders(tmp_path, {f"{group}{n}": 8 for n in ("a", "b", "gotone", "a/.xvpics")}, "a.{}.jpg")
    assert sizes(read_identification_set(tmp_path, repeats=1)) == {"2 a person, 1 split": (4, 12)}


def test_yales_twins_never_face_each_other(tmp_path):
    conditions = ["normal", "happy", "sad", "wink", "leftlight", "glasses"]
    for person in ("subject01", "subject02"):
        for condition in conditions:
            write(tmp_path / f"{person}.{condition}")
        write(tmp_path / f"{person}.noglasses", like=tmp_path / f"{person}.normal")
    write(tmp_path / "subject01.gif")
    write(tmp_path / "subject01.glasses.gif", like=tmp_path / "subject01.glasses")
    benchmark = read_identification_set(tmp_path)
    assert sizes(benchmark) == {
        "5 a person, 10 splits": (10, 3),
        "normal → expression": (2, 6),
        "normal → light": (2, 3),
        "normal → glasses": (2, 2),
    }
    for split in (split for protocol in benchmark.protocols for split in protocol.splits):
        taught = {crop.tobytes() for crop in benchmark.crops[split.train]}
        assert not taught & {crop.tobytes() for crop in benchmark.crops[split.test]}


def test_yale_b_is_split_by_the_lights_angle(tmp_path):
    lights = {"+005E-10": 1, "-025E+00": 2, "+035E+40": 3, "-070E+45": 4, "+000E+90": 5}
    assert {light: yale_b_subset(f"yaleB01_P00A{light}.pgm") for light in lights} == lights
    for person in ("yaleB01", "yaleB02"):
        for ending in [*(f"A{light}.pgm" for light in lights), "_Ambient.pgm", "A+000E+00.pgm.bad"]:
            write(tmp_path / person / f"{person}_P00{ending}")
    assert list(sizes(read_identification_set(tmp_path)).values()) == [(2, 8), *[(2, 2)] * 4]
    assert sizes(read_identification_set(tmp_path, train=3)) == {"3 a person, 10 splits": (6, 4)}
    (tmp_path / "yaleB02/yaleB02_P00A+005E-10.pgm").unlink()
    with pytest.raises(DataError, match="expected a training picture of yaleB02"):
        read_identification_set(tmp_path)


@pytest.fixture
def grey_feret(tmp_path):
    lists = {
        "gallery.names": ["00001fa010_930831", "00002fa010d_930831", "00003fa010_930831"],
        "probe_fafb_expression.names": ["00001fb010_930831", "00002fb010d_930831"],
        "probe_dup_1_duplicate.names": ["00003fa010_940128"],
    }
    for list_name, names in lists.items():
        (tmp_path / list_name).write_text("\n".join(names))
        for name in [*names, "00004hl010_930831"]:
            write(tmp_path / "cd1" / f"{name}.tif.bz2")
    return tmp_path


def test_grey_feret_follows_its_lists(grey_feret):
    assert sizes(read_identification_set(grey_feret)) == {
        "gallery → fb": (3, 2),
        "gallery → dup1": (3, 1),
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_color_feret_takes_its_own_lists_and_full_size_pictures(grey_feret, encoding):
    (partitions := grey_feret / "doc/partitions").mkdir(parents=True)
    for part in ("fa", "fb"):
        names = [f"0000{person}_930831_{part}_a.ppm" for person in (1, 2)]
        lines = "".join(f"{name[:5]} {name}\r\n" for name in names)
        (partitions / f"{part}.txt").write_bytes(lines.encode(encoding))
        for name in names:
            write(grey_feret / "images" / name[:5] / f"{name}.bz2")
            write(grey_feret / "a_thumbnail" / name[:5] / f"{name}.bz2", size=4)
    lists = read_feret(grey_feret)
    assert {part: [photo.person for photo in some] for part, some in lists.items()} == {
        "gallery": ["00001", "00002"],
        "fb": ["00001", "00002"],
    }
    assert not any("a_thumbnail" in photo.path for photo in lists["fb"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gallery.names", None, "expected its official lists"),
        ("gallery.names", "nothing", "expected names such as"),
        ("gallery.names", "00001fa010_930831", "person 00002 is not in the gallery"),
        ("cd1/00001fb010_930831.tif.bz2", None, "no picture for 1 of its names"),
        ("cd1/00001fb010_930831.tif.bz2", "BZh9", "tif.bz2: not a whole bzip2 file"),
    ],
)
def test_incomplete_feret_is_explained(grey_feret, name, content, message):
    (grey_feret / name).unlink()
    if content:
        (grey_feret / name).write_text(content)
    with pytest.raises(DataError, match=message):
        read_identification_set(grey_feret)


def test_unusable_folders_say_what_was_expected(tmp_path):
    with pytest.raises(DataError, match="expected a folder of photos for each person"):
        read_identification_set(tmp_path)
    folders(tmp_path, {"a": 4})
    with pytest.raises(DataError, match="at least two people"):
        read_identification_set(tmp_path)
    folders(tmp_path, {"b": 2})
    with pytest.raises(DataError, match=r"at least 3 different pictures.*but b has 2"):
        read_identification_set(tmp_path, train=2)
    (tmp_path / "b/0.pgm").write_bytes((tmp_path / "b/0.pgm").read_bytes()[:-5])
    with pytest.raises(DataError, match=r"0\.pgm: the picture is cut off"):
        read_identification_set(tmp_path)
