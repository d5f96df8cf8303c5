import re
import shutil
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from mien import Engine, Gallery
from mien.gallery.results import Question
from mien.matching.verdict import Match

MARKUP = "<img src=x onerror=alert(1)> Zoë"
expect.set_options(timeout=30_000)
at_both_widths = pytest.mark.parametrize("visit", [360, 1200], indirect=True)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def visit(browser, request):
    """Open a server's page, at phone width unless the test has another. It must raise no error and
    load nothing from outside."""
    size = {"width": getattr(request, "param", 360), "height": 740}
    page, faults = browser.new_page(viewport=size), []
    page.on("pageerror", faults.append)
    # Playwright starts to intercept file choosers with the first listener, but does not wait for
    # that. A key press just after `expect_file_chooser` can beat it, and the chooser is lost.
    page.on("filechooser", lambda _: None)

    def log(line):  # a breach of the Content-Security-Policy is logged as an error
        if line.type == "error" and not line.text.startswith("Failed to load resource"):
            faults.append(line.text)

    page.on("console", log)

    def go(client, place):
        own = str(client.base_url), "data:", "blob:"
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(str(client.base_url.join(place)))
        return page

    yield go
    fits = page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    assert fits and not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def person(page, name, photos):
    return page.get_by_role("link", name=f"{name}, {photos} photo")


def choose(page, name):
    page.get_by_role("combobox", name="Name").fill(name)
    expect(page.get_by_role("listbox").get_by_role("option").first).to_be_visible()
    page.keyboard.press("Enter")


def told(page, text):
    expect(page.locator("#messages")).to_contain_text(text)


@at_both_widths
def test_names_and_undo_outlast_a_reload_and_a_restart(visit, library, serve, album):
    page = visit(library, "/")
    page.get_by_role("button", name="Name unnamed-001").click()
    choose(page, MARKUP)
    told(page, "became")
    person(page, MARKUP, 4).click()
    expect(page.locator(".shot")).to_have_count(4)
    page.reload()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()

    library.stop()
    expect(page.locator("#activity")).to_contain_text("does not answer")
    page.locator(".shot").first.press("x")
    told(page, "does not answer")
    again = serve(paths=[album], port=library.base_url.port)
    expect(page.locator("#activity")).to_be_empty()
    page.locator("#messages").get_by_role("button", name="Try again").click()
    told(page, "1 face refused")
    assert again.people()[MARKUP] == 3
    page.keyboard.press("Control+z")
    expect(page.locator(".shot")).to_have_count(4)
    page.locator("#undo").click()
    expect(page.get_by_role("heading", name="unnamed-001")).to_be_visible()


@at_both_widths
def test_faces_are_moved_and_groups_merged_and_hidden_by_keyboard(visit, library):
    page = visit(library, "/#person?name=unnamed-001&as=faces")
    page.locator(".shot").first.press("Shift+ArrowRight")
    page.keyboard.press("m")
    choose(page, "Eileen")
    told(page, "2 faces moved to Eileen")
    page.get_by_role("link", name="People").press("Enter")
    person(page, "unnamed-002", 3).press("h")
    told(page, "hidden")
    expect(person(page, "unnamed-002", 3)).to_have_count(0)
    page.get_by_label("Show", exact=True).select_option("hidden")
    person(page, "unnamed-002", 3).press("m")
    choose(page, "eil")
    told(page, "became Eileen")
    assert list(library.people()) == ["Eileen"]


def test_the_view_follows_another_program(visit, library, tmp_path):
    page = visit(library, "/#person?name=unnamed-002")
    expect(page.locator(".shot")).to_have_count(3)
    with Gallery(tmp_path / "g.db") as gallery:
        gallery.rename("unnamed-002", "Grace")
    expect(page).to_have_url(re.compile("name=Grace"))


@at_both_widths
def test_a_photo_is_zoomed_and_a_missed_face_drawn(visit, library):
    page = visit(library, "/#photos?name=unnamed-001&name=unnamed-002")
    page.locator(".shot").click()
    expect(page.locator(".viewer .mark")).to_have_count(2)
    page.reload()
    expect(page.locator(".stage image")).to_have_attribute("href", re.compile("blob:"))
    whole = page.locator(".stage").get_attribute("viewBox")
    page.keyboard.press("+")
    expect(page.locator(".stage")).not_to_have_attribute("viewBox", whole)
    page.keyboard.press("-")
    press(page, "Add a face")
    shown = page.locator(".stage image").bounding_box()
    page.mouse.move(shown["x"] + 5, shown["y"] + 5)
    page.mouse.down()
    page.mouse.move(shown["x"] + 40, shown["y"] + 40, steps=3)
    page.mouse.up()
    choose(page, "Teddy")
    expect(page.locator(".viewer .mark")).to_have_count(3)
    expect(page.locator(".viewer").get_by_role("link", name="Teddy")).to_be_visible()


