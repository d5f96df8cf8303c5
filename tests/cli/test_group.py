import csv
import io
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image

import mien
from mien.gallery import analysis
from mien.gallery.folders import crop_files
from mien.images import Picture

OTHERS = "unnamed-others"


@pytest.fixture
def add(tmp_path, collins, hopper):
    """Adds photos c1.jpg, h2.jpg, …: the letter is the person and the number a tilt."""
    (tmp_path / "in").mkdir()

    def save(*names):
        for name in names:
            image = (collins if name[0] == "c" else hopper).crop((60, 0, 420, 360))
            image.rotate(2 * int(name[1:])).save(tmp_path / "in" / f"{name}.jpg")

    save("c1", "c2", "c3", "c4", "h1", "h2", "h3")
    return save


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(cli, add, out, tmp_path):
    """Groups, and returns which photos' crops are in which folder. It has run once already."""

    def group(*options):
        done = cli("group", tmp_path / "in", "--out", out, *options)
        assert done.status == 0, done.err
        layout = {}
        for crop in sorted(out.rglob("*.jpg")):
            layout.setdefault(crop.parent.relative_to(out).as_posix(), []).append(crop.name[:2])
        return {folder: " ".join(names) for folder, names in layout.items()}

    assert group() == {"unnamed-001": "c1 c2 c3 c4", "unnamed-002": "h1 h2 h3"}
    return group


def crop(out, name):
    (found,) = out.rglob(f"{name}-*.jpg")
    return found


def move(out, name, folder):
    (out / folder).mkdir(exist_ok=True)
    shutil.move(crop(out, name), out / folder)


def test_json_csv_and_text_tell_the_groups(cli, photos):
    (photos / "broken.jpg").write_text("no")
    done = cli("group", photos, "--json")
    broken, coffee, *rest = done.records
    assert (done.status, coffee["faces"], "error" in broken) == (3, [], True)
    groups = [record["faces"][0]["group"] for record in rest]
    assert groups == ["unnamed-001", "unnamed-001", "unnamed-002"]
    rows = list(csv.DictReader(io.StringIO(cli("group", photos, "--csv").out)))
    assert [row["group"] for row in rows] == ["", "", *groups]
    text = cli("group", photos, "--min-photos", 2).out
    assert "unnamed-001: 2 photos" in text
    assert "collins2.png" in text
    assert "1 face of people seen fewer than 2 times" in text


def test_folders_keep_their_numbers_and_the_rare_share_one(run, add):
    add("h4", "h5")
    assert run() == {"unnamed-001": "c1 c2 c3 c4", "unnamed-002": "h1 h2 h3 h4 h5"}
    assert run("--min-photos", 5) == {"unnamed-002": "h1 h2 h3 h4 h5", OTHERS: "c1 c2 c3 c4"}


def test_a_rerun_analyses_only_new_photos(run, add, monkeypatch):
    analysed = []

    def watched(path, **options):
        analysed.append(path)
        return Picture(path, **options)

    monkeypatch.setattr(analysis, "Picture", watched)
    add("h11")
    run()
    assert [Path(path).name for path in analysed] == ["h11.jpg"]
    run("--no-cache")
    assert len(analysed) == 9


def test_a_renamed_folder_names_the_person_and_gets_their_new_photos(run, add, out, cli):
    (out / "unnamed-002").rename(out / "Grace")
    add("h4")
    assert run() == run() == {"Grace": "h1 h2 h3 h4", "unnamed-001": "c1 c2 c3 c4"}
    enrolled = cli("enroll", out, "--gallery", out.parent / "g.db", "--json")
    assert enrolled.status == 0
    assert [record["name"] for record in enrolled.records] == ["Grace"] * 4


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("unnamed-002", {"unnamed-001": "c1 c2 c3", "unnamed-002": "c4 h1 h2 h3"}),
        ("Twin", {"unnamed-001": "c1 c2 c3", "unnamed-002": "h1 h2 h3", "Twin": "c4"}),
        (OTHERS, {"unnamed-001": "c1 c2 c3", "unnamed-002": "h1 h2 h3", OTHERS: "c4"}),
    ],
)
def test_a_moved_crop_stays_where_it_was_put(run, out, target, expected):
    move(out, "c4", target)
    assert run() == run() == expected


