"""A graph that the user drew, held against the rows; and how quickly the pages answer."""

from . import checks, pages


def run() -> None:
    for part in (checks, pages):
        part.run()