def test_a_search_by_a_photo_is_downloaded(visit, library, album):
    page = visit(library, "/#photos")
    page.get_by_label("Search by a photo").set_input_files(album / "h2.jpg")
    expect(page.locator("#summary")).to_have_text("3 photos")
    press(page, "Download or copy")
    with page.expect_download() as download:
        press(page, "Download as ZIP")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert sorted(archive.namelist()) == ["b4.jpg", "h1.jpg", "h2.jpg"]


def test_questions_are_answered_in_bulk(visit, library, monkeypatch):
    faces = [hit["face"] for hit in library.post("/api/find", json={"name": "unnamed-002"}).json()]
    asked = [Question("unnamed-001", "unnamed-002", (face,), 0.5) for face in faces[:2]]
    monkeypatch.setattr(Gallery, "questions", lambda *_: asked)
    page = visit(library, "/#questions")
    expect(page.locator(".question")).to_have_count(2)
    expect(page.locator(".question").first).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.press("y")
    told(page, "2 questions answered")
    groups = {library.get(f"/api/faces/{face}").json()["group"] for face in faces[:2]}
    assert groups == {"unnamed-001"}


def test_an_uploaded_folder_fills_the_people_in(visit, client, album):
    (album / "notes.txt").write_text("no photo")
    page = visit(client, "/#add")
    page.get_by_label("A whole folder").set_input_files(album)
    told(page, "6 files added, 1 left out")
    page.get_by_role("link", name="People").first.click()
    expect(page.locator("#summary")).to_have_text("0 named people, 2 unnamed groups")


def test_a_long_list_has_few_tiles_and_keeps_its_place(visit, client):
    many = [
        {"name": f"P{n}", "photos": 1, "face": n, "named": True, "hidden": False}
        for n in range(1, 5001)
    ]
    page = visit(client, "/#compare")
    page.route("**/api/people?", lambda route: route.fulfill(json=many))
    page.get_by_role("link", name="People").click()
    expect(person(page, "P1", 1)).to_be_visible()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(person(page, "P5000", 1)).to_be_in_viewport()
    page.reload()
    expect(person(page, "P5000", 1)).to_be_in_viewport()
    assert page.locator(".tile").count() < 60


