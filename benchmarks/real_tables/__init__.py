"""Benchmarks on public tables. Each keeps its results in the output folder, and resumes from them."""

from . import arrows, likelihood, prediction, recognition, samples


def run() -> None:
    prediction.run()
    likelihood.run()
    arrows.run()
    samples.run()
    recognition.run()
