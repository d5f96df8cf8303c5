import importlib.util

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = "from mien.jit import kernel\n\n@kernel\ndef double(x):\n    return 2 * x\n"


def with_a_hole(content):
    """Zeros within the machine code, where they do not disturb unpickling."""
    start = len(content) // 4
    return content[:start] + bytes(64) + content[start + 64 :]


DAMAGE = {
    "empty": lambda content: b"",
    "cut off": lambda content: content[: len(content) // 2],
    "zeros": lambda content: bytes(len(content)),
    "garbage": lambda content: content[::-1],
    "hole": with_a_hole,
}


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    def load():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.double

    return load


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_file_is_written_anew(fresh_kernel, tmp_path, suffix, damage):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    for hits in (0, 1):
        double = fresh_kernel()
        assert double(21) == 42
        assert double.stats.cache_hits.total() == hits


def test_a_cache_that_cannot_be_written_is_done_without(fresh_kernel, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert fresh_kernel()(21) == 42
