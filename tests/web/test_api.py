import base64
import io
import json
import logging
import signal
import subprocess
import sys
from dataclasses import replace

import httpx
import numpy as np
import pytest
from PIL import Image

import mien

JSON = {"Content-Type": "application/json"}


def files(folder, *names, field="photo"):
    return [(field, (name, (folder / name).read_bytes())) for name in names]


def test_answers_are_the_command_lines(client, cli, awkward, tmp_path, monkeypatch):
    monkeypatch.chdir(awkward)
    names, gallery = ["collins.jpg", "phone.heic", "both.jpg", "coffee.jpg"], tmp_path / "cli.db"
    for command, chosen, fields, options in [
        ("detect", names, {}, []),
        ("verify", ["turned.jpg", "both.jpg"], {"fmr": "0.01"}, ["--fmr", 0.01]),
        ("enroll", names, {"name": "Eileen"}, ["--name", "Eileen", "--gallery", gallery]),
        ("identify", names, {}, ["--gallery", gallery]),
        ("group", names, {}, []),
    ]:
        answer = client.post(f"/api/{command}", files=files(awkward, *chosen), data=fields).json()
        expected = cli(command, *chosen, *options, "--json").records
        records = answer if isinstance(answer, list) else [answer]
        assert all(record.pop("code") for record in records if "error" in record)
        assert records == expected, command
    listed = cli("gallery", "list", "--gallery", gallery, "--json").records
    assert client.get("/api/gallery").json() == listed


def test_a_photo_may_come_in_any_field_or_as_the_body(client, photos):
    content = (photos / "collins.jpg").read_bytes()
    faces = [face.to_json() for face in mien.detect(content)]
    for field in ("file", "files", "photo", "image"):
        assert client.post("/api/detect", files={field: content}).json()["faces"] == faces
    for kind in ("image/jpeg", "application/x-www-form-urlencoded"):
        answer = client.post("/api/detect", content=content, headers={"Content-Type": kind})
        assert answer.json()["faces"] == faces
    assert client.post("/api/enroll?name=Eileen", content=content).json()[0]["added"]
    swapped = files(photos, "hopper.jpg", field="b") + files(photos, "collins.jpg", field="a")
    assert client.post("/api/verify", files=swapped).json()["a"] == "collins.jpg"


def test_bad_input_is_refused_with_its_cause(client, photos):
    good, path = (photos / "collins.jpg").read_bytes(), str(photos / "collins.jpg")
    pair, form = {"a": good, "b": good}, {"Content-Type": "multipart/form-data; boundary=x"}
    for route, request, cause in [
        ("detect", {}, "no photo was sent"),
        ("detect", {"files": {"photo": b""}}, "empty"),
        ("detect", {"content": good[:3000]}, "cut off"),
        ("detect", {"content": b"P5 30000 30000 255 "}, "250 megapixels"),
        ("detect", {"content": path}, "not a picture"),
        ("detect", {"json": {"path": path}}, "paths and URLs are not read"),
        ("detect", {"files": {"path": (None, path)}}, "paths and URLs are not read"),
        ("detect", {"content": b"nonsense", "headers": form}, "multipart"),
        ("detect?cropped=perhaps", {"content": good}, "cropped"),
        ("verify", {"files": {"a": good}}, "two photos"),
        ("verify", {"files": files(photos, "hopper.jpg", "coffee.jpg")}, "coffee.jpg: no face"),
        ("explain", {"files": files(photos, "coffee.jpg", "hopper.jpg")}, "coffee.jpg: no face"),
        ("verify?fmr=2", {"files": pair}, "false-match rate"),
        ("verify?fmr=nan", {"files": pair}, "fmr"),
        ("verify?frm=0.0001", {"files": pair}, "frm"),
        ("identify?fmr=0", {"files": pair}, "share of strangers"),
        ("enroll", {"content": good}, "name"),
        ("enroll?name=%20", {"content": good}, "not empty"),
        ("enroll?name=A", {"files": files(photos, "coffee.jpg")}, "no face"),
        ("detect", {"content": bytes(mien.embed(good))}, "no pixels"),
        ("enroll?name=A&boxes=[]", {"content": good}, "an entry for each"),
        ("enroll?name=A&boxes=[[9000,0,50,50]]", {"content": good}, "outside"),
        ("group", {"json": {"paths": [path]}}, "paths"),
        ("group", {"json": [{"faces": [{"template": path}]}]}, "template"),
        ("gallery/remove", {"json": ["A"]}, "JSON object"),
        ("gallery/remove", {"json": {"name": "A"}}, "nobody named"),
        ("gallery/remove", {"content": '{"name": "\\ud800"}', "headers": JSON}, "name"),
    ]:
        answer = client.post(f"/api/{route}", **request)
        assert 400 <= answer.status_code < 500 and cause in answer.json()["error"], (route, cause)
        assert answer.json()["code"] in (
            "bad_input",
            "bad_picture",
            "bad_request",
            "no_face",
            "not_in_gallery",
        )
    assert client.get("/api/gallery").json() == []


