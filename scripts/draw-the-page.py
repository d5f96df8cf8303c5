"""Make docs/page.png from altered copies of the two sample portraits.

python scripts/draw-the-page.py
"""

import io
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.cbook import get_sample_data
from PIL import ExifTags, Image, ImageOps
from playwright.sync_api import sync_playwright
from skimage.data import astronaut

import mien

_WIDTH, _HEIGHT, _GAP = 620, 560, 12


def fill(folder: Path) -> None:
    collins = Image.fromarray(astronaut())
    hopper = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))
    both = Image.new("RGB", (720, 560))
    both.paste(ImageOps.fit(collins.crop((60, 0, 400, 512)), (360, 560)))
    both.paste(ImageOps.fit(hopper, (360, 560)), (360, 0))
    close = collins.rotate(-8, Image.Resampling.BICUBIC).crop((110, 30, 380, 300))
    photos = collins, close, both, ImageOps.mirror(collins).convert("L"), hopper
    for number, photo in enumerate((*photos, ImageOps.mirror(hopper))):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"{1999 - number // 3}:07:01 12:00:00"
        )
        photo.save(folder / f"{number}.jpg", exif=exif, quality=92)


with TemporaryDirectory() as name, sync_playwright() as playwright:
    fill(folder := Path(name))
    with mien.Gallery(folder / "family.db") as gallery:
        gallery.assign("Eileen Collins", gallery.scan(folder)[0].faces[0].id)
    command = [sys.executable, "-m", "mien", "serve", "--gallery", folder / "family.db"]
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        url = next(line for line in server.stderr if line.startswith("Serving")).split()[2]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": _WIDTH, "height": _HEIGHT})
        sheet = Image.new("RGB", (2 * _WIDTH + _GAP, _HEIGHT), "grey")
        for side, view in enumerate(("people", "person?name=Eileen+Collins")):
            page.goto(f"{url}/#{view}")
            page.wait_for_timeout(1500)
            sheet.paste(Image.open(io.BytesIO(page.screenshot())), (side * (_WIDTH + _GAP), 0))
        server.terminate()
sheet.save(Path(__file__).parent.parent / "docs" / "page.png", optimize=True)
