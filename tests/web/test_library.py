"""The routes behind the people browser."""

import io
import stat
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from pydantic import TypeAdapter
from pydantic_core import to_json

import mien
from mien.web.browsing import Hit, Someone


def found(client, **fields):
    client.settled()
    return client.post("/api/find", json=fields).json()


def name(client, label, new_name):
    return client.post("/api/people/name", json={"names": [label], "new_name": new_name}).json()


def file_name(client, hit):
    return Path(client.get(f"/api/photos/{hit['photo']}").json()["path"]).name


def test_the_long_lists_fit_their_schemas(library):
    for rows, kind in [
        (library.get("/api/people").json(), Someone),
        (found(library), Hit),
        (found(library, name="unnamed-001"), Hit),
    ]:
        adapter = TypeAdapter(list[kind])
        assert rows and adapter.dump_json(adapter.validate_python(rows)) == to_json(rows)


def test_photos_are_found_by_names_and_by_an_example(library, album):
    name(library, "unnamed-001", "Eileen")
    (both,) = found(library, name=["eileen", "unnamed-002"])
    assert file_name(library, both) == "b4.jpg"
    alike = library.post("/api/find", content=(album / "h1.jpg").read_bytes()).json()
    assert {file_name(library, hit) for hit in alike} == {"h1.jpg", "h2.jpg", "b4.jpg"}
    assert found(library, name="Nobody")["code"] == "not_in_gallery"


def test_only_the_pictures_that_were_scanned_are_given_out(library, album):
    photos = {file_name(library, hit): hit["photo"] for hit in found(library)}
    route = f"/api/photos/{photos['c1.jpg']}"
    assert library.get(f"{route}/file").content == (album / "c1.jpg").read_bytes()
    assert Image.open(io.BytesIO(library.get(f"{route}/image?side=64").content)).size == (64, 64)
    archive = library.post("/api/photos/zip", json={"photos": list(photos.values())}).content
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        assert {one: files.read(one) for one in files.namelist()} == {
            one.name: one.read_bytes() for one in album.iterdir()
        }

    (secret := album.parent / "secret.txt").write_text("not a photo")
    (album / "c1.jpg").unlink()
    assert library.get(f"{route}/file").json()["code"] == "offline"
    (album / "c1.jpg").symlink_to(secret)
    assert library.get(f"{route}/file").json()["code"] == "offline"
    for wanted in ("999", "0", "9" * 30, "c2.jpg", "..%2Fsecret.txt"):
        assert library.get(f"/api/photos/{wanted}/file").is_client_error


def test_a_correction_is_undone_only_while_it_is_the_latest(library):
    first = name(library, "unnamed-001", "Eileen")
    hit = found(library, name="Eileen")[0]
    library.post("/api/faces/reject", json={"name": "Eileen", "faces": [hit["face"]]})
    assert library.people()["Eileen"] == 3
    assert library.post("/api/undo", json={"action": first["id"]}).json()["code"] == "cannot_undo"
    library.post("/api/undo")
    assert library.people()["Eileen"] == 4 and library.settled()["undo"] == first
    library.post("/api/undo")
    assert library.people() == {"unnamed-001": 4, "unnamed-002": 3}


def test_a_hidden_stranger_stays_hidden_with_their_later_photos(library, album, portrait):
    library.post("/api/people/hide", json={"names": ["unnamed-002"]})
    portrait("h-3").save(album / "later.jpg")
    library.post("/api/scan")
    library.settled()
    people = library.get("/api/people").json()
    assert [(one["photos"], one["hidden"]) for one in people] == [(4, False), (4, True)]


def test_a_marked_face_outlasts_a_rescan(library, album):
    (photo,) = (hit["photo"] for hit in found(library) if file_name(library, hit) == "c1.jpg")
    mark = {"photo": photo, "box": [5, 170, 50, 50], "name": "Teddy"}
    assert library.post("/api/faces/mark", json=mark).is_success
    Image.open(album / "c1.jpg").resize((460, 460)).save(album / "c1.jpg")
    library.post("/api/scan")
    assert [hit["photo"] for hit in found(library, name="Teddy")] == [photo]


def test_uploads_stay_in_their_private_folder_and_are_scanned(client, album, tmp_path):
    sent = {"../../up.jpg": "c1.jpg", "trip/a.jpg": "c2.jpg", "C:\\x\\h.jpg": "h1.jpg"}
    files = [("photo", (path, (album / one).read_bytes())) for path, one in sent.items()]
    answer = client.post("/api/upload", files=[*files, ("photo", ("a.html", b"<p>"))]).json()
    assert [one.get("added") for one in answer] == [True, True, True, None]
    assert sorted(client.people().values()) == [1, 2]
    assert len(list((tmp_path / "uploads").rglob("*.jpg"))) == 3
    assert stat.S_IMODE((tmp_path / "uploads").stat().st_mode) == 0o700
    assert not client.post("/api/upload", files=files[:1]).json()[0]["added"]
    assert client.post("/api/upload?folder=..", files=files).is_client_error


def test_an_uploaded_video_is_scanned_and_gives_each_tracks_frame(serve, party):
    client = serve()
    assert client.post("/api/upload", files={"photo": ("a.mp4", party.read_bytes())}).is_success
    assert client.people() == {"unnamed-001": 2, "unnamed-002": 1}
    (hit,) = client.post("/api/find", files={"name": (None, "unnamed-002")}).json()
    frame = client.get(f"/api/photos/{hit['photo']}/image", params={"time": hit["time"]}).content
    (track,) = (
        f
        for f in client.get(f"/api/photos/{hit['photo']}").json()["faces"]
        if f["id"] == hit["face"]
    )
    assert any(face.box == pytest.approx(track["box"], abs=5) for face in mien.detect(frame))
