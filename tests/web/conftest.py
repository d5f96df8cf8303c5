import threading
from contextlib import ExitStack

import httpx
import pytest
from PIL import ExifTags, Image

from mien import Engine, Gallery
from mien.web.app import make_app
from mien.web.keeper import Keeper
from mien.web.server import address, listen, make_server
from mien.web.service import Service


@pytest.fixture
def serve(tmp_path):
    """Start a real server on a free loopback port, and give a client of it."""
    with ExitStack() as stack:

        def start(engine=None, token=None, gallery=True, local=True, paths=()):
            engine = engine or Engine()
            keeper = None
            if gallery:
                opened = stack.enter_context(Gallery(tmp_path / "g.db", engine))
                keeper = stack.enter_context(Keeper(opened, tmp_path / "uploads", 2, paths))
            listener = stack.enter_context(listen("127.0.0.1", 0, token))
            server = make_server(make_app(Service(engine, keeper, 2), local, token))
            thread = threading.Thread(target=server.run, args=([listener],))
            client = httpx.Client(base_url=address(listener), timeout=60, trust_env=False)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(client.close)
            return client

        yield start


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture
def awkward(photos, collins, hopper):
    """`photos`, with a HEIC file, one that EXIF turns upright, and one of both people."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    collins.crop((100, 0, 360, 320)).save(photos / "phone.heic", enc_params={"preset": "ultrafast"})
    collins.crop((0, 0, 400, 512)).rotate(90, expand=True).save(photos / "turned.jpg", exif=exif)
    both = Image.new("RGB", (1024, 512))
    both.paste(collins.rotate(-12))
    both.paste(hopper.rotate(8), (512, 0))
    both.save(photos / "both.jpg", quality=92)
    return photos
