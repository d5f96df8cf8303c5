import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageEnhance, ImageOps

import mien
from mien.gallery import Person, analysis


def stems(photos):
    return " ".join(sorted(Path(photo).stem for photo in photos))


def face_of(gallery, path):
    return gallery.scan(path)[0].faces[0]


@pytest.fixture
def analysed(monkeypatch):
    """The stems of the files that are decoded."""
    seen, decode = [], analysis.Picture

    def watched(path, **options):
        seen.append(Path(path).stem)
        return decode(path, **options)

    monkeypatch.setattr(analysis, "Picture", watched)
    return seen


def test_one_assigned_face_names_the_old_photos_and_the_new(gallery, album, portrait):
    gallery.scan(album)
    assert gallery.unnamed() == [Person("unnamed-001", 4), Person("unnamed-002", 3)]
    assert gallery.assign("Grace", face_of(gallery, album / "h1.jpg").id) == Person("Grace", 3)
    portrait("h5").save(album.parent / "h5.jpg")
    new = face_of(gallery, album.parent / "h5.jpg")
    assert (new.group, new.confirmed) == ("Grace", False)
    assert stems(gallery.find("Grace")) == "b4 h1 h2 h5"
    assert stems(gallery.find("Grace", "unnamed-001")) == "b4"
    assert [photo.confirmed for photo in gallery.photos("Grace")].count(True) == 1


def test_a_group_keeps_its_label_when_another_outgrows_it(gallery, album, portrait):
    before = {photo.path: photo.faces for photo in gallery.scan(album)}
    for name in ("h5", "h6", "h7"):
        portrait(name).save(album / f"{name}.jpg")
    assert before.items() <= {photo.path: photo.faces for photo in gallery.scan(album)}.items()
    assert gallery.rename("unnamed-002", "Grace") == Person("Grace", 6)
    assert all(photo.confirmed for photo in gallery.photos("Grace"))
    with pytest.raises(mien.MienError, match="nobody named"):
        gallery.find("unnamed-002")


def test_a_rejected_face_never_returns_and_takes_no_other_along(gallery, album):
    gallery.scan(album)
    gallery.assign("Eileen", face_of(gallery, album / "c1.jpg").id)
    gallery.reject("Eileen", face_of(gallery, album / "c2.jpg").id)
    ImageOps.autocontrast(Image.open(album / "c2.jpg")).resize((300, 300)).save(album / "copy.png")
    gallery.assign("Eileen", face_of(gallery, album / "c3.jpg").id)
    gallery.scan(album, again=True)
    assert stems(gallery.find("Eileen")) == "b4 c1 c3"
    with pytest.raises(mien.MienError, match="rejected"):
        gallery.enroll("Eileen", album / "c2.jpg")


