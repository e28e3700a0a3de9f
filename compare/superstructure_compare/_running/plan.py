"""What one call asks of a study, and the jobs that follow from it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from .._methods.registry import Method, require_score
from .._sources.sources import Source
from .._sources.tables import RealTable
from .._study.design import Settings, conflict, grown, replicates_of, sizes_of
from .jobs import Job

DEFAULT_ROWS = 1_000
DEFAULT_REPLICATES = 10


@dataclass(frozen=True)
class Plan:
    """Where `n_samples` or `replicates` is None, a study that is there keeps its own."""

    kind: str
    networks: dict[str, Source]
    methods: dict[str, Method]
    n_samples: list[int] | None
    replicates: int | None
    seed: int
    score: str
    shuffle: bool = False
    # For a slow method, from a network's name and its description: the most replicates that each method gets there.
    limits: Callable[[str, dict[str, Any]], dict[str, int]] = lambda name, description: {}

    def __post_init__(self) -> None:
        require_score(self.score)
        for name, values in (("networks", self.networks), ("methods", self.methods), ("n_samples", self.n_samples)):
            if values is not None and not values:
                raise ValueError(f"{name} is empty. Give at least one{', or a table' if name == 'networks' else ''}.")
        if self.replicates is not None:
            require_whole("replicates", self.replicates, 1)
        require_whole("seed", self.seed, 0)
        for n_rows in self.n_samples or ():
            require_whole("n_samples", n_rows, 2)

    def settings(self, stored: Settings | None, redo: list[str]) -> Settings:
        """Of the study once it has taken in this plan."""
        asked = self._asked(stored)
        if stored is not None and (cause := conflict(stored, asked, redo)):
            raise ValueError(
                f"The folder holds a study with other settings: {cause}. Use the same settings to resume it or add to "
                "it, or choose another folder."
            )
        settings = asked if stored is None else grown(stored, asked)
        return settings | {"fewer_replicates": self._fewer_replicates(settings, stored)}

    def _asked(self, stored: Settings | None) -> Settings:
        networks = {name: source._describe() for name, source in self.networks.items()}
        tables = {name: source for name, source in self.networks.items() if isinstance(source, RealTable)}
        for name, table in tables.items():
            is_stored = stored is not None and name in stored["networks"]
            networks[name]["n_samples"] = [] if is_stored and self.n_samples is None else self._sizes_in(name, table)
        sizes: list[int] = []
        if len(tables) < len(networks):
            sizes = self.n_samples or (stored and stored["n_samples"]) or [DEFAULT_ROWS]
        return {
            "kind": self.kind,
            "seed": int(self.seed),
            "score": self.score,
            "replicates": int(self.replicates or (stored["replicates"] if stored else DEFAULT_REPLICATES)),
            "n_samples": list(map(int, sizes)),
            "methods": list(self.methods),
            "definitions": {name: method.definition for name, method in self.methods.items()},
            "networks": networks,
            "fewer_replicates": {},
            "shuffle": bool(self.shuffle),
        }

    def _sizes_in(self, name: str, table: RealTable) -> list[int]:
        sizes = self.n_samples or [table.most_rows]
        if max(sizes) > table.most_rows:
            warnings.warn(
                f"{name} has only {table.most_rows:,} rows beside the held-out ones, so that is its largest size.",
                stacklevel=2,
            )
        return list(dict.fromkeys(min(int(n_rows), table.most_rows) for n_rows in sizes))

    def _fewer_replicates(self, settings: Settings, stored: Settings | None) -> dict[str, dict[str, int]]:
        """By network and method: the limits that are below the study's replicates."""
        fewer: dict[str, dict[str, int]] = {}
        for network, description in settings["networks"].items():
            earlier_limits = {} if stored is None else stored["fewer_replicates"].get(network, {})
            for method, limit in (self.limits(network, description) | earlier_limits).items():
                if stored is not None and network in stored["networks"] and method in stored["methods"]:
                    limit = max(limit, replicates_of(stored, network, method))  # no stored row may fall outside
                if method in settings["methods"] and limit < settings["replicates"]:
                    fewer.setdefault(network, {})[method] = limit
        return fewer

    def job(self, network: str, n_rows: int, replicate: int, methods: dict[str, Method], timeout: float | None) -> Job:
        source = self.networks[network]
        return Job(network, n_rows, replicate, source, methods, self.seed, self.score, self.shuffle, timeout)

    def jobs(self, settings: Settings, done: set[tuple], timeout: float | None) -> Iterator[Job]:
        """What this plan's methods lack on its networks, at all the study's sizes and replicates."""
        for network in self.networks:
            for n_rows in sizes_of(settings, network):
                for replicate in range(settings["replicates"]):
                    groups: dict[str, dict[str, Method]] = {}
                    for name, method in self.methods.items():
                        is_planned = replicate < replicates_of(settings, network, name)
                        if is_planned and (network, n_rows, replicate, name) not in done:
                            groups.setdefault(method.skeleton, {})[name] = method
                    for methods in groups.values():
                        yield self.job(network, n_rows, replicate, methods, timeout)


def require_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}.")
