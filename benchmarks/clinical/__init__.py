"""Effects, times to an event, and groups of rows."""

from . import centres, designs, effects, groups, studies


def run() -> None:
    for part in (effects, centres, designs, studies, groups):
        part.run()