def test_upkeep_takes_any_name(client, photos):
    name = '../<b>"Zoë"</b>?&\r\nX-Added: 1'
    both = files(photos, "collins.jpg", "collins2.png")
    assert client.post("/api/enroll", params={"name": name}, files=both).status_code == 200
    client.post("/api/enroll", data={"name": "Grace"}, files=files(photos, "hopper.jpg"))
    first, second = (one["id"] for one in client.get("/api/gallery", params={"name": name}).json())
    crop = client.get("/api/gallery/crop", params={"name": name, "photo": second})
    assert Image.open(io.BytesIO(crop.content)).format == "JPEG" and "x-added" not in crop.headers
    assert client.get("/api/gallery/crop", params={"name": "Grace", "photo": first}).is_client_error

    taken = client.post("/api/gallery/rename", json={"name": name, "new_name": "Grace"})
    assert "is taken" in taken.json()["error"]
    renamed = client.post("/api/gallery/rename", data={"name": name, "new_name": "Eileen"})
    assert renamed.json() == {"name": "Eileen", "photos": 2}
    for slip in ({"id": first}, {"photo": ""}):  # neither may erase the whole person
        assert client.post("/api/gallery/remove", json={"name": "Eileen"} | slip).status_code == 422
    client.post("/api/gallery/remove", json={"name": "Eileen", "photo": first})
    client.post("/api/gallery/remove?name=Grace")
    assert client.get("/api/gallery").json() == [{"name": "Eileen", "photos": 1}]
    assert client.get("/api/gallery/check").json()["damage"] == []


def test_templates_are_grouped_as_their_photos_are(client, awkward):
    chosen = files(awkward, "collins.jpg", "hopper.jpg", "both.jpg", "coffee.jpg")
    embedded = client.post("/api/embed", files=chosen).json()
    grouped = client.post("/api/group", json=embedded).json()
    assert grouped == client.post("/api/group", files=chosen).json()
    assert {face["group"] for face in grouped[2]["faces"]} == {"unnamed-001", "unnamed-002"}

    template = mien.embed(awkward / "collins.jpg")
    for odd in ({"vector": np.ones(3)}, {"level": np.nan}, {"model": "00" * 8}):
        embedded[0]["faces"][0]["template"] = base64.b64encode(
            bytes(replace(template, **odd))
        ).decode()
        answer = client.post("/api/group", json=embedded)
        refusal = answer.json() if answer.is_client_error else answer.json()[0]
        assert refusal["code"] == ("wrong_model" if "model" in odd else "bad_picture")


def test_a_template_is_taken_wherever_a_photo_is(client, photos):
    a, b = (
        client.post("/api/embed", files=files(photos, name)).json()
        for name in ("collins.jpg", "collins2.png")
    )
    text = a["faces"][0]["template"]
    by_photos = client.post(
        "/api/verify", files=files(photos, "collins.jpg", "collins2.png")
    ).json()
    for request in (
        {"json": {"a": a, "b": b}},
        {"data": {"a": text}, "files": files(photos, "collins2.png", field="b")},
        {"files": {"a": base64.b64decode(text), "b": json.dumps(b)}},
    ):
        assert client.post("/api/verify", **request).json()["score"] == by_photos["score"]
    assert client.post("/api/enroll?name=Eileen", content=text).json()[0]["added"]
    (face,) = client.post("/api/identify", json=b).json()["faces"]
    assert (face["name"], face["box"]) == ("Eileen", b["faces"][0]["box"])


