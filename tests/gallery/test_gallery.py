import io
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

import mien
from mien.gallery import GalleryError, Person, UnknownPersonError
from mien.images import Picture
from mien.images.crops import marked_box
from mien.storage.xmp import write_regions


def names(answers):
    return [answer.name for answer in answers]


def test_a_member_is_named_and_a_stranger_is_not(gallery, photos):
    gallery.enroll("Eileen", [photos / "collins.jpg"])
    [answer] = gallery.identify(photos / "collins2.png")
    assert answer.name == "Eileen" and answer.score >= answer.threshold
    [stranger] = gallery.identify(photos / "hopper.jpg")
    assert stranger.name is None and stranger.candidates[0].name == "Eileen"
    assert gallery.identify(photos / "coffee.jpg") == []
    assert json.loads(json.dumps(answer.to_json()))["candidates"][0]["score"] == answer.score


def test_an_empty_gallery_names_nobody(gallery, collins):
    [answer] = gallery.identify(collins)
    assert (answer.name, answer.candidates, answer.reason) == (None, (), "the gallery is empty")


def test_every_kind_of_picture_is_taken(gallery, collins, hopper, photos):
    frame, box = np.asarray(collins)[..., ::-1], (178, 74, 92, 92)
    gallery.enroll("Eileen", frame, bgr=True, boxes=box)
    gallery.enroll("Grace", bytes(mien.embed(hopper)))
    assert names(gallery.identify(frame, bgr=True, boxes=[box])) == ["Eileen"]
    assert names(gallery.identify((photos / "hopper.jpg").read_bytes())) == ["Grace"]
    assert gallery.identify(mien.embed(collins))[0].box is None
    with pytest.raises(mien.MienError, match="one picture"):
        gallery.identify([collins, hopper])
    with pytest.raises(mien.MienError, match="an entry for each"):
        gallery.enroll("Eileen", [collins], boxes=box)


def test_the_same_photo_again_adds_nothing(gallery, photos, collins):
    path = photos / "collins.jpg"
    assert [done.added for done in gallery.enroll("Eileen", [path, path])] == [True, False]
    again = [path, path.read_bytes(), Image.open(path), mien.embed(path)]
    assert not any(done.added or done.error for done in gallery.enroll("Eileen", again))
    assert gallery.people() == [Person("Eileen", 1)]


def test_one_face_under_two_names_is_reported_and_gets_neither(gallery, collins):
    gallery.enroll("Eileen", collins)
    assert "Eileen" in gallery.enroll("Ellen", collins)[0].note
    assert "about as alike" in gallery.identify(collins)[0].reason
    assert gallery.rename("Ellen", "Eileen", merge=True) == Person("Eileen", 1)
    assert names(gallery.identify(collins)) == ["Eileen"]


def test_several_faces_need_another_photo_to_settle_which(gallery, couple, hopper, collins):
    with pytest.raises(mien.MienError, match="shows 2 faces"):
        gallery.enroll("Grace", [couple])
    assert gallery.people() == []
    assert all(done.added for done in gallery.enroll("Grace", [couple, hopper]))
    assert names(gallery.identify(collins)) == [None]


def test_xmp_names_settle_which_face_is_meant(gallery, couple, collins, tmp_path):
    couple.save(path := tmp_path / "couple.jpg")
    write_regions(path, [("Eileen", min(face.box for face in mien.detect(path)))])
    gallery.enroll("Eileen", [path])
    assert names(gallery.identify(collins)) == ["Eileen"]
    with pytest.raises(mien.MienError, match="shows 2 faces"):
        gallery.enroll("Grace", [path])


def test_a_photo_that_contradicts_the_others_is_refused(gallery, made_up):
    done = gallery.enroll("Ada", [made_up(2), made_up(1), made_up(1), made_up(1)])
    assert [bool(one.error) for one in done] == [True, False, False, False]
    with pytest.raises(mien.MienError, match="does not look like"):
        gallery.enroll("Ada", made_up(2))
    with pytest.raises(mien.MienError, match="does not look like"):
        gallery.enroll("Bea", [made_up(3), made_up(4)])
    assert gallery.enroll("Ada", made_up(2), force=True)[0].added
    assert gallery.check().warnings == (
        "photo 4 of Ada does not look like this person's other photos",
    )


def test_a_face_that_cannot_be_judged_is_neither_filed_nor_named(gallery, collins):
    blurred, box = collins.filter(ImageFilter.GaussianBlur(6)), (178, 74, 92, 92)
    with pytest.raises(mien.MienError, match="the face is"):
        gallery.enroll("Eileen", blurred, boxes=box)
    gallery.enroll("Eileen", collins)
    assert gallery.identify(blurred, boxes=box)[0].reason.startswith("the face is")


def test_a_name_is_given_twice_in_a_photo_only_beyond_doubt(gallery, collins):
    gallery.enroll("Eileen", face := mien.embed(collins))
    other = np.random.default_rng(0).normal(size=len(face.vector)) / len(face.vector) ** 0.5
    likely = replace(face, vector=(0.7 * face.vector + 0.71 * other).astype(np.float16))
    assert names(gallery.identify(likely)) == ["Eileen"]
    assert names(gallery.identify([likely, face, face])) == [None, "Eileen", "Eileen"]


