import shutil
from pathlib import Path

import pytest

import mien
from mien.storage.xmp import read_regions, write_regions


def names(path):
    return sorted(name for name, _ in read_regions(path))


def stems(photos):
    return " ".join(sorted(Path(photo).stem for photo in photos))


def tag(path, name):
    write_regions(path, [(name, mien.detect(path)[0].box)])


def test_a_scan_starts_with_the_names_of_another_program_and_follows_its_changes(gallery, album):
    tag(album / "h1.jpg", "Grace")
    gallery.scan(album)
    assert stems(gallery.find("Grace")) == "b4 h1 h2"
    (sidecar := album / "h1.jpg.xmp").write_text(sidecar.read_text().replace("Grace", "Amazing"))
    gallery.scan(album)
    assert [(person.name, person.photos) for person in gallery.people()] == [("Amazing", 3)]
    sidecar.unlink()
    gallery.scan(album)
    assert gallery.people() == []


@pytest.mark.parametrize("decision", ["rename", "reject", "assign"])
def test_an_old_tag_does_not_overrule_a_later_decision(gallery, album, decision):
    tag(album / "h1.jpg", "Grace")
    (face,) = gallery.scan(album / "h1.jpg")[0].faces
    getattr(gallery, decision)(
        *{"rename": ("Grace", "Bo"), "reject": ("Grace", face.id)}.get(decision, ("Bo", face.id))
    )
    gallery.scan(shutil.copytree(album, album.with_name("copy")), again=True)
    assert "Grace" not in [photo.faces[0].group for photo in gallery.scan(album / "h1.jpg")]


def test_a_named_region_without_a_found_face_is_kept(gallery, photos):
    write_regions(photos / "coffee.jpg", [("Back of Bo", (200, 100, 120, 150))])
    gallery.scan(photos)
    assert stems(gallery.find("back of bo")) == "coffee"


def test_sidecars_follow_the_gallery_and_keep_what_others_wrote(cli, gallery, album, tmp_path):
    write_regions(album / "h2.jpg", [("Rex", (0, 0, 30, 30))])
    theirs, option = (album / "h2.jpg.xmp").read_text(), ("--gallery", tmp_path / "people.db")
    gallery.assign("Grace", gallery.scan(album)[4].faces[0].id)
    records = cli("gallery", "xmp", *option, "--json").records
    assert [Path(record["sidecar"]).name for record in records] == [
        "b4.jpg.xmp",
        "h1.jpg.xmp",
        "h2.jpg.xmp",
    ]
    assert not any(one.changed for one in gallery.write_xmp())
    gallery.rename("Grace", "Grace Hopper")
    gallery.write_xmp()
    assert (names(album / "h2.jpg"), names(album / "b4.jpg")) == (
        ["Grace Hopper", "Rex"],
        ["Grace Hopper"],
    )
    gallery.remove("Grace Hopper")
    gallery.write_xmp()
    assert not any("Grace" in sidecar.read_text() for sidecar in album.glob("*.xmp"))
    assert (album / "h2.jpg.xmp").read_text().count("Rex") == theirs.count("Rex")


@pytest.mark.parametrize("keeps_marks", [True, False])
def test_written_guesses_never_come_back_as_the_users_word(gallery, album, tmp_path, keeps_marks):
    gallery.assign("Grace", gallery.scan(album)[4].faces[0].id)
    gallery.write_xmp()
    for sidecar in () if keeps_marks else album.glob("*.xmp"):
        sidecar.write_text(sidecar.read_text().replace("urn:mien", "urn:other"))
    with mien.Gallery(tmp_path / "new.db") as new:
        for one in (gallery, new) if keeps_marks else [gallery]:
            one.scan(album)
            assert [photo.confirmed for photo in one.photos("Grace")] == [False, True, False]


def test_a_name_that_the_user_corrects_in_another_program_wins(gallery, album):
    gallery.assign("Grace", gallery.scan(album)[4].faces[0].id)
    gallery.write_xmp()
    sidecar = album / "h2.jpg.xmp"
    sidecar.write_text(sidecar.read_text().replace("<mwg-rs:Name>Grace", "<mwg-rs:Name>Twin"))
    gallery.scan(album)
    gallery.write_xmp()
    assert ("h2" in stems(gallery.find("Twin")), names(album / "h2.jpg")) == (True, ["Twin"])


def test_a_photo_that_changed_since_its_scan_gets_no_stale_region(gallery, album, portrait):
    gallery.assign("Grace", gallery.scan(album / "h1.jpg")[0].faces[0].id)
    portrait("c1").save(album / "h1.jpg")
    assert "mien scan" in gallery.write_xmp()[0].error
    assert not list(album.glob("*.xmp"))


def test_a_removed_person_does_not_return_by_their_old_tags(gallery, album):
    tag(album / "h1.jpg", "Grace")
    gallery.scan(album)
    gallery.assign("Grace", gallery.photos("Grace")[0].id)
    gallery.write_xmp()
    gallery.remove("Grace")
    gallery.scan(album)
    assert gallery.people() == []


def test_a_sidecar_does_not_hide_a_change_to_an_embedded_name(gallery, album, portrait):
    tag(photo := album / "h1.jpg", "Grace")
    packet = (album / "h1.jpg.xmp").rename(album.parent / "packet").read_bytes()
    for name in ("Grace", "Amazing", None):
        portrait("h1").save(photo, xmp=packet.replace(b"Grace", name.encode()) if name else b"")
        assert gallery.scan(photo)[0].faces[0].group == (name or "unnamed-001")
        gallery.write_xmp()
        assert names(photo) == ([name] if name else [])


def test_a_sidecar_becomes_private_with_its_photo(gallery, album):
    gallery.assign("Grace", gallery.scan(album / "h1.jpg")[0].faces[0].id)
    gallery.write_xmp()
    (album / "h1.jpg").chmod(0o600)
    gallery.write_xmp()
    assert (album / "h1.jpg.xmp").stat().st_mode & 0o777 == 0o600
