"""True networks of series. An earlier value is the node `(column, -lag)`, as in a learned graph."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import networkx as nx
import numpy as np
import pandas as pd

from .gaussian import signed_uniform
from .networks import RandomNetworks, TrueNetwork

TIME = "step"
GROUPS = "patient"
_MOST_LAG = 3
_SHARE_WITHIN_A_STEP = 0.3  # of the links between columns
_MOST_PERSISTENCE = 0.95  # the largest root of the process
_FEWEST_VISITS = 3
_BURN_IN = 200
_LOGIT_SCALE = 2.0  # so that a link into a category is about as clear as one into a measurement


@dataclass(frozen=True, eq=False)
class SeriesNetwork(TrueNetwork):
    """A sample has the "step" as its index, after the "patient" in a panel. `states` are those of the present."""

    weights: dict[Any, np.ndarray]  # for each parent; a category has a row for each state but the first
    n_visits: int | None = None  # of each patient, who then has a level of her own in each column

    def sample(self, n_rows: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        n_steps = self.n_visits or n_rows
        n_series = -(-n_rows // n_steps)
        levels = {name: np.zeros(n_series) for name in self.states}
        if self.n_visits:  # half of their variance is shared, as frailty is
            frailty = rng.normal(size=n_series)
            levels = {name: (rng.choice([-1, 1]) * frailty + rng.normal(size=n_series)) / 2**0.5 for name in levels}

        # A category passes on its code, spread from -1 to 1.
        signals = {name: np.zeros((_BURN_IN + n_steps, n_series)) for name in self.states}
        in_order = [name for name in nx.topological_sort(self.dag) if name in self.states]
        for step in range(_MOST_LAG, _BURN_IN + n_steps):
            for name in in_order:
                sources = [(own, 0) if own in self.states else own for own in self.parents[name]]
                inputs = np.reshape([signals[column][step + back] for column, back in sources], (-1, n_series))
                signals[name][step] = self._drawn(name, self.weights[name] @ inputs, levels[name], rng)

        frame = {}
        for name, states in self.states.items():
            values = (signals[name][_BURN_IN:] + (0 if states else levels[name])).T.ravel()
            codes = np.rint((values + 1) * (len(states or ()) - 1) / 2).astype(int)
            frame[name] = pd.Categorical.from_codes(codes, states) if states else values
        index = pd.MultiIndex.from_product([range(n_series), range(n_steps)], names=[GROUPS, TIME])
        return pd.DataFrame(frame, index if self.n_visits else index.droplevel(GROUPS)).iloc[:n_rows]

    def _drawn(self, name: Any, effects: np.ndarray, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not self.states[name]:
            return effects[0] + rng.normal(size=len(levels))
        logits = np.pad(_LOGIT_SCALE * effects + levels, ((1, 0), (0, 0)))
        return np.linspace(-1, 1, len(logits))[(logits + rng.gumbel(size=logits.shape)).argmax(axis=0)]


@dataclass(frozen=True)
class RandomSeries(RandomNetworks):
    """Linear series, each of which follows its last value. Of the links between them, 70% have a lag of 1 to 3."""

    n_visits: int | None = None
    _MOST_DEGREE: ClassVar[int] = 8
    _SHARE_OF_CATEGORIES: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_visits is not None and self.n_visits < _FEWEST_VISITS:
            raise ValueError(f"A panel needs at least {_FEWEST_VISITS} visits, not {self.n_visits}.")

    def _draw(self, rng: np.random.Generator) -> TrueNetwork:
        within, order = self._graph(rng)
        most_lag = _MOST_LAG if self.n_visits is None else 1  # a few visits have no room for more
        parents: dict[Any, list[Any]] = {name: [(name, -1)] for name in within}
        for child, parent in ((child, parent) for child, own in within.items() for parent in own):
            if rng.random() < _SHARE_WITHIN_A_STEP:
                parents[child].append(parent)
            else:
                tail, head = (parent, child)[:: rng.choice([-1, 1])]
                parents[head].append((tail, -int(rng.integers(1, most_lag + 1))))
        categories = rng.permutation(order).tolist()[: int(self._SHARE_OF_CATEGORIES * self.nodes)]
        states = dict.fromkeys(parents) | {name: list("abc"[: rng.integers(2, 4)]) for name in categories}
        weights = {}
        for name, own in parents.items():
            weights[name] = signed_uniform(rng, 0.2, 0.5, (len(states[name] or "ab") - 1, len(own)))
            weights[name][:, 0] = rng.uniform(0.2, 0.9) * np.linspace(0, 1, len(weights[name]) + 1)[1:]
        network = SeriesNetwork(states, parents, weights, self.n_visits)
        while _persistence(network) > _MOST_PERSISTENCE:
            network = replace(network, weights={name: 0.97 * own for name, own in network.weights.items()})
        return network

    def _describe(self) -> dict[str, Any]:
        return super()._describe() | ({} if self.n_visits is None else {"visits": self.n_visits})


class RandomMixedSeries(RandomSeries):
    """Half of the columns are categories, with two or three states."""

    _SHARE_OF_CATEGORIES = 0.5


def _persistence(network: SeriesNetwork) -> float:
    """The largest root of its measurements. A category is bounded, so it cannot make them explode."""
    places = {name: at for at, name in enumerate(name for name, states in network.states.items() if not states)}
    slopes = np.zeros((_MOST_LAG + 1, len(places), len(places)))  # lag x child x parent
    for name, at in places.items():
        for parent, weight in zip(network.parents[name], network.weights[name][0], strict=True):
            column, back = (parent, 0) if parent in network.states else parent
            if column in places:
                slopes[-back, at, places[column]] = weight
    companion = np.eye(_MOST_LAG * len(places), k=-len(places))
    companion[: len(places)] = np.linalg.solve(np.eye(len(places)) - slopes[0], np.hstack(list(slopes[1:])))
    return float(np.abs(np.linalg.eigvals(companion)).max(initial=0))
