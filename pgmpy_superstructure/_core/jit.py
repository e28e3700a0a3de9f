"""The one way a function becomes a Numba kernel here, and the bit operations that kernels share."""

import contextlib
import functools
import inspect
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, is_jitted


class _SharedCache(FunctionCache):
    """Two processes that save different signatures at once would pick the same file, and later load the wrong code."""

    def save_overload(self, *arguments: Any) -> None:
        with FileLock(Path(self.cache_path, "kernels.lock")):
            super().save_overload(*arguments)


@functools.cache
def _source_digest(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


def _digest(function: Callable[..., Any]) -> int:
    """Numba notices edits to a kernel's own file only. This covers the kernels and constants that it imports."""
    parts: list[object] = [_source_digest(__file__), _source_digest(function.__code__.co_filename)]
    for name, value in function.__globals__.items():
        if is_jitted(value):
            parts.append(value.py_func.__qualname__)  # ends in its own digest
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
    sums: bool = False,
) -> Any:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable."""
    function.__qualname__ += f"_{_digest(function):08x}"  # the cache file is named after it
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": allocates, "forceinline": inline}
    options["fastmath"] = {"reassoc", "contract"} if sums else False
    # Wrappers that unpack many arrays take longer to compile than the kernels do.
    options |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": is_inner}
    compiled: Any = numba.njit(**options)(function)
    if not is_inner and compiled is not function:  # as it is under NUMBA_DISABLE_JIT
        with contextlib.suppress(RuntimeError):  # no writable cache folder
            compiled._cache = _SharedCache(function)
    return compiled


kernel = partial(_compiled)
"""Without reference counting, which would cost more than the work in a kernel that takes many arrays."""
allocating_kernel = partial(_compiled, allocates=True)
inner_kernel = partial(_compiled, is_inner=True)
"""Only for other kernels to call, like an `inline_kernel`: Python has no way in."""
inline_kernel = partial(_compiled, is_inner=True, inline=True)
summing_kernel = partial(_compiled, is_inner=True, sums=True)
"""An inner kernel that may add terms in any order, and so several at once."""
allocating_inner_kernel = partial(_compiled, is_inner=True, allocates=True)


def _count_ones(context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


def _count_trailing_zeros(context: Any, word: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], target.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


popcount: Any = intrinsic(_count_ones)
lowest_bit: Any = intrinsic(_count_trailing_zeros)
