"""How long a user waits, beside the last release."""

from . import calls, settling, size


def run() -> None:
    calls.run()
    settling.run()
    size.run()
