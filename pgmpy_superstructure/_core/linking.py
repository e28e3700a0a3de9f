"""Optimises an inner kernel only within its callers, which takes a third off the first call's wait.

Numba optimises each kernel together with all that it calls. A caller then links in the result and optimises it again.
So a kernel that is five calls deep would be optimised six times, and only the last of these is ever run.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _UnoptimisedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Should Numba rename this step, it is taken as usual, and only time is lost."""


class InnerCompiler(Compiler):
    """Compiles a kernel that only other kernels call."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _UnoptimisedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
