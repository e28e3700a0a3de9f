"""Keep linear algebra on one thread, for work that consists of many small matrices.

NumPy and SciPy each bring a BLAS whose idle threads spin. Where calls to the two alternate, as in a regression, they
take the cores from each other, and the work takes several times as long as on one thread.
"""

import threading
from contextlib import ContextDecorator, ExitStack
from functools import cache

import scipy.linalg  # noqa: F401, since only a library that is loaded can be found
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes some milliseconds."""
    return ThreadpoolController().select(user_api="blas")


class _OneThread(ContextDecorator):
    """The limit holds for the whole process. So the first call to enter sets it, and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_calls = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_calls:
                self._limit.enter_context(_libraries().limit(limits=1))
            self._n_calls += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_calls -= 1
            if not self._n_calls:
                self._limit.close()


one_blas_thread = _OneThread()