def test_two_photos_that_a_browser_cannot_show_get_landmarks_a_verdict_and_why(
    visit, serve, awkward
):
    page = visit(serve(gallery=False), "/")
    with page.expect_file_chooser() as chooser:
        page.get_by_label("First photo").press("Space")
    chooser.value.set_files([awkward / "phone.heic", awkward / "turned.jpg"])
    expect(page.locator("#verdict")).to_contain_text("Same person")
    expect(page.locator("#verdict")).to_contain_text("Chance that it is one person")
    expect(page.locator(".point")).to_have_count(2 * 68)
    expect(page.locator("#why img")).to_have_count(2)

    dropped = page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['x'], '<b>.jpg')); return d }"
    )
    page.locator("#side-b .drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator("#side-b")).to_contain_text("<b>.jpg: not a picture")
    expect(page.locator("#verdict")).to_be_empty()


def test_a_face_is_chosen_and_one_that_cannot_be_judged_has_no_figures(visit, client, awkward):
    page = visit(client, "/#compare")
    page.get_by_label("First photo").set_input_files([awkward / "both.jpg", awkward / "hopper.jpg"])
    headline = page.locator("#verdict h3")
    first = headline.inner_text()
    page.get_by_label("Face 2").press("Space")
    expect(headline).not_to_have_text(first)
    assert "Same person" in (first, headline.inner_text())

    Image.open(awkward / "hopper.jpg").resize((40, 47)).save(awkward / "tiny.png")
    page.get_by_label("Second photo").set_input_files(awkward / "tiny.png")
    expect(page.locator("#verdict")).to_contain_text("too small")
    expect(page.locator("#verdict dl")).to_have_count(0)


def test_no_probability_is_shown_if_the_model_has_none(visit, serve, photos):
    engine = Engine()
    engine.compare = lambda *_: Match("same", 0.6, 0.4, None)
    page = visit(serve(engine), "/#compare")
    page.get_by_label("First photo").set_input_files([photos / "hopper.jpg"] * 2)
    expect(page.locator("#verdict dt")).to_have_text(["Score", "Needed for “same”"])


def test_enrol_identify_rename_and_erase_with_a_token(visit, serve, awkward):
    client = serve(token="secret")
    page = visit(client, "/#add")
    page.get_by_label("Token", exact=True).press("Escape")
    press(page, "Enter the token")
    page.get_by_label("Token", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That token was wrong.")).to_be_visible()
    page.get_by_label("Token", exact=True).fill("secret")
    page.keyboard.press("Enter")
    for name in ("collins.jpg", "coffee.jpg"):  # a second pick adds to the first
        page.get_by_label("Photos of this person").set_input_files(awkward / name)
    page.get_by_label("Their name").fill(MARKUP)
    press(page, "Enrol")
    told(page, f"{MARKUP}: 1 photo added, 1 refused")
    expect(page.get_by_label("Their name")).to_have_value(MARKUP)

    page.get_by_role("link", name="Identify").press("Enter")
    page.get_by_label("Photos to identify").set_input_files(awkward / "both.jpg")
    names = page.locator(".found-faces strong")
    expect(names).to_have_count(2)
    assert set(names.all_inner_texts()) == {MARKUP, "Unknown"}
    client.headers["Authorization"] = "Bearer secret"
    client.post("/api/gallery/rename", json={"name": MARKUP, "new_name": "Eileen"})
    names.get_by_role("link", name="Eileen").click()
    page.locator(".shot").press("Space")
    press(page, "Erase")
    expect(page.get_by_role("dialog")).to_contain_text("Eileen has no other confirmed face")
    page.get_by_role("dialog").get_by_role("button", name="Erase").click()
    told(page, "Eileen is no longer in the gallery")
    page.get_by_role("link", name="Identify").press("Enter")
    expect(names).to_have_text(["Unknown"] * 2)


def test_a_proxys_page_is_named_and_can_be_retried(visit, client, photos):
    page = visit(client, "/#identify")
    gateway = {"status": 502, "content_type": "text/html", "body": "<html>Bad Gateway"}
    page.route("**/api/preview", lambda route: route.fulfill(**gateway), times=1)
    page.get_by_label("Photos to identify").set_input_files(photos / "hopper.jpg")
    expect(page.get_by_text("A proxy answered instead of mien")).to_be_in_viewport()
    press(page, "Try again")
    expect(page.locator(".found-faces strong")).to_have_text("Unknown")


def test_the_docs_page_tries_an_endpoint(visit, client, photos):
    detect = visit(client, "/docs").locator("details", has_text="POST /api/detect")
    detect.locator("summary").press("Enter")
    detect.locator("[name=photo]").set_input_files(photos / "hopper.jpg")
    detect.get_by_text("Send").press("Enter")
    expect(detect.locator("pre")).to_contain_text('"landmarks"')


@at_both_widths
def test_a_video_is_shown_at_the_persons_moment_and_plays(visit, serve, party):
    client = serve(paths=[party])
    assert client.people() == {"unnamed-001": 2, "unnamed-002": 1}
    page = visit(client, "#person?name=unnamed-002")
    page.get_by_role("link", name="video of 2019-07-14").click()
    viewer = page.get_by_role("dialog", name="Photo")
    expect(viewer.locator("[aria-current]")).to_have_text("0:02 to 0:05")
    with page.expect_response(re.compile(r"image.*time=[01]")):
        press(viewer, "0:00 to 0:02")
    page.reload()
    expect(viewer.locator("[aria-current]")).to_have_text("0:00 to 0:02")
    expect(viewer.locator(".stage rect")).to_have_count(1)
    press(viewer, "Play")
    expect(viewer.locator("video")).to_have_js_property("videoWidth", 480)
    press(viewer, "Close")
    expect(page.get_by_role("link", name="video of 2019-07-14")).to_be_visible()


def test_a_photo_shows_a_box_for_each_face_and_no_times(visit, library):
    (hit,) = library.post(
        "/api/find", files=[("name", (None, f"unnamed-00{n}")) for n in (1, 2)]
    ).json()
    viewer = visit(library, f"#photos?photo={hit['photo']}").get_by_role("dialog", name="Photo")
    expect(viewer.locator(".stage rect")).to_have_count(2)
    expect(viewer.locator("button.time")).to_have_count(0)
