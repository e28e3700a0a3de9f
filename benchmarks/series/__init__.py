"""Series: their links beside PCMCI+, false links, forecasts, a treatment's effect, and the cost of a large table."""

from . import effects, forecasts, links, size, unrelated


def run() -> None:
    for part in (links, unrelated, forecasts, effects, size):
        part.run()
