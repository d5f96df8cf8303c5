import threading
import time
from contextlib import ExitStack

import httpx
import pytest
from PIL import ExifTags, Image

from mien import Engine, Gallery
from mien.web.app import make_app
from mien.web.keeper import Keeper
from mien.web.server import address, listen, make_server
from mien.web.service import Service


class Client(httpx.Client):
    """Of a real server, which `stop` ends."""

    def settled(self):
        """Its status, once it has scanned and sorted all."""
        while (status := self.get("/api/status").json())["scans"] or status["sorting"]:
            assert not status["trouble"]
            time.sleep(0.02)
        return status

    def people(self):
        self.settled()
        return {one["name"]: one["photos"] for one in self.get("/api/people").json()}


@pytest.fixture
def serve(tmp_path):
    """Start a server on a loopback port, and give a client of it."""
    with ExitStack() as servers:

        def start(engine=None, token=None, gallery=True, local=True, paths=(), port=0):
            engine, keeper, stack = engine or Engine(), None, servers.enter_context(ExitStack())
            if gallery:
                opened = stack.enter_context(Gallery(tmp_path / "g.db", engine))
                keeper = stack.enter_context(Keeper(opened, tmp_path / "uploads", 2, paths))
            listener = stack.enter_context(listen("127.0.0.1", port, token))
            stack.enter_context((service := Service(engine, keeper, 2)).workers)
            server = make_server(make_app(service, local, token))
            thread = threading.Thread(target=server.run, args=([listener],))
            client = Client(base_url=address(listener), timeout=60, trust_env=False)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(client.close)
            client.stop = stack.close
            return client

        yield start


@pytest.fixture
def library(serve, album):
    """A client of a server that has scanned `album`: Collins is unnamed-001, and Hopper -002."""
    client = serve(paths=[album])
    assert client.people() == {"unnamed-001": 4, "unnamed-002": 3}
    return client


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
