"""Series: their links beside PCMCI+, false links, sorted tables, forecasts, a treatment's effect, and a large table."""

from . import effects, forecasts, links, size, sorted_rows, unrelated


def run() -> None:
    for part in (links, unrelated, sorted_rows, forecasts, effects, size):
        part.run()
