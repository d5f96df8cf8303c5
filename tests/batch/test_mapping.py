import os
import signal
import subprocess
import sys
import time

import pytest

from mien.batch import Batch, mapping, pools
from mien.errors import MienError, PictureError


def test_results_keep_their_order_and_an_error_stops_nothing():
    def work(number):
        time.sleep(0.002 * (number % 3))
        if number == 4:
            raise PictureError("bad")
        return number

    results = list(Batch(4).attempt(work, range(60), "task"))
    assert isinstance(results.pop(4), PictureError)
    assert results == [n for n in range(60) if n != 4]


def test_only_a_few_results_are_held_ahead_of_the_reader():
    started = []
    next(Batch(2).map(started.append, range(10_000), "task"))
    assert len(started) <= 16


def test_many_inputs_go_to_processes_unless_the_work_must_stay():
    batch = Batch(2, processes=True)
    ids, numbers = zip(*batch.map(lambda n: (os.getpid(), n), range(400), "task"), strict=True)
    assert (numbers, os.getpid() in ids[1:]) == (tuple(range(400)), False)
    assert set(batch.local.map(lambda _: os.getpid(), range(400), "task")) == {os.getpid()}


def test_commands_give_the_same_through_processes(cli, people, tmp_path, monkeypatch):
    def runs(name):
        shared = "--gallery", tmp_path / name, "--json", "--jobs", "2"
        enrolled = cli("enroll", people, "--exclude", "3.jpg", *shared)
        return enrolled.out, cli("identify", people, "--no-cache", *shared).out

    expected = runs("threads")
    monkeypatch.setattr(mapping, "_MANY", 10)
    assert runs("processes") == expected != ("", "")


def test_workers_use_one_blas_thread(monkeypatch):
    def threads(_):
        import numpy  # noqa: F401
        from threadpoolctl import threadpool_info

        return {library["num_threads"] for library in threadpool_info()}

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with pools.on_processes(1, threads) as pool:
        assert pool.submit([0]).result()[0] <= {1}


def test_a_worker_that_dies_is_a_clear_error():
    with pytest.raises(MienError, match="died"), pools.on_processes(1, os._exit) as pool:
        pool.submit([1]).result()


def test_workers_skip_what_is_no_longer_wanted():
    with pools.on_processes(1, time.sleep) as pool:
        future = pool.submit([0.01] * 3000)
    assert len(future.result()) < 3000


def test_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    monkeypatch.setattr(pools, "sys", type("Windows", (), {"platform": "win32"}))
    with pools.on_processes(100, abs) as pool:  # none starts before there is work
        assert pool.workers == 61


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("how", ["kill", "ctrl+c"])
def test_workers_end_with_their_parent(how):
    code = """
import signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
from mien.batch.pools import on_processes
try:
    with on_processes(1, time.sleep) as pool:
        pool.submit([0]).result()
        busy = pool.submit([0.01] * 100_000)
        print("working", flush=True)
        busy.result()
except KeyboardInterrupt:
    pass
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes) as parent:
        assert parent.stdout.readline() == b"working\n"
        if how == "kill":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)  # as a terminal does
        _, errors = parent.communicate(timeout=120)  # ends when no worker holds the pipes
    assert how == "kill" or errors == b""