@pytest.mark.parametrize("second", ["unnamed-002", "Bo"])
def test_renaming_to_an_existing_name_merges(run, out, second):
    (out / "unnamed-001").rename(out / "Ada")
    (out / "unnamed-002").rename(out / second)
    run()
    shutil.move(out / second, out / "Ada")  # as mv does it: one inside the other
    assert run() == run() == {"Ada": "c1 c2 c3 c4 h1 h2 h3"}


def test_a_deleted_crop_stays_away_and_a_deleted_folder_comes_back(run, out):
    crop(out, "c4").unlink()
    shutil.rmtree(out / "unnamed-002")
    assert run() == run() == {"unnamed-001": "c1 c2 c3", "unnamed-002": "h1 h2 h3"}


def test_a_copied_or_renamed_crop_is_still_known(run, out):
    (out / "Twin").mkdir()
    shutil.copy(crop(out, "c4"), out / "Twin")
    crop(out, "h1").rename(out / "Twin" / "me.jpg")
    expected = {"unnamed-001": "c1 c2 c3", "Twin": "c4 me", "unnamed-002": "h2 h3"}
    assert run() == run() == expected


def test_names_outlast_their_photos_paths_metadata_and_absence(run, add, out, tmp_path):
    (out / "unnamed-002").rename(out / "Grace")
    (tmp_path / "in/h1.jpg").rename(tmp_path / "in/x.jpg")
    with (tmp_path / "in/h2.jpg").open("ab") as file:
        file.write(b"metadata")
    assert run()["Grace"] == "h1 h2 h3"
    for photo in (tmp_path / "in").iterdir():
        photo.unlink()
    add("h4")
    assert run() == {"Grace": "h1 h2 h3 h4", "unnamed-001": "c1 c2 c3 c4"}


def test_corrections_outlast_a_change_of_templates(run, out, monkeypatch):
    move(out, "c4", "Twin")
    before, detect = run(), mien.Engine.detect

    def shifted(self, path, **_):
        x, y, width, height = detect(self, path)[0].box
        return detect(self, path, boxes=[x + 3, y + 3, width, height])

    monkeypatch.setattr(mien.Engine, "detect", shifted)
    assert run("--no-cache") == before


def test_an_interrupted_run_is_not_taken_for_corrections(run, add, out, monkeypatch, cli):
    add("h4", "h5")
    rename, calls = Path.rename, iter(range(99))

    def failing(path, target):
        if next(calls) == 2:
            raise OSError(28, "No space left on device")
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(crop_files.Path, "rename", failing)
        assert cli("group", out.parent / "in", "--out", out, "--min-photos", 9).status == 2
    assert run() == {"unnamed-001": "c1 c2 c3 c4", "unnamed-002": "h1 h2 h3 h4 h5"}


