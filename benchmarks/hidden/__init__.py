"""Hidden causes: what is found beside BOSS-FCI, and what it costs."""

from . import effects, speed, structure


def run() -> None:
    structure.run()
    effects.run()
    speed.run()
