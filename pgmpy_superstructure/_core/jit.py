"""The decorators that turn a function into a Numba kernel, and the bit operations that kernels share.

A *kernel* runs without the GIL. A wheel brings the usual ones, compiled by `building/backend.py`. Any other is
compiled on first use, and cached on disk where a folder is writable.

Two habits in the kernels look odd and have a reason. An index is cast to `np.uint64` in a hot loop, so that Numba
leaves out its check for a negative index. A constant argument is cast to `np.int64`, because Numba would otherwise
compile the callee once more for that very value.
"""

import contextlib
import functools
import inspect
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile, _CacheLocator
from numba.extending import intrinsic, is_jitted

from . import linking
from .locks import lock_if_possible


class _InWheel(_CacheLocator):
    """Where the kernels lie that came compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], _: str) -> Self:
        return cls(function)

    def get_cache_path(self) -> str:
        return str(Path(__file__).with_name("built_kernels"))

    def get_source_stamp(self) -> None:
        """None, since installing a file changes its date. A kernel's name holds the checksum of its source."""

    def get_disambiguator(self) -> str:
        return str(self._line)


class _LoadingFromWheel(CompileResultCacheImpl):
    _locator_classes = (_InWheel,)  # type: ignore[assignment]


class _Cache(FunctionCache):
    """It reads the wheel's kernels itself, and leaves all others to `_own`, a plain Numba cache in a writable folder.

    Numba checks in both that the processor suits.
    """

    _impl_class = _LoadingFromWheel

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._own = None
        with contextlib.suppress(RuntimeError):  # no writable cache folder
            self._own = FunctionCache(function)
            # With no stamp of the source, so that a build can move these files into the wheel.
            self._own._cache_file = IndexDataCacheFile(self._own.cache_path, self._own._impl.filename_base, None)

    def load_overload(self, *arguments: Any) -> Any:
        return super().load_overload(*arguments) or (self._own and self._own.load_overload(*arguments))

    def save_overload(self, *arguments: Any) -> None:
        """Two processes that save different signatures at once would pick the same file, and load the wrong code."""
        if self._own is not None:
            with lock_if_possible(Path(self._own.cache_path, "kernels.lock")):
                self._own.save_overload(*arguments)


@functools.cache
def _source_digest(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


def _digest(function: Callable[..., Any]) -> int:
    """Return a checksum of the function's file and of the kernels, constants and named tuples that the file imports.

    Numba itself notices edits to a kernel's own file only.
    """
    parts: list[object] = [_source_digest(path) for path in (__file__, linking.__file__, function.__code__.co_filename)]
    for name, value in function.__globals__.items():
        if is_jitted(value):
            parts.append(value.py_func.__qualname__)  # ends in that kernel's own digest
        elif isinstance(value, int | float | tuple | np.generic):
            parts.append((name, value))
        elif inspect.isclass(value) and issubclass(value, tuple):
            parts.append(getattr(value, "_fields", ()))
    return zlib.crc32(repr(parts).encode())


def _compiled(
    function: Callable[..., Any],
    allocates: bool = False,
    is_inner: bool = False,
    inline: bool = False,
    reorders_sums: bool = False,
) -> Any:
    """Return the function as a kernel. The decorators below explain the options."""
    function.__qualname__ += f"_{_digest(function):08x}"  # the cache file is named after it
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "_nrt": allocates,
        "forceinline": inline,
        "fastmath": {"reassoc", "contract"} if reorders_sums else False,
        # Wrappers that unpack many arrays take longer to compile than the kernels do.
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": is_inner,
    }
    if is_inner:
        options["pipeline_class"] = linking.InnerCompiler
    compiled: Any = numba.njit(**options)(function)
    is_jit_disabled = compiled is function  # by NUMBA_DISABLE_JIT
    if not is_inner and not is_jit_disabled:
        compiled._cache = _Cache(function)
    return compiled


kernel = partial(_compiled)
"""A kernel that Python can call. It cannot make arrays, so the caller passes in its outputs and scratch space.

That saves reference counting, which would cost more than the work in a kernel that takes many arrays.
"""

allocating_kernel = partial(_compiled, allocates=True)
"""A kernel that Python can call, and that may make arrays."""

inner_kernel = partial(_compiled, is_inner=True)
"""A kernel that only other kernels can call."""

inline_kernel = partial(_compiled, is_inner=True, inline=True)
"""An inner kernel that is copied into each caller, so that a call from a hot loop costs nothing."""

summing_kernel = partial(_compiled, is_inner=True, reorders_sums=True)
"""An inner kernel that may add terms in any order, and so several at once."""

allocating_inner_kernel = partial(_compiled, is_inner=True, allocates=True)
"""An inner kernel that may make arrays."""


def _count_ones(context: Any, word: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return numba.int64(numba.uint64), generate


def _count_trailing_zeros(context: Any, word: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], target.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


popcount: Any = intrinsic(_count_ones)
"""Returns the number of bits that are set in a 64-bit word."""

lowest_bit: Any = intrinsic(_count_trailing_zeros)
"""Returns the index of the lowest bit that is set in a 64-bit word."""
