"""How `0.1.0.zip` was written. It needs mien at commit 4937e53, and an empty current folder.

The portraits are public domain: NASA's of Eileen Collins, and the US Navy's of Grace Hopper.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import safetensors.numpy
from PIL import ImageOps

import mien

sys.path.append(str(Path(__file__).parent.parent))
import conftest


def run(*args):
    command = [sys.executable, "-m", "mien", *args]
    return subprocess.run(command, capture_output=True, text=True).stdout


class Scratch:
    def mktemp(self, name):
        Path(name).mkdir()
        return Path(name)


collins, hopper = conftest.collins.__wrapped__(), conftest.hopper.__wrapped__()
heads = {"collins": collins.crop((110, 10, 340, 240)), "hopper": hopper.resize((205, 240))}
Path("photos").mkdir()
for name, head in heads.items():
    views = head, ImageOps.mirror(head).rotate(8), head.rotate(-7), ImageOps.mirror(head)
    for number, view in enumerate(views):
        view.save(f"photos/{name}{number}.jpg", quality=80)

Path("collins.template").write_bytes(mien.embed("photos/collins0.jpg").to_bytes())
with mien.Gallery("people.db") as gallery:
    gallery.enroll("Eileen Collins", ["photos/collins0.jpg", "photos/collins1.jpg"])
    gallery.enroll("Grace Hopper", mien.embed("photos/hopper0.jpg"))

# Corrections: a folder is named, a crop is moved to a new folder, one set aside, and one deleted.
run("group", "photos", "--out", "sorted", "--no-cache")
next(Path("sorted").glob("*/collins0-*")).parent.rename("sorted/Eileen Collins")
for photo, folder in (("collins3", "Moved"), ("hopper2", "unnamed-others")):
    Path("sorted", folder).mkdir(exist_ok=True)
    shutil.move(next(Path("sorted").glob(f"*/{photo}-*")), Path("sorted", folder))
next(Path("sorted").glob("*/hopper3-*")).unlink()
run("group", "photos", "--out", "sorted", "--no-cache")

people = conftest.people.__wrapped__(Scratch(), collins, hopper)
run("calibrate", people, "-o", "calibrated.mien")
shutil.rmtree(people)
pair = "photos/collins0.jpg", "photos/collins2.jpg"
answers = {
    "verify": json.loads(run("verify", *pair, "--json")),
    "calibrated": json.loads(run("verify", *pair, "--json", "--model", "calibrated.mien")),
}
Path("answers.json").write_text(json.dumps(answers))

# The package holds the two large stages already; the header keeps their hashes.
with safetensors.safe_open("calibrated.mien", "np") as file:
    names = [name for name in file.keys() if name.startswith(("detector/", "calibration/"))]  # noqa: SIM118
    small = {name: file.get_tensor(name) for name in names}
    safetensors.numpy.save_file(small, "calibrated.partial", file.metadata())
Path("calibrated.mien").unlink()
shutil.make_archive(str(Path(__file__).with_name("0.1.0")), "zip")