def test_a_name_is_given_once_in_a_photo(gallery, made_up):
    gallery.enroll("Ada", made_up(1))
    assert names(gallery.identify([made_up(1), made_up(1, 0.1), made_up(2)])) == [None, "Ada", None]


def test_several_photos_match_better_than_one(gallery, made_up):
    probes, scores = [made_up(1) for _ in range(20)], []
    for _ in range(3):
        gallery.enroll("Ada", made_up(1))
        scores.append(np.mean([answer.score for answer in gallery.identify(probes)]))
    assert scores[0] < scores[1] < scores[2]


def test_a_stricter_engine_or_rate_raises_the_threshold(gallery, made_up, tmp_path):
    gallery.enroll("Ada", probe := made_up(1))
    with mien.Gallery(tmp_path / "people.db", mien.Engine(fmr=1e-4)) as strict:
        limit = strict.identify(probe)[0].threshold
    assert limit == gallery.identify(probe, fmr=1e-3)[0].threshold
    assert limit > gallery.identify(probe)[0].threshold
    for rate in (0, 1, float("nan")):
        with pytest.raises(mien.MienError, match="share of strangers"):
            gallery.identify(probe, fmr=rate)


def test_names_stay_text(gallery, made_up):
    odd = ["'; DROP TABLE people; --", "=1+1", "../a/b", "李小龙", "%", "007", "a\nb"]
    for person, name in enumerate(odd):
        gallery.enroll(name, made_up(person))
    assert [person.name for person in gallery.people()] == sorted(odd)
    gallery.rename("%", "Zoe\u0308")
    assert gallery.remove("Zo\u00eb").photos == 1
    for name in ("", " ", "a\0b", "\udcff", None):
        with pytest.raises(mien.MienError, match="name"):
            gallery.enroll(name, made_up(0))


def test_upkeep_refuses_what_would_lose_something(gallery, made_up):
    gallery.enroll("Ada", [made_up(1), made_up(1)])
    gallery.enroll("Bea", made_up(2))
    with pytest.raises(mien.MienError, match="taken"):
        gallery.rename("Ada", "Bea")
    for wrong in (("Cy", None), ("Bea", 1), ("Bea", 10**30)):
        with pytest.raises(UnknownPersonError):
            gallery.remove(*wrong)
    gallery.remove("Ada", gallery.photos("Ada")[0].id)
    assert gallery.people() == [Person("Ada", 1), Person("Bea", 1)]


@pytest.mark.parametrize("canvas", [(512, 512), (5000, 3400)])
def test_a_crop_is_small_and_gives_the_photos_template_again(gallery, collins, canvas):
    photo = Image.new("RGB", canvas, "grey")
    photo.paste(collins)
    gallery.enroll("Eileen", photo, boxes=(178, 74, 92, 92))
    [stored] = gallery.photos("Eileen")
    assert len(stored.crop) < 12_000 and Image.open(io.BytesIO(stored.crop)).mode == "RGB"
    assert mien.embed(stored.crop, boxes=stored.box).vector @ mien.embed(collins).vector > 0.95


def test_another_model_is_refused_by_name_until_the_upgrade(
    gallery, collins, other_model, tmp_path
):
    gallery.enroll("Eileen", collins)
    gallery.enroll("Eileen", mien.embed(ImageOps.mirror(collins).rotate(9)))
    with mien.Gallery(tmp_path / "people.db", mien.Engine(other_model)) as moved:
        with pytest.raises(mien.ModelError, match=r"default.*other\.safetensors"):
            moved.identify(collins)
        with pytest.raises(GalleryError, match="--drop"):
            moved.upgrade()
        assert names(gallery.identify(collins)) == ["Eileen"]
        done = moved.upgrade(drop=True)
        assert (done.photos, done.dropped, moved.check().damage) == (1, 1, ())
        assert names(moved.identify(collins)) == ["Eileen"]
    with pytest.raises(mien.ModelError, match=r"other\.safetensors"):
        gallery.identify(collins)


def test_check_finds_a_damaged_template_and_removing_it_repairs(gallery, made_up, tmp_path):
    gallery.enroll("Ada", [made_up(1), made_up(1)])
    with closing(sqlite3.connect(tmp_path / "people.db")) as sql, sql:
        sql.execute("UPDATE faces SET template = substr(template, 1, 99) WHERE id = 2")
    assert gallery.check().damage == ("photo 2 of Ada: the template is cut off or damaged",)
    with pytest.raises(GalleryError, match="damaged"):
        gallery.identify(made_up(1))
    gallery.remove("Ada", 2)
    assert names(gallery.identify(made_up(1))) == ["Ada"]


def test_threads_share_a_gallery(gallery, made_up):
    def work(job):
        gallery.enroll(job[0], job[1])
        return gallery.identify(job[2])[0].name

    jobs = [(str(person), made_up(person), made_up(person)) for person in range(24)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, jobs)) == [job[0] for job in jobs]
    gallery.close()
    with pytest.raises(GalleryError, match="closed"):
        gallery.people()