EDITS = {
    "halved": lambda image: image.resize((image.width * 6 // 10, image.height * 6 // 10)),
    "enlarged": lambda image: image.resize((image.width * 8, image.height * 8)),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.05),
    "grey": ImageOps.grayscale,
}
IN_PLACE = {
    "cut": lambda image: image.crop((30, 20, 440, 260)),
    "turned": lambda image: image.rotate(90, expand=True),
}


@pytest.mark.parametrize(
    ("edit", "name"),
    [
        *((edit, name) for edit in EDITS for name in ("b4.jpg", "new.png")),
        *((edit, "b4.jpg") for edit in IN_PLACE),
    ],
)
def test_an_edited_photo_keeps_its_faces_ids_and_decisions(gallery, album, edit, name):
    a, b = sorted(gallery.scan(album)[0].faces, key=lambda face: face.box)
    gallery.assign("Eileen", a.id)
    (EDITS | IN_PLACE)[edit](Image.open(album / "b4.jpg")).save(album / name)
    (photo,) = gallery.scan(album / name)
    assert {(f.id, f.confirmed) for f in photo.faces} == {(a.id, True), (b.id, False)}
    found = sorted(face.box for face in mien.detect(album / name))
    for ours, fresh in zip(sorted(face.box for face in photo.faces), found, strict=True):
        assert ours == pytest.approx(fresh, abs=0.08 * fresh[2])


def test_another_person_in_the_same_place_gets_no_decision(gallery, album, portrait):
    for name in ("c1", "h1"):
        scene = Image.linear_gradient("L").resize((1200, 900)).convert("RGB")
        scene.paste(portrait(name).crop((0, 0, 230, 230)), (500, 300))
        scene.save(album / "scene.jpg")
        face = face_of(gallery, album / "scene.jpg")
        assert not face.confirmed
        gallery.assign(name, face.id)
    assert (stems(gallery.find("c1")), stems(gallery.find("h1"))) == ("", "scene")


def test_moved_and_copied_files_are_known_without_being_decoded(gallery, album, analysed):
    ids = [[face.id for face in photo.faces] for photo in gallery.scan(album)]
    gallery.rename("unnamed-002", "Grace")
    analysed.clear()
    moved = album.rename(album.with_name("moved"))
    shutil.copy(moved / "h1.jpg", moved / "twin.jpg")
    assert [[face.id for face in photo.faces] for photo in gallery.scan(moved)] == [*ids, ids[4]]
    assert analysed == []
    assert [(photo.offline, Path(photo).parent) for photo in gallery.find("Grace")] == [
        (False, moved)
    ] * 4


def test_an_unchanged_file_is_not_even_read(gallery, album, monkeypatch):
    monkeypatch.setattr(analysis, "_SETTLED_NS", 0)
    first = gallery.scan(album)
    monkeypatch.setattr(analysis, "file_digest", pytest.fail)
    assert gallery.scan(album) == first


def test_a_missing_drive_is_offline_until_it_is_pruned(gallery, album, portrait, tmp_path):
    gallery.scan(album)
    gallery.rename("unnamed-002", "Grace")
    gallery.enroll("Eileen", portrait("c9"))
    away = album.rename(tmp_path / "away")
    album.mkdir()
    assert gallery.scan(album) == []
    assert [photo.offline for photo in gallery.find("Grace")] == [True] * 3
    assert gallery.prune(tmp_path / "elsewhere") == []
    shutil.copy(away / "h1.jpg", album)
    assert len(gallery.prune()) == 5
    assert gallery.people() == [Person("Eileen", 1), Person("Grace", 1)]
    assert not gallery.check().damage


def test_a_removed_person_is_erased_and_a_rescan_does_not_bring_them_back(gallery, album, tmp_path):
    gallery.scan(album)
    gallery.assign("Grace Secret", face_of(gallery, album / "h1.jpg").id)
    crops = [photo.crop[-40:] for photo in gallery.photos("Grace Secret")]
    traces = [b"Secret", b"secret", mien.embed(album / "h2.jpg").vector.tobytes()[:32], *crops]
    assert all(trace in (tmp_path / "people.db").read_bytes() for trace in traces)
    assert gallery.remove("grace secret") == Person("Grace Secret", 3)
    assert sum(len(photo.faces) for photo in gallery.scan(album)) == 4
    assert not any(trace in (tmp_path / "people.db").read_bytes() for trace in traces)


def test_decisions_and_labels_outlast_a_new_model(gallery, album, other_model, tmp_path):
    gallery.scan(album)
    gallery.assign("Eileen", face_of(gallery, album / "c1.jpg").id)
    gallery.reject("Eileen", face_of(gallery, album / "c2.jpg").id)
    before = gallery.scan(album)
    with mien.Gallery(tmp_path / "people.db", "classic") as moved:
        moved.upgrade()
        assert moved.scan(album) == before


def test_a_bad_file_fails_alone_and_a_wrong_id_changes_nothing(gallery, album):
    (album / "a.jpg").write_text("no")
    bad, *rest = gallery.scan(album)
    assert ("not a picture" in bad.error, [photo.error for photo in rest]) == (True, [None] * 6)
    for wrong in ([1, 99], [10**30], ["1"], []):
        with pytest.raises(mien.MienError, match="face"):
            gallery.assign("Ada", wrong)
    assert gallery.people() == []


def scanning(folder, file):
    script = "import sys, mien.cli, mien.gallery.scanning as s; s._SAVED_EVERY = 0; mien.cli.main()"
    command = [sys.executable, "-c", script, "scan", folder, "--gallery", file, "--jobs", "1"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def test_a_killed_scan_is_resumed_and_two_at_once_double_nothing(people, tmp_path, analysed):
    with mien.Gallery(file := tmp_path / "people.db") as gallery:
        with scanning(people, file) as run:
            while (done := gallery.check().photos) < 5 and run.poll() is None:
                pass
            run.kill()
        whole = gallery.scan(people)
        assert len(analysed) <= len(whole) - done
        faces = gallery.check().photos
    with scanning(people, tmp_path / "two.db") as one, scanning(people, tmp_path / "two.db") as two:
        assert (one.wait(), two.wait()) == (0, 0)
    with mien.Gallery(tmp_path / "two.db") as gallery:
        assert (gallery.check().photos, gallery.check().damage) == (faces, ())
    assert os.stat(file).st_size < 10_000 * faces + 150_000


@pytest.mark.parametrize("name", ["h1.jpg", "b4.jpg"])
def test_a_removed_face_stays_away_when_its_photo_is_saved_again(gallery, album, name):
    gallery.scan(album)
    gallery.remove("unnamed-002")
    Image.open(album / name).save(album / name, quality=80)
    assert sum(len(photo.faces) for photo in gallery.scan(album, again=True)) == 4
    assert gallery.enroll("Grace", album / "h1.jpg")[0].added


def test_a_rejection_holds_for_identify_an_example_and_a_merge(gallery, album, portrait):
    gallery.scan(album)
    gallery.rename("unnamed-001", "Eileen")
    gallery.reject("Eileen", face_of(gallery, album / "c3.jpg").id)
    assert "not Eileen" in gallery.identify(album / "c3.jpg")[0].reason
    assert stems(gallery.find(like=portrait("c-4"))) == "b4 c1 c2"
    gallery.rename(face_of(gallery, album / "c3.jpg").group, "Eileen", merge=True)
    assert stems(gallery.find("Eileen")) == "b4 c1 c2"


def test_a_photo_that_is_cut_shares_its_decisions_with_the_copy_that_is_not(gallery, album):
    shutil.copy(album / "c1.jpg", album / "kept.jpg")
    gallery.scan(album)
    gallery.rename("unnamed-001", "Eileen")
    gallery.reject("Eileen", (old := face_of(gallery, album / "c1.jpg")).id)
    Image.open(album / "c1.jpg").crop((20, 0, 230, 200)).save(album / "c1.jpg")
    assert (
        face_of(gallery, album / "c1.jpg").id != old.id == face_of(gallery, album / "kept.jpg").id
    )
    assert stems(gallery.find("Eileen")) == "b4 c2 c3"
