"""The manual's examples run, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pillow_heif
import pytest
from PIL import Image

import mien

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"


@pytest.fixture
def desk(photos, collins, hopper, monkeypatch):
    """A current folder with the files that the snippets name."""
    monkeypatch.chdir(photos)
    pillow_heif.register_heif_opener()
    for name in ("a.jpg", "ada1.jpg"):
        shutil.copy("collins.jpg", name)
    for name in ("b.jpg", "b.heic", "ada2.jpg"):
        Image.open("collins2.png").save(name, "HEIF" if "heic" in name else "JPEG", quality=90)
    party = Image.new("RGB", (1024, 600))
    party.paste(collins), party.paste(hopper, (512, 0))
    party.save("party.jpg")
    Path("photos").mkdir()
    for name in ("collins.jpg", "collins2.png", "hopper.jpg"):
        shutil.copy(name, "photos")


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/video.md", "docs/moving-over.md"]
)
def test_python_snippets_run(desk, page):
    names = {}
    exec("\n".join(snippets(page, "python")), names)
    assert names["mien"] is mien


def test_the_readmes_commands_run(desk, cli):
    lines = [
        line for line in "".join(snippets("README.md", "sh")).splitlines() if line[:5] == "mien "
    ]
    assert lines
    for line in lines:
        assert cli(*shlex.split(line, comments=True)[1:]).status == 0, line


def test_the_developers_example(desk):
    command = [
        sys.executable,
        EXAMPLES / "check_a_badge.py",
        "a.jpg",
        "b.heic",
        "hopper.jpg",
        "gone",
    ]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert [line.split(": ")[1].strip() for line in lines] == ["same", "different", "no such file"]


def test_the_webcam_example(desk, stage, cli, monkeypatch):
    cli("enroll", "--name", "Eileen", "a.jpg", "--gallery", "people.db")
    cv2, frame = Mock(), stage(("c", 100))[..., ::-1]
    cv2.VideoCapture().read.side_effect = [(True, frame), (True, frame), (False, None)]
    monkeypatch.setitem(sys.modules, "cv2", cv2)
    monkeypatch.setattr(sys, "argv", ["webcam.py", "people.db"])
    runpy.run_path(str(EXAMPLES / "webcam.py"))
    assert [call.args[1] for call in cv2.putText.call_args_list] == ["1: Eileen"] * 2


def test_the_albums_example(desk, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    command = ["sh", EXAMPLES / "sort_an_album.sh", "photos", "Eileen"]
    subprocess.run(command, check=True, capture_output=True)
    assert sorted(os.listdir("Eileen")) == ["collins.jpg", "collins2.png"]


@pytest.mark.parametrize(("bench", "name"), [("verify", "matcher"), ("identify", "classifier")])
def test_the_researchers_example(cli, six_people, monkeypatch, bench, name):
    monkeypatch.chdir(EXAMPLES)
    monkeypatch.setattr(sys, "path", sys.path[:])
    run = cli("bench", bench, six_people, "--method", f"compare_a_method:{name}", "--json")
    assert any(name in row["method"] and row["accuracy"] > 50 for row in run.records)


PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_or_heading_and_every_page_is_listed():
    for page in PAGES:
        for name, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")
        ):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_every_path_that_the_manual_or_the_source_cites_exists():
    cited = r"(?<![\w/])(?:tests|benchmarks|scripts|examples|docs|src)/[\w/.-]*\w"
    for file in [*PAGES, *ROOT.glob("src/**/*.py"), *ROOT.glob("benchmarks/*.py")]:
        for path in re.findall(cited, file.read_text("utf-8")):
            assert (ROOT / path).exists(), f"{file.name}: {path}"


def test_the_worked_example_of_a_threshold_is_the_shipped_models(collins, hopper):
    text = (ROOT / "docs" / "pair-matching.md").read_text("utf-8").replace("−", "-")
    figures = re.search(r"score is (\S+)\. .*? = (\S+)\. There is no", text, re.DOTALL).groups()
    match = mien.verify(collins, hopper)
    assert (match.score, match.threshold) == pytest.approx([*map(float, figures)], abs=0.005)