def test_a_verdict_gives_its_own_rate_or_says_what_to_try(client, photos, hopper):
    hopper.resize((40, 47)).save(photos / "tiny.png")

    def verify(*names):
        return client.post("/api/verify", files=files(photos, *names)).json()

    same, other = verify("collins.jpg", "collins2.png"), verify("collins.jpg", "hopper.jpg")
    assert same["stranger_rate"] < 0.001 < other["stranger_rate"]
    unjudged = verify("hopper.jpg", "tiny.png")
    assert unjudged["problems"] == [None, "too small"] and unjudged["stranger_rate"] is None
    assert unjudged["verdict"] == "unsure" and unjudged["advice"]


def test_any_face_of_a_photo_can_be_compared(client, awkward):
    pair = files(awkward, "both.jpg", "hopper.jpg")
    answers = [client.post(f"/api/verify?face_a={n}", files=pair).json() for n in range(3)]
    assert {answer["verdict"] == "same" for answer in answers[:2]} == {True, False}
    assert answers[2]["code"] == "no_face"


def test_a_preview_is_upright_and_lies_under_its_landmarks(client, collins):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = 6
    collins.resize((2047, 2303)).rotate(90, expand=True).save(file, "JPEG", exif=exif)
    answer = client.post("/api/preview", content=file.getvalue()).json()
    shown = base64.b64decode(answer["image"].partition(",")[2])
    *corner, width, _ = answer["extent"]
    scale = width / Image.open(io.BytesIO(shown)).width
    refound = (mien.detect(shown)[0].landmarks + 0.5) * scale + corner
    assert np.abs(refound - answer["faces"][0]["landmarks"]).mean() < 5


def test_without_a_gallery_the_answer_says_how_to_get_one(serve):
    answer = serve(gallery=False).get("/api/gallery")
    assert answer.status_code == 409 and "--gallery" in answer.json()["error"]


def test_the_openapi_document_describes_every_answer_and_the_token(serve):
    document = serve(token="secret").get("/openapi.json").json()
    body = document["paths"]["/api/verify"]["post"]["requestBody"]["content"]
    name = body["multipart/form-data"]["schema"]["$ref"].rpartition("/")[2]
    assert {"a", "b", "cropped", "fmr"} < set(document["components"]["schemas"][name]["properties"])
    for path, methods in document["paths"].items():
        (operation,) = methods.values()
        (answer,) = operation["responses"]["200"]["content"].values()
        shape = answer["schema"].get("items", answer["schema"])
        assert {"$ref", "anyOf", "format"} & set(shape) or shape["type"] == "string", path
        assert operation["security"] and "4XX" in operation["responses"], path


def test_the_log_holds_no_name_and_no_file(client, photos, caplog, monkeypatch):
    def failing(*_):
        raise KeyError(name)

    name = "Eileen"
    with caplog.at_level(logging.DEBUG, "mien"):
        client.post("/api/enroll", params={"name": name}, files=files(photos, "collins.jpg"))
        client.get(f"/api/{name}")
        monkeypatch.setattr(mien.Gallery, "photos", failing)
        assert client.get("/api/gallery", params={"name": name}).json()["code"] == "server_failed"
    ours = " ".join(one.getMessage() for one in caplog.records if one.name.startswith("mien"))
    assert "POST /api/enroll 200" in ours and "KeyError" in ours
    assert name not in ours and "collins" not in ours


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_the_command_serves_on_loopback_until_it_is_interrupted(tmp_path, photos):
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", "--gallery", tmp_path / "g.db"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("Serving")).split()[2]
            assert url.startswith("http://127.0.0.1:")
            answer = httpx.post(
                f"{url}/api/enroll?name=A", files=files(photos, "hopper.jpg"), trust_env=False
            )
            assert answer.status_code == 200
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait() == 0 and not server.stderr.read()
    with mien.Gallery(tmp_path / "g.db") as gallery:
        assert [person.name for person in gallery.people()] == ["A"]


def test_a_plain_form_is_read_as_utf_8(client, photos):
    client.post("/api/enroll?name=Tom", content=(photos / "collins.jpg").read_bytes())
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    client.post(
        "/api/gallery/rename", content="name=Tom&new_name=Zoë+%E6%9D%8E".encode(), headers=form
    )
    assert client.get("/api/gallery").json()[0]["name"] == "Zoë 李"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("size", [(3000, 1), (1, 1)])
def test_a_degenerate_picture_is_no_server_error(client, size):
    file = io.BytesIO()
    Image.new("RGB", size).save(file, "PNG")
    for route in ("preview", "embed?cropped=1"):
        assert client.post(f"/api/{route}", content=file.getvalue()).status_code == 200
