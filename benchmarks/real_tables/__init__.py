"""Benchmarks on public tables. Each keeps its results in the output folder, and resumes from them."""

import warnings

from . import likelihood, prediction


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    prediction.run()
    likelihood.run()
