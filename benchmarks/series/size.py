"""One search of 100 series with 3 lags: its seconds and its peak memory, each in a new process."""

from typing import Any

from common import in_new_process, peak_gigabytes, show, timed

from pgmpy_superstructure import PERM

from .links import drawn


def measured(n_steps: int, max_lag: int | None) -> dict[str, Any]:
    PERM(drawn("series-10-2", 200, 0)[0].with_time).estimate(time="step", show_progress=False)
    sample, true = drawn("series-100-3", n_steps, 1_000)
    learner = PERM(sample.with_time)
    seconds, dag = timed(lambda: learner.estimate(time="step", max_lag=max_lag, show_progress=False))
    errors = len(true.symmetric_difference(map(frozenset, dag.edges)))
    return {"steps": n_steps, "max_lag": str(max_lag), "seconds": seconds, "GB": peak_gigabytes(), "errors": errors}


def run() -> None:
    cases = [(10_000, 3), (20_000, 3), (40_000, 3), (10_000, None)]
    show("100 series", [in_new_process("series.size", f"measured{case}") for case in cases])
