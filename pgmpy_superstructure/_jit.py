"""The one way a function becomes a Numba kernel here, and the bit operations that kernels share."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import intrinsic, is_jitted


def _compiled(
    function: Callable[..., Any], allocates: bool = False, is_inner: bool = False, inline: bool = False
) -> Any:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable."""
    # Numba notices edits to a kernel's own file only. Its cache file is named after __qualname__,
    # so a digest of the imported kernels' sources there makes their edits count too.
    imported = [
        value.py_func
        for value in function.__globals__.values()
        if is_jitted(value) and value.py_func.__module__ != function.__module__
    ]
    digest = zlib.crc32(Path(__file__).read_bytes())
    for callee in imported:
        digest = zlib.crc32(Path(callee.__code__.co_filename).read_bytes() + callee.__qualname__.encode(), digest)
    function.__qualname__ += f"_{digest:08x}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": allocates, "forceinline": inline}
    # Wrappers that unpack many arrays take longer to compile than the kernels do.
    options |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": is_inner}
    try:
        return numba.njit(cache=not is_inner, **options)(function)
    except RuntimeError:  # no writable cache folder
        return numba.njit(**options)(function)


kernel = partial(_compiled)
"""Without reference counting, which would cost more than the work in a kernel that takes many arrays."""
allocating_kernel = partial(_compiled, allocates=True)
inner_kernel = partial(_compiled, is_inner=True)
"""Only for other kernels to call, like an `inline_kernel`: Python has no way in."""
inline_kernel = partial(_compiled, is_inner=True, inline=True)


def _count_ones(context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


def _count_trailing_zeros(context: Any, word: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], target.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


popcount: Any = intrinsic(_count_ones)
lowest_bit: Any = intrinsic(_count_trailing_zeros)
