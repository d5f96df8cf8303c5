import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage.data import astronaut, coffee

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of face databases that MIEN_DATA names."""
    folder = os.environ.get("MIEN_DATA", "")
    if not os.path.isdir(folder):
        pytest.skip("set MIEN_DATA to a folder of face databases")
    return Path(folder).resolve()


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run `mien ARGS` in this process."""
    from mien.cli import main

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["mien", *map(str, args)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def process():
    """Run `mien ARGS` as a process of its own."""

    def run(*args, **options):
        command = [sys.executable, "-m", "mien", *map(str, args)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        return Run(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def collins():
    """scikit-image's astronaut. Her face's box is about (178, 74, 92, 92)."""
    return Image.fromarray(astronaut())


@pytest.fixture(scope="session")
def hopper():
    return Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).convert("RGB")


@pytest.fixture
def photos(tmp_path, collins, hopper):
    """A folder with two versions of one portrait, another portrait, and a picture of no face."""
    folder = tmp_path / "photos"
    folder.mkdir()
    collins.save(folder / "collins.jpg", quality=92)
    ImageOps.mirror(collins).rotate(9).resize((400, 400)).save(folder / "collins2.png")
    hopper.save(folder / "hopper.jpg", quality=92)
    Image.fromarray(coffee()).save(folder / "coffee.jpg")
    return folder


@pytest.fixture(scope="session")
def people(tmp_path_factory, collins, hopper):
    """Twelve made-up people with four photos each: a portrait with its own warp and blotches."""
    folder, rng = tmp_path_factory.mktemp("people"), np.random.default_rng(0)
    heads = collins.crop((135, 30, 315, 210)), hopper.crop((90, 50, 440, 400)).resize((180, 180))
    for person in range(12):
        warp = 150 * gaussian_filter(rng.normal(size=(2, 180, 180)), (0, 14, 14))
        face = map_coordinates(
            np.asarray(heads[person % 2].convert("L")),
            np.indices((180, 180)) + warp,
            order=1,
            mode="nearest",
        )
        face = face + 90 * gaussian_filter(rng.normal(size=(180, 180)), 2.5)
        (folder / f"person {person}").mkdir()
        for photo in range(4):
            pixels = (face * rng.uniform(0.7, 1) + rng.normal(0, 3, face.shape)).clip(0, 255)
            image = Image.fromarray(pixels.astype(np.uint8)).rotate(rng.uniform(-8, 8))
            image.save(folder / f"person {person}" / f"{photo}.jpg", quality=90)
    return folder


@pytest.fixture(scope="session")
def portrait(collins, hopper):
    """`portrait("c3")` is Collins tilted by three steps; "h" is Hopper, and "b" both."""
    heads = {"c": collins.crop((110, 10, 340, 240)), "h": hopper.resize((230, 270))}

    def made(name):
        if name[0] != "b":
            return heads[name[0]].rotate(3 * int(name[1:]), Image.Resampling.BICUBIC)
        both = Image.new("RGB", (460, 270))
        both.paste(made(f"c{name[1:]}"))
        both.paste(made(f"h{name[1:]}"), (230, 0))
        return both

    return made


@pytest.fixture
def album(tmp_path, portrait):
    """A folder with c1.jpg to c3.jpg, h1.jpg, h2.jpg and b4.jpg."""
    (folder := tmp_path / "album").mkdir()
    for name in ("c1", "c2", "c3", "h1", "h2", "b4"):
        portrait(name).save(folder / f"{name}.jpg", quality=90)
    return folder


@pytest.fixture(scope="session")
def stage(collins, hopper):
    """`stage(("c", x), ("h", x))` is a frame of 480 × 270 with those heads, the last in front.
    Their faces are about 75 pixels wide, and 30 from the left of their heads."""
    heads = {
        "c": collins.crop((140, 25, 310, 215)).resize((136, 152)),
        "h": hopper.crop((110, 20, 430, 378)).resize((136, 152)),
    }
    backdrop = Image.fromarray(coffee()).resize((480, 270))

    def made(*cast):
        frame = backdrop.copy()
        for who, x in cast:
            frame.paste(heads[who], (round(x), 60))
        return np.asarray(frame)

    return made


@pytest.fixture(scope="session")
def film():
    """Write frames as a video of ten a second, or at the given `times`."""
    import av

    def write(path, frames, codec="libx264", times=None, matrix=None, sound=False, **settings):
        mov = (
            {"movflags": "+faststart+use_metadata_tags"} if path.suffix in (".mp4", ".mov") else {}
        )
        with av.open(path, "w", container_options=mov) as file:
            file.metadata.update(settings.pop("metadata", {}))
            quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
            tick = Fraction(1, 10 if times is None else 1000)
            stream = file.add_stream(codec, 10, quiet, time_base=tick)
            size = {"height": len(frames[0]), "width": len(frames[0][0]), "bit_rate": 600_000}
            for name, value in (size | settings).items():
                setattr(stream.cctx, name, value)
            if matrix:
                a, b, c, d = (65536 * value for value in matrix)
                stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 2**30])
            if sound:
                audio = file.add_stream("aac", 8000, layout="mono")
                tone = np.sin(np.arange(800 * len(frames), dtype="f"))[None]
                samples = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
                samples.sample_rate, samples.pts = 8000, 0
                file.mux([*audio.encode(samples), *audio.encode()])
            for number, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
                frame.pts = number if times is None else round(1000 * times[number])
                frame.time_base = tick
                file.mux(stream.encode(frame))
            file.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def party(tmp_path_factory, stage, film):
    """A video of five seconds: Collins for two, Hopper in her place for one, then both for two."""
    frames = [stage(("c", 40 + 2 * n)) for n in range(20)] + [stage(("h", 80))] * 10
    frames += [stage(("h", 80 - n), ("c", 300 + n)) for n in range(20)]
    date = {"com.apple.quicktime.creationdate": "2019-07-14T16:05:00+0200"}
    return film(tmp_path_factory.mktemp("video") / "party.mp4", frames, sound=True, metadata=date)


@pytest.fixture(scope="session")
def six_people(tmp_path_factory, people):
    """The fewest that pair matching can be measured on: each fold fits the matcher twice."""
    folder = tmp_path_factory.mktemp("six")
    for person in range(6):
        shutil.copytree(people / f"person {person}", folder / f"person {person}")
    return folder
