import pytest
from PIL import Image

from mien import DataError
from mien.datasets.pair_protocols import read_protocol
from mien.datasets.people import read_databases, read_people


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2)).save(folder / name, "JPEG")
    return folder


def labels(base):
    return [(photo.person, photo.age, photo.kind) for photo in base.photos]


def test_fg_nets_names_give_person_and_age(tmp_path):
    base = read_people(
        make(tmp_path, "images/001A02.JPG", "images/001A43b.JPG", "images/003a00.jpg")
    )
    assert (base.layout, labels(base)) == (
        "FG-NET",
        [("001", 2, ""), ("001", 43, ""), ("003", 0, "")],
    )


def test_utkfaces_names_give_age_and_group_also_where_a_field_is_missing(tmp_path):
    names = "25_1_2_20170104021040316.jpg.chip.jpg", "61_1_20170109142408075.jpg.chip.jpg"
    base = read_people(make(tmp_path, *names, "9_0_4_20170103200522151.jpg"))
    assert [label[1:] for label in labels(base)] == [
        (25, "Asian women"),
        (61, ""),
        (9, "other men"),
    ]
    assert (base.is_named, len(base.people)) == (False, 3)


def test_a_person_whom_databases_share_is_spelt_as_in_lfw(tmp_path):
    lfw = make(tmp_path / "lfw", "Jo_McName/Jo_McName_0001.jpg", "Al_B/Al_B_0001.jpg")
    (lfw / "pairs.txt").touch()
    gaps = make(tmp_path / "lag", "jo_mcname/1.png", "jo_mcname/y/2.png", "cy_d/y/3.png")
    stills = make(tmp_path / "stills", "Jo_McName_00.jpg", "Al_B_41.jpg")
    assert [(base.layout, base.people) for base in read_databases(gaps, lfw, stills)] == [
        ("Large Age-Gap", {"Jo_McName", "Cy_D"}),
        ("LFW", {"Jo_McName", "Al_B"}),
        ("YouTube", {"Jo_McName", "Al_B"}),
    ]


def test_loose_photos_are_people_of_their_own_only_where_no_names_are_needed(tmp_path):
    make(tmp_path, "IMG_01.jpg", "IMG_02.jpg", "trip/IMG_01.jpg")
    assert len(read_people(tmp_path, unnamed=True).people) == 3
    with pytest.raises(DataError, match="in none"):
        read_people(tmp_path)


def test_a_cameras_numbered_files_are_not_one_persons_stills(tmp_path):
    base = read_people(make(tmp_path, "IMG_01.jpg", "IMG_02.jpg", "Trip_01.jpg"), unnamed=True)
    assert base.layout == "unnamed"


@pytest.fixture
def cfp(tmp_path):
    """Three people, of whom the third is missing from this copy."""
    views = {"F": ("frontal/01", "frontal/02"), "P": ("profile/01",)}
    make(tmp_path, *(f"Data/Images/00{n}/{v}.jpg" for n in (1, 2) for v in sum(views.values(), ())))
    (tmp_path / "Data" / "list_name.txt").write_text("Al B\r\nCy  D \r\nEd F\r\n")
    lists = {"FF": ("1,2\n5,6\n", "1,3\n"), "FP": ("1,1\n", "1,2\n")}
    for kind, fold in ((kind, fold) for kind in lists for fold in range(1, 11)):
        (folder := tmp_path / "Protocol" / "Split" / kind / f"{fold:02}").mkdir(parents=True)
        for name, text in zip(("same.txt", "diff.txt"), lists[kind], strict=True):
            (folder / name).write_text(text)
    for letter, some in views.items():
        paths = [f"../Data/Images/00{n}/{view}.jpg" for n in (1, 2, 3) for view in some]
        lines = [f"{number} {path}" for number, path in enumerate(paths, 1)]
        (tmp_path / "Protocol" / f"Pair_list_{letter}.txt").write_text("\n".join(lines))
    return tmp_path


def test_cfps_people_are_the_lines_of_its_list(cfp):
    assert [photo.person for photo in read_people(cfp).photos] == ["Al_B", "Al_B", "Cy_D", "Cy_D"]


def test_cfps_protocol_keeps_its_folds_and_says_how_much_of_it_is_there(cfp):
    frontal, profile = read_protocol(cfp), read_protocol(cfp, profiles=True)
    assert (frontal.name, profile.name) == ("frontal-frontal, 20 of 30 pairs", "frontal-profile")
    assert frontal.folds.tolist() == sorted([*range(10)] * 2)
    a, b = (profile.paths[n] for n in profile.pairs[~profile.same][0])
    assert a.endswith("001/frontal/01.jpg") and b.endswith("002/profile/01.jpg")
