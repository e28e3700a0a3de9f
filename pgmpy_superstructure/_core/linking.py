"""Compiles an inner kernel only as part of its callers, which takes a third off the first call's wait.

Numba optimises each kernel together with all that it calls, and turns the whole into machine code. A caller then links
in the result and does both again. So a kernel that is five calls deep would be compiled six times, though only the
last of these is ever run.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _InnerLibrary(JITCodeLibrary):
    """The code of a kernel that Python never calls. The three methods replace steps of Numba's own."""

    def _optimize_final_module(self) -> None:
        """Left to the caller."""

    def _finalize_final_module(self) -> None:
        self._for_callers = self._final_module.clone()
        for function in self._for_callers.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"  # several callees may bring it along
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # so no machine code is made
        super()._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._for_callers


class InnerCompiler(Compiler):
    """Compiles a kernel that only other kernels call."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _InnerLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
