"""Time the page in Chromium, on a gallery of 100,000 faces and 5,000 named people.

pip install websockets
python benchmarks/page.py DATA/lfw

The gallery is that of library.py. Everything is timed while the server scans the given photos, and
again afterwards. A time runs from the user's key or click to the frame that shows its effect.
"""

import json
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
import typer
from library import fill
from playwright.sync_api import Page, sync_playwright
from websockets.sync.client import connect

import mien
from mien.cli.output import say_table
from mien.gallery import decisions, people
from mien.images import find_pictures

_PICTURES = """[...document.querySelectorAll('.tile img')].filter((image) =>
    image.getBoundingClientRect().top < innerHeight).every((image) => image.naturalWidth)"""
_WATCH = """for (const type of ['keydown', 'click']) {
    addEventListener(type, (event) => { window.acted = event.timeStamp }, true) }"""

Times = dict[str, list[float]]


def name_people(file: Path, count: int) -> None:
    """All but the 100 largest groups get a name, by their first ten faces."""
    with mien.Gallery(file) as gallery:
        groups = gallery.unnamed()[100 : count + 100]
        with gallery.workplace.deciding() as sql:
            for number, group in enumerate(groups):
                faces = people.known(sql, group.name).faces(sql)[:10]
                decisions.confirm(sql, people.named_or_new(sql, f"Person {number}").person, faces)


def timed(page: Page, act: Callable[[], object], conditions: dict[str, str], times: Times) -> None:
    act()
    for title, condition in conditions.items():
        shown = page.wait_for_function(f"({condition}) && performance.now() - (window.acted ?? 0)")
        times[title].append(shown.json_value())


def one_round(page: Page, url: str, number: int, times: Times) -> None:
    def correction(kind: str, key: str, condition: str) -> None:
        page.evaluate("document.getElementById('messages').replaceChildren()")
        stored = "document.querySelector('#messages .good')"
        conditions = {f"{kind}: shown": condition, f"{kind}: stored": stored}
        timed(page, lambda: page.keyboard.press(key), conditions, times)

    page.goto("about:blank")
    conditions = {"first screen": "document.querySelector('.person')", "with its faces": _PICTURES}
    timed(page, lambda: page.goto(url, wait_until="commit"), conditions, times)
    name = f"Largest {number}"
    page.goto(f"{url}/#people?show=unnamed")
    page.wait_for_function(
        "document.querySelector('.person') && !document.querySelector('.person bdi')"
    )
    label = page.locator(".person").first.get_attribute("title")
    page.locator(".tile button.name").first.click()
    page.keyboard.type(name)
    page.wait_for_selector("#choice-0")
    correction("naming a large group", "Enter", f"!document.querySelector('[title=\"{label}\"]')")

    page.goto(f"{url}/#people")
    page.wait_for_selector(".person bdi")
    conditions = {"the largest person": "document.querySelector('.shot')", "with photos": _PICTURES}
    timed(page, page.locator(".person").first.click, conditions, times)
    page.locator(".shot").first.focus()
    for key in ["Shift+ArrowRight"] * 9:
        page.keyboard.press(key)
    correction("refusing ten faces", "x", "!document.querySelector('.selecting')")
    page.evaluate("document.getElementById('messages').replaceChildren()")
    conditions = {"undoing that: stored": "document.querySelector('#messages .good')"}
    timed(page, lambda: page.keyboard.press("Control+z"), conditions, times)


def scrolled(profile: Path, url: str, screens: int) -> list[float]:
    """The tab's megabytes at five points on the way through all photos. Playwright makes a tab keep
    every answer that it gets, so this one is driven without it."""
    options = (
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--window-size=1280,860",
    )
    command = ["chromium", *options, f"--user-data-dir={profile}", "--remote-debugging-port=0"]
    with subprocess.Popen([*command, f"{url}/#photos"], stderr=subprocess.DEVNULL) as browser:
        time.sleep(5)
        port = (profile / "DevToolsActivePort").read_text().split()[0]
        targets = httpx.get(f"http://127.0.0.1:{port}/json", trust_env=False).json()
        (target,) = (one for one in targets if one["url"].startswith(url))
        script = f"""(async () => {{ for (let screen = 0; screen < {screens // 5}; screen++) {{
            scrollBy(0, innerHeight);
            do await new Promise((resume) => setTimeout(resume, 40));
            while (!{_PICTURES}) }} }})()"""
        scroll = {"expression": script, "awaitPromise": True}
        sizes = []
        with connect(target["webSocketDebuggerUrl"], proxy=None) as tab:
            for _ in range(5):
                tab.send(json.dumps({"id": 1, "method": "Runtime.evaluate", "params": scroll}))
                tab.recv()
                parts = psutil.Process(browser.pid).children(True)
                tabs = [part for part in parts if "type=renderer" in str(part.cmdline())]
                sizes.append(max(tab.memory_info().rss for tab in tabs) / 1e6)
        browser.terminate()
    return sizes


def main(lfw: Path, count: int = 100_000, screens: int = 400) -> None:
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        file = Path(name, "big.db")
        fill(Path(name, "made up"), file, find_pictures([lfw])[::40], count)
        name_people(file, count // 20)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            bypass_csp=True
        )
        page.add_init_script(_WATCH)
        command = [sys.executable, "-m", "mien", "serve", lfw, "--gallery", file, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(line for line in server.stderr if line.startswith("Serving")).split()[2]
                busy, idle, number = defaultdict(list), defaultdict(list), 0
                while page.request.get(f"{url}/api/status").json()["scans"] and number < 40:
                    one_round(page, url, number := number + 1, busy)
                    time.sleep(1)
                while page.request.get(f"{url}/api/status").json()["scans"]:
                    time.sleep(1)
                for _ in range(10):
                    time.sleep(1)
                    one_round(page, url, number := number + 1, idle)
                sizes = scrolled(Path(name, "profile"), url, screens)
            finally:
                server.terminate()
    rows = [
        [title, *(f"{np.median(some[title]):.0f}; {max(some[title]):.0f}" for some in (idle, busy))]
        for title in idle
    ]
    say_table(["ms: median; worst", "at rest", f"during a scan, {number - 10} times"], rows)
    print(f"The tab's MB over {screens} screens:", ", ".join(f"{size:.0f}" for size in sizes))


if __name__ == "__main__":
    typer.run(main)
