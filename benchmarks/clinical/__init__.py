"""Effects, times to an event, and groups of rows."""

from . import centres, effects, groups, studies


def run() -> None:
    for part in (effects, centres, studies, groups):
        part.run()
