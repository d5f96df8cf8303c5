import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from mien import Engine
from mien.matching.verdict import Match

MARKUP = "<img src=x onerror=alert(1)> Zoë"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def visit(browser):
    """Open a server's page at phone width. It must raise no error and load nothing from outside."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", faults.append)
    # Playwright starts to intercept file choosers with the first listener, but does not wait for
    # that. A key press just after `expect_file_chooser` can beat it, and the chooser is lost.
    page.on("filechooser", lambda _: None)

    def log(line):  # a breach of the Content-Security-Policy is logged as an error
        if line.type == "error" and "status of 4" not in line.text:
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


def test_two_photos_that_a_browser_cannot_show_get_landmarks_a_verdict_and_why(
    visit, client, awkward
):
    page = visit(client, "/")
    expect(page.get_by_text("Is it the same person?")).to_be_visible()
    for _ in range(5):  # past the four tasks
        page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files([awkward / "phone.heic", awkward / "turned.jpg"])
    expect(page.locator("#verdict")).to_contain_text("Same person")
    expect(page.locator("#verdict")).to_contain_text("Probability")
    expect(page.locator(".point")).to_have_count(2 * 68)
    expect(page.locator("#why img")).to_have_js_property("naturalWidth", 1000)

    dropped = page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['x'], '<b>.jpg')); return d }"
    )
    page.locator("#side-b .drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator("#side-b")).to_contain_text("<b>.jpg: not a picture")
    expect(page.locator("#verdict")).to_be_empty()


def test_no_probability_is_shown_if_the_model_has_none(visit, serve, photos):
    engine = Engine()
    engine.compare = lambda *_: Match("same", 0.6, 0.4, None)
    page = visit(serve(engine), "/")
    page.get_by_label("First photo").set_input_files([photos / "hopper.jpg"] * 2)
    expect(page.locator("#verdict dt")).to_have_text(["Score", "Needed"])


def test_enrol_identify_rename_and_remove_with_a_token(visit, serve, awkward):
    page = visit(serve(token="secret"), "/#people")
    for token in ("wrong", "secret"):
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        if token == "wrong":
            expect(page.get_by_text("That token was wrong.")).to_be_visible()
    chosen = [awkward / name for name in ("collins.jpg", "collins2.png", "coffee.jpg")]
    page.get_by_label("Photos of this person").set_input_files(chosen)
    page.locator("#enrol-name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#enrolled")).to_contain_text(f"{MARKUP}: 2 photos added, 1 refused")
    page.locator(".person").scroll_into_view_if_needed()
    expect(page.locator(".person img")).to_have_count(1)

    page.get_by_role("link", name="Identify").press("Enter")
    page.get_by_label("Photos to identify").set_input_files(awkward / "both.jpg")
    expect(page.locator(".answers strong")).to_have_count(2)
    assert set(page.locator(".answers strong").all_inner_texts()) == {MARKUP, "Unknown"}

    page.get_by_role("link", name="People").press("Enter")
    press(page, f"Rename {MARKUP}")
    page.keyboard.type("Eileen\n")
    press(page, "Remove Eileen")
    press(page, "Remove")
    expect(page.locator("#roll-title")).to_have_text("Nobody yet")


def test_groups_are_corrected_merged_named_and_enrolled(visit, client, awkward):
    page = visit(client, "/#group")
    names = "collins.jpg", "collins2.png", "hopper.jpg", "both.jpg", "coffee.jpg"
    page.get_by_label("Photos to sort").set_input_files([awkward / name for name in names])
    title, first = page.locator("#group-title"), page.locator("#group-1")
    expect(title).to_have_text("5 faces in 2 groups")
    expect(page.locator("#group-status")).to_contain_text("coffee.jpg: no face found")

    first.get_by_label("both.jpg").press("Space")
    first.get_by_text("Move selected").press("Enter")
    page.get_by_label("Group", exact=True).select_option(label="A new group")
    press(page, "Move")
    expect(title).to_have_text("5 faces in 3 groups")
    page.locator("#group-3").get_by_text("Merge into").press("Enter")
    press(page, "Merge")
    expect(first.locator("img")).to_have_count(3)
    page.locator("#group-2").get_by_text("Merge into").press("Enter")
    press(page, "Merge")
    expect(title).to_have_text("5 faces in 1 group")
    press(page, "Undo")

    page.get_by_label("Name of group 1").fill(MARKUP)
    press(page, "Enrol named groups")
    expect(page.locator("#groups-enrolled")).to_contain_text(MARKUP)
    assert client.get("/api/gallery").json() == [{"name": MARKUP, "photos": 3}]
    with page.expect_download() as download:
        press(page, "Download list")
    records = map(json.loads, download.value.path().read_text("utf-8").splitlines())
    both = next(record for record in records if record["path"] == "both.jpg")
    assert {face["group"] for face in both["faces"]} == {MARKUP, "unnamed-002"}


def test_the_docs_page_tries_an_endpoint(visit, client, photos):
    detect = visit(client, "/docs").locator("details", has_text="POST /api/detect")
    detect.locator("summary").press("Enter")
    detect.locator("[name=photo]").set_input_files(photos / "hopper.jpg")
    detect.get_by_text("Send").press("Enter")
    expect(detect.locator("pre")).to_contain_text('"landmarks"')
