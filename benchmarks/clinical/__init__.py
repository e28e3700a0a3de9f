"""Effects, times to an event, and groups of rows."""

from . import effects, groups, studies


def run() -> None:
    for part in (effects, studies, groups):
        part.run()
