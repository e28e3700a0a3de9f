"""Independent runs on joblib's workers, and so on Dask."""

from collections.abc import Callable, Iterable
from typing import Any

import joblib
from pgmpy import config
from tqdm.auto import tqdm

from .._core.messages import on_command_line
from .options import Options


def in_parallel(work: Callable[..., Any], tasks: list[tuple], options: Options, title: str, unit: str) -> Iterable[Any]:
    """The results, in order."""
    # The multiprocessing backend hands over results only at the end.
    is_lazy = getattr(joblib.parallel.get_active_backend()[0], "supports_return_generator", False)
    results = joblib.Parallel(options.n_jobs, return_as="generator" if is_lazy else "list")(
        [joblib.delayed(_worded_alike)(on_command_line.get(), work, *task) for task in tasks]
    )
    hidden = not (options.show_progress and config.SHOW_PROGRESS)
    return tqdm(results, title, len(tasks), leave=False, disable=hidden, unit=f" {unit}", delay=1)


def _worded_alike(is_command: bool, work: Callable[..., Any], *arguments: Any) -> Any:
    """A worker does not inherit the wording of messages."""
    on_command_line.set(is_command)
    return work(*arguments)