def test_a_gallery_in_memory_searches_stored_templates_and_writes_no_file(
    made_up, tmp_path, monkeypatch, cli, photos
):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    with mien.Gallery(":memory:") as gallery, mien.Gallery(":memory:") as other:
        for person in range(5):
            gallery.enroll(f"person {person}", made_up(person).to_bytes())
        assert gallery.identify(made_up(3))[0].name == "person 3"
        assert gallery.remove("person 3").photos == 1
        assert (gallery.check().people, gallery.check().warnings, other.people()) == (4, (), [])
    run = cli("enroll", "--name", "Grace", photos / "hopper.jpg", "--gallery", ":memory:")
    assert (run.status, "forget" in run.err) == (2, True)
    assert not list((tmp_path / "here").iterdir())


def test_the_path_reaches_sqlite_as_a_path_and_not_as_a_uri(tmp_path, monkeypatch):
    """A Windows share would become a URI's host, which SQLite refuses."""
    calls, connect = [], sqlite3.connect

    def watched(path, *args, **options):
        calls.append((str(path), options.get("uri", False)))
        return connect(path, *args, **options)

    monkeypatch.setattr(sqlite3, "connect", watched)
    monkeypatch.chdir(tmp_path)
    mien.Gallery("file:a%20#?mode=memory").close()
    assert calls == [(str(tmp_path / "file:a%20#?mode=memory"), False)]


def test_photos_of_someone_else_do_not_vouch_for_each_other(gallery, made_up):
    gallery.enroll("Ada", [made_up(1), made_up(1)])
    with pytest.raises(mien.MienError, match="does not look like"):
        gallery.enroll("Ada", [made_up(2) for _ in range(5)])
    with pytest.raises(mien.MienError, match="does not look like"):
        gallery.enroll("Bea", [made_up(3), made_up(3), made_up(4), made_up(4)])
    gallery.enroll("Ada", [made_up(1), made_up(2), made_up(2)], force=True)
    assert [text.split()[1] for text in gallery.check().warnings] == ["4", "5"]


def test_a_name_in_another_case_is_the_same_person(gallery, made_up):
    gallery.enroll("Ada King", made_up(1))
    assert gallery.enroll("ada  king", made_up(1))[0].name == "Ada King"
    assert gallery.rename("ADA KING", "Ada king") == Person("Ada king", 2)


def test_another_face_of_a_photo_replaces_the_first_and_a_merge_keeps_both(gallery, couple, hopper):
    left, right = sorted(face.box for face in mien.detect(couple))
    gallery.enroll("Grace", couple, boxes=left)
    assert "replaces" in gallery.enroll("Grace", couple, boxes=right)[0].note
    assert (gallery.people(), names(gallery.identify(hopper))) == ([Person("Grace", 1)], ["Grace"])
    gallery.enroll("Eileen", couple, boxes=left)
    assert gallery.rename("Eileen", "Grace", merge=True) == Person("Grace", 2)


def test_a_profile_that_is_pointed_at_is_kept_and_matches_nobody(gallery, data):
    path = next(
        path
        for path in sorted((data / "cfp").rglob("profile/01.jpg"))
        if [face.problem for face in mien.detect(path)] == ["turned too far"]
    )
    assert "matches no other" in gallery.enroll("Ada", path, boxes=mien.detect(path)[0].box)[0].note
    assert [photo.path for photo in gallery.find("Ada")] == [str(path)]
    assert gallery.identify(path)[0].candidates == ()


def test_a_renamed_folder_of_photos_renames_its_person(cli, named, tmp_path):
    option = "--gallery", tmp_path / "people.db", "--json"
    cli("enroll", named, *option)
    (named / "Hopper").rename(named / "Grace Hopper")
    assert cli("enroll", named, *option).status == 0
    assert [one["name"] for one in cli("gallery", "list", *option).records] == [
        "Collins",
        "Grace Hopper",
    ]
    assert cli("find", "Grace Hopper", *option).records[0]["offline"] is False


@pytest.mark.parametrize("quarters", range(4))
def test_a_crop_is_upright_and_can_be_enrolled_despite_a_neighbour(gallery, hopper, quarters):
    gallery.enroll("Grace", np.rot90(np.asarray(hopper), quarters))
    [stored] = gallery.photos("Grace")
    (face,) = mien.detect(stored.crop)
    assert face.turn.real > 0.95
    assert face.box == pytest.approx(stored.box, abs=4)
    assert marked_box(Picture(stored.crop)) == stored.box


def test_folders_of_photos_that_are_tidied_into_one_keep_their_people(cli, named, tmp_path):
    option = "--gallery", tmp_path / "people.db"
    cli("enroll", named, *option)
    (named / "Family").mkdir()
    for name in ("Collins", "Hopper"):
        (named / name).rename(named / "Family" / name)
        assert "only the top folder" in cli("enroll", named, *option).err
    assert [one["name"] for one in cli("gallery", "list", *option, "--json").records] == [
        "Collins",
        "Hopper",
    ]
