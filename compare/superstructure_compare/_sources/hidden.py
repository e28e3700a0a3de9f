"""True networks with nodes that no sample shows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .networks import RandomNetworks, TrueNetwork
from .series import RandomSeries


@dataclass(frozen=True, eq=False)
class PartlyHidden(TrueNetwork):
    """`states`, `parents` and `dag` are of the visible nodes."""

    whole: TrueNetwork

    @classmethod
    def of(cls, whole: TrueNetwork, hidden: list[Any]) -> "PartlyHidden":
        states = {name: its for name, its in whole.states.items() if name not in hidden}
        parents = {name: [parent for parent in whole.parents[name] if parent in states] for name in states}
        return cls(states, parents, whole)

    def sample(self, n_rows: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        return self.whole.sample(n_rows, seed)[list(self.states)]


@dataclass(frozen=True)
class WithHidden:
    """Each draw hides other nodes, among those with several children. With a `reach`, they are further roots."""

    source: TrueNetwork | RandomNetworks
    n_hidden: int
    reach: int | None = None  # the children of each

    def __post_init__(self) -> None:
        if isinstance(self.source, RandomSeries):
            raise ValueError("Series cannot hide nodes. Leave +hide out.")
        if self.reach is None:
            if isinstance(self.source, TrueNetwork):
                self._draw(np.random.default_rng(0))
        elif not isinstance(self.source, RandomNetworks):
            raise ValueError(f"Only a random family can get further causes. Hide its own, with +hide{self.n_hidden}.")
        elif not 2 <= self.reach <= self.source.nodes:
            raise ValueError(f"A hidden cause needs from 2 to {self.source.nodes} children, not {self.reach}.")

    def _draw(self, rng: np.random.Generator) -> TrueNetwork:
        if isinstance(self.source, RandomNetworks) and self.reach is not None:
            family = replace(self.source, common_causes=(self.reach,) * self.n_hidden)
            return PartlyHidden.of(family._draw(rng), family.names_of_common_causes)
        whole = self.source._draw(rng)
        forks = [name for name, n_children in whole.dag.out_degree if n_children > 1]
        if len(forks) < self.n_hidden:
            raise ValueError(f"The network has {len(forks)} nodes with several children. Hide no more than that.")
        return PartlyHidden.of(whole, [forks[at] for at in rng.permutation(len(forks))[: self.n_hidden]])

    def _describe(self) -> dict[str, Any]:
        reach = {} if self.reach is None else {"reach": self.reach}
        return self.source._describe() | {"hidden": self.n_hidden} | reach