def test_the_users_own_files_are_never_deleted(run, cli, out, tmp_path, hopper):
    hopper.save(out / "unnamed-002/mine.jpg")
    (out / "unnamed-002/notes.txt").write_text("mine")
    Image.open(crop(out, "h1")).rotate(5).save(crop(out, "h1"))
    for name in ("h1", "h2", "h3"):
        (tmp_path / f"in/{name}.jpg").unlink()
    assert cli("gallery", "prune", "--gallery", out / "gallery.db").status == 0
    assert run() == run() == {"unnamed-001": "c1 c2 c3 c4", "unnamed-002": "h1 mi"}
    assert (out / "unnamed-002/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["index.html", "manifest.csv", "groups.json"])
def test_a_foreign_file_in_the_way_is_refused(cli, photos, out, name):
    out.mkdir()
    (out / name).write_text("[1]")
    done = cli("group", photos, "--out", out)
    assert (done.status, os.listdir(out), (out / name).read_text()) == (2, [name], "[1]")
    assert name in done.err


def test_a_mistyped_path_changes_nothing(run, out, cli):
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    assert cli("group", out.parent / "typo", "--out", out).status == 2
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == before


def test_crops_are_not_taken_for_photos(cli, photos):
    for _ in range(2):
        assert len(cli("group", photos, "--out", photos / "people", "--json").records) == 4
    assert cli("group", photos, "--out", photos).status == 2
    assert cli("group", photos, "--out", photos / "coffee.jpg").status == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_names_stay_text(run, out, cli, tmp_path):
    name = "=李 \"<b onload='x'>#%41\x1b[31m"
    (out / "unnamed-002").rename(out / name)
    (tmp_path / "in/h1.jpg").rename(tmp_path / 'in/"><i>.jpg')
    assert "\x1b" not in cli("group", tmp_path / "in", "--out", out).out
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = texts.append
    page.feed((out / "index.html").read_text("utf-8"))
    assert name in texts
    assert not {"b", "i"} & {tag for tag, _ in tags}
    sources = [unquote(attributes["src"]) for tag, attributes in tags if tag == "img"]
    assert len(sources) == 7
    assert all((out / source).is_file() for source in sources)
    rows = manifest(out)
    assert [row["folder"] for row in rows] == ["unnamed-001"] * 4 + [f"'{name}"] * 3
    assert all(Path(row["path"]).is_file() and float(row["width"]) > 50 for row in rows)


def manifest(out):
    with (out / "manifest.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_faces_whose_places_are_unknown_get_rows_without_a_box(run, out):
    with closing(sqlite3.connect(out / "gallery.db")) as sql, sql:
        sql.execute("UPDATE faces SET box = NULL")  # as format 1 enrolled them
    run("--csv")
    assert [row["width"] for row in manifest(out)] == [""] * 7


def test_a_face_without_a_file_has_no_path_and_no_link(run, out, collins):
    with mien.Gallery(out / "gallery.db") as gallery:
        gallery.enroll("Eileen", collins)
    run()
    assert [row["path"] for row in manifest(out)].count("") == 1
    assert (out / "index.html").read_text(encoding="utf-8").count("<a ") == 7


def test_a_jpeg_that_is_cut_off_fails_alone(cli, add, out, tmp_path):
    cut = tmp_path / "in" / "c1.jpg"
    cut.write_bytes(cut.read_bytes()[:3000])  # its header is whole
    for options in ((), ("--out", out)):
        done = cli("group", tmp_path / "in", "--json", *options)
        assert done.status == 3
        assert ["error" in record for record in done.records] == [True] + [False] * 6


def listed(cli, file):
    return {
        one["name"]: one["photos"]
        for one in cli("gallery", "list", "--gallery", file, "--json").records
    }


def test_enrolling_again_follows_the_folders(run, out, cli, tmp_path):
    def enrolled():
        assert cli("enroll", out, "--gallery", tmp_path / "g.db").status == 0
        return listed(cli, tmp_path / "g.db")

    (out / "unnamed-001").rename(out / "Ada")
    move(out, "h1", "Ada")
    assert enrolled() == {"Ada": 5}
    crop(out, "h1").unlink()
    run()
    assert enrolled() == {"Ada": 4}
    (out / "Ada").rename(out / "Ada King")
    assert enrolled() == {"Ada King": 4}
    named = cli("identify", tmp_path / "in", "--gallery", tmp_path / "g.db", "--json").records
    assert [record["faces"][0]["name"] for record in named] == ["Ada King"] * 4 + [None] * 3
    assert (
        cli("find", "ada king", "--gallery", tmp_path / "g.db").out.count(f"{tmp_path / 'in'}") == 4
    )


@pytest.mark.parametrize("command", ["group", "enroll"])
def test_named_folders_that_are_tidied_into_one_are_not_merged(run, out, cli, tmp_path, command):
    (out / "unnamed-001").rename(out / "Ada")
    (out / "unnamed-002").rename(out / "Bob")
    before = run()
    (out / "Family").mkdir()
    for name in before:
        (out / name).rename(out / "Family" / name)
    args = (
        (tmp_path / "in", "--out", out)
        if command == "group"
        else (out, "--gallery", tmp_path / "g.db")
    )
    refused = cli(command, *args)
    assert (refused.status, "Move it back" in refused.err) == (2, True)
    for name in before:
        (out / "Family" / name).rename(out / name)
    assert run() == before


def test_corrections_outlast_retouching_and_another_model(run, out, tmp_path):
    move(out, "c4", "Twin")
    for name in ("c3", "h1", "h2", "h3"):
        crop(out, name).unlink()
    expected = {"unnamed-001": "c1 c2", "Twin": "c4"}
    assert run() == expected
    assert run("--model", "classic") == expected
    for photo in (tmp_path / "in").iterdir():
        Image.open(photo).point(lambda value: 1.05 * value).save(photo)
    assert run() == expected


def test_a_run_on_some_photos_leaves_the_others_crops(run, add, out, cli, tmp_path):
    add("h4")
    (month := tmp_path / "month").mkdir()
    (tmp_path / "in/h4.jpg").rename(month / "h4.jpg")
    assert cli("group", month, "--out", out).status == 0
    assert len(list(out.rglob("*.jpg"))) == (out / "index.html").read_text().count("<img") == 8


def test_the_folders_show_a_gallery_that_is_named(cli, add, out, tmp_path):
    option = "--gallery", tmp_path / "family.db"
    cli("group", tmp_path / "in", "--out", out, *option)
    (out / "unnamed-001").rename(out / "Ada")
    cli("gallery", "rename", "unnamed-002", "../Bo", *option)
    assert cli("group", tmp_path / "in", "--out", out).status == 0
    assert listed(cli, option[1]) == {"../Bo": 3, "Ada": 4}
    assert sorted(path.name for path in out.iterdir() if path.is_dir()) == ["%2E.%2FBo", "Ada"]
    cli("gallery", "remove", "Ada", *option)
    assert b"Ada" not in option[1].read_bytes()
    cli("group", tmp_path / "in", "--out", out)
    assert not (out / "Ada").exists() and not (out / "gallery.db").exists()
    cli("scan", tmp_path / "in", "--gallery", tmp_path / "other.db")
    refused = cli("group", tmp_path / "in", "--out", out, "--gallery", tmp_path / "other.db")
    assert (refused.status, "family.db" in refused.err) == (2, True)


def test_two_runs_at_once_double_no_crop(add, out, tmp_path, process):
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda _: process("group", tmp_path / "in", "--out", out), range(2))
    assert ([one.status for one in runs], len(list(out.rglob("*.jpg")))) == ([0, 0], 7)


def test_nothing_is_more_readable_than_the_photo_or_kept_elsewhere(
    cli, add, out, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "in/h1.jpg").chmod(0o600)
    cli("group", tmp_path / "in", "--out", out)
    cli("detect", tmp_path / "in/h1.jpg", "--draw", tmp_path / "drawn")
    derived = (
        crop(out, "h1"),
        tmp_path / "drawn/h1.faces.jpg",
        out / "index.html",
        out / "gallery.db",
    )
    assert [path.stat().st_mode & 0o777 for path in derived] == [0o600] * 4
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(("file", "model"), [("out/gallery.db", "default"), ("g.db", "classic")])
def test_the_folders_are_enrolled_in_their_own_gallery_or_one_of_another_model(
    run, add, out, cli, file, model
):
    (out / "unnamed-002").rename(out / "Grace")
    add("h4")
    run()
    assert cli("enroll", out, "--gallery", out.parent / file, "--model", model).status == 0
    with mien.Gallery(out.parent / file) as gallery:
        assert [photo.confirmed for photo in gallery.photos("Grace")] == [True] * 4
        assert gallery.identify(out.parent / "in/h1.jpg")[0].name == "Grace"


def test_python_lays_out_the_folders_and_another_rate_sorts_afresh(add, out, tmp_path):
    paths = sorted((tmp_path / "in").iterdir())
    for fmr, names in ((0.001, [1, 2]), (0.0001, [3, 4])):
        groups = mien.gallery.group_into(out, paths, mien.Engine(fmr=fmr)).groups
        assert [group.name for group in groups] == [f"unnamed-00{number}" for number in names]
        assert all(
            (out / face.crop).parent.name == one.name for one in groups for face in one.faces
        )
