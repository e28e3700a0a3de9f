"""Many rows, and the cost of compiling and loading the kernels."""

import os
import tempfile

from common import QUIET, in_new_process, peak_gigabytes, random_data, show, timed

from pgmpy_superstructure import COS, PERM


def many_rows(n_rows: int) -> dict:
    PERM(random_data(100, 2.5, 500, 0, 3)[0]).estimate(**QUIET)
    data, _ = random_data(100, 2.5, n_rows, 0, 3)
    before = peak_gigabytes()
    seconds, dag = timed(lambda: PERM(data).estimate(**QUIET))
    growth = {"GB beyond the frame": peak_gigabytes() - before, "GB in all": peak_gigabytes()}
    return {"rows": n_rows, "arcs": len(dag.edges), "s": seconds, "us a row": seconds / n_rows * 1e6, **growth}


def start_up() -> float:
    """What the first calls of both learners take beyond the second."""
    data, _ = random_data(15, 3, 5_000, 0)
    first, second = (timed(lambda: [cls(data).estimate(**QUIET) for cls in (PERM, COS)])[0] for _ in range(2))
    return first - second


def run() -> None:
    show("PERM on 100 columns", [in_new_process("scale", f"many_rows({n})") for n in (10**4, 10**5, 10**6)])
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        rows = [
            {"process": which, "s": in_new_process("scale", "start_up()", environment)} for which in ("first", "later")
        ]
    show("Compiling and loading", rows)
