"""How every Numba kernel is compiled."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import caching, event, serialize

# No kernel is passed as a value, so none needs the wrapper for C, which takes time to compile.
_OPTIONS: Any = {"nogil": True, "fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}

_waiting: list[Callable[[], None]] = []


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and cache on disk.

    Kernels are serial and release the GIL, so that threads can share them. Numba's cache watches
    only a kernel's own file: a kernel must not call one from another file.
    """
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        compiled._cache = _HealingCache(function)  # where `cache=True` puts Numba's own
    return cast(Function, compiled)


class _CheckedCode(caching.CompileResultCacheImpl):
    """Machine code with a checksum: a hole in it would still unpickle, and crash when run."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(result))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, content = stored
        if zlib.crc32(content) != checksum:
            return None
        return super().rebuild(context, pickle.loads(content))


class _HealingCache(caching.FunctionCache):
    """A file that cannot be read is a miss, and is written anew if it can be.

    Unpickling a damaged file can raise any kind of exception.
    """

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:  # saving reads the index first, so start an empty one
            with suppress(OSError):
                self.flush()
                super().save_overload(signature, result)


def on_first_compile(announce: Callable[[], None]) -> None:
    """Call `announce` when a kernel is first missing from the cache: compiling takes seconds."""

    class Announcer(event.Listener):
        def on_start(self, _: event.Event) -> None:
            while _waiting:
                _waiting.pop()()

        def on_end(self, _: event.Event) -> None:
            pass

    _waiting[:] = [announce]
    event.register("numba:compile", Announcer())
