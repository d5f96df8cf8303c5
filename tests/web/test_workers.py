import os
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import mien
from mien.images import Picture
from mien.web.workers import Workers


def test_a_busy_servers_photos_go_to_processes_which_start_anew_if_one_dies(photos):
    class Telling(mien.Engine):  # in here, since a worker cannot import this file
        def process(self, picture):
            time.sleep(0.01)
            return os.getpid()

    picture, empty = (
        Picture((photos / f"{name}.jpg").read_bytes()) for name in ("hopper", "coffee")
    )
    with Workers(Telling(), 2) as workers, ThreadPoolExecutor(2) as threads:
        assert {workers.call("process", picture) for _ in range(25)} == {os.getpid()}

        def once_busy():
            deadline = time.monotonic() + 120
            while not workers.are_ready and time.monotonic() < deadline:
                list(threads.map(lambda _: workers.call("process", picture), range(10)))
            return workers.call("process", picture)

        worker = once_busy()
        assert worker != os.getpid()
        assert workers.call("detect", picture)[0].template == mien.embed(picture)
        with pytest.raises(mien.NoFaceError):
            workers.call("main_face", empty)
        psutil.Process(worker).kill()
        assert all(workers.call("locate", picture) for _ in range(5))
        while workers.are_ready:  # until the death is noticed
            workers.call("process", picture)
        assert once_busy() not in (os.getpid(), worker)
