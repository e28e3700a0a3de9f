"""Hidden causes: what is found beside BOSS-FCI, and what it costs."""

from . import speed, structure


def run() -> None:
    structure.run()
    speed.run()
