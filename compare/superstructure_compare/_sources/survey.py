"""Random true networks like a survey or a clinical table: yes or no, grades, counts, costs and measurements."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import networkx as nx
import numpy as np
import pandas as pd
from scipy import special, stats

from .gaussian import signed_uniform
from .networks import RandomNetworks, TrueNetwork

_SHARES = {"yes or no": 0.2, "grade": 0.3, "count": 0.1, "cost": 0.1, "measurement": 0.3}  # of the columns
_CALIBRATION_ROWS = 5_000  # that fix each column's centre and spread, so that no sample depends on another


@dataclass(frozen=True, eq=False)
class SurveyNetwork(TrueNetwork):
    """Each column is made from a *signal*: the sum of its parents' effects. It is their recorded values that act."""

    kinds: dict[Any, str]
    curved_share: float  # of the measurements' effects
    seeds: dict[Any, int]  # each variable's parameters are drawn afresh from its seed

    def sample(self, n_rows: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        """Grades and counts are integers, as a file would give them."""
        rng = np.random.default_rng(seed)
        columns = {}  # all hold the rows for calibration first
        causes: dict[Any, np.ndarray] = {}
        for name in nx.topological_sort(self.dag):
            model = np.random.default_rng(self.seeds[name])
            uniforms = np.append(model.random(_CALIBRATION_ROWS), rng.random(n_rows))
            signal = np.zeros(len(uniforms))
            for parent in self.parents[name]:
                signal += signed_uniform(model, 0.3, 0.8, ()) * self._effect(parent, causes[parent], model)
            columns[name], cause = _DRAWS[self.kinds[name]](signal, uniforms, model)
            causes[name] = _standardised(cause)
        frame = pd.DataFrame({name: columns[name][_CALIBRATION_ROWS:] for name in self.states})
        for name, states in self.states.items():
            if self.kinds[name] == "yes or no":
                frame[name] = pd.Categorical.from_codes(frame[name], states)
        return frame

    def _effect(self, parent: Any, cause: np.ndarray, model: np.random.Generator) -> np.ndarray:
        is_curved = model.random() < self.curved_share
        is_u_shaped = model.random() < 0.5
        turn = model.uniform(-0.5, 0.5)
        if self.kinds[parent] != "measurement" or not is_curved:
            return cause
        return _standardised(np.square(cause.clip(-3, 3) - turn) if is_u_shaped else cause > turn)


def _standardised(values: np.ndarray) -> np.ndarray:
    calibration = values[:_CALIBRATION_ROWS]
    return (values - calibration.mean()) / calibration.std()


def _cut(latent: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.quantile(latent[:_CALIBRATION_ROWS], shares), latent)


# Each of these returns the column, and the form in which it acts on its children.
Drawn = tuple[np.ndarray, np.ndarray]


def _yes_or_no(signal: np.ndarray, uniforms: np.ndarray, model: np.random.Generator) -> Drawn:
    states = _cut(signal + special.ndtri(uniforms), model.uniform(0.2, 0.8, 1))
    return states, states


def _grade(signal: np.ndarray, uniforms: np.ndarray, model: np.random.Generator) -> Drawn:
    """Three to seven grades, by proportional odds."""
    shares = model.dirichlet(np.full(model.integers(3, 8), 4))
    noise = special.logit(uniforms) * math.sqrt(3) / math.pi
    grades = 1 + _cut(signal + noise, shares.cumsum()[:-1])
    return grades, grades


def _count(signal: np.ndarray, uniforms: np.ndarray, model: np.random.Generator) -> Drawn:
    """Negative binomial, with a mean that is exponential in the signal."""
    means = model.uniform(0.5, 4) * np.exp(0.7 * signal.clip(-4, 4))
    size = model.uniform(2, 8)
    counts = stats.nbinom.ppf(uniforms, size, size / (size + means)).astype(np.int64).clip(min=0)
    return counts, np.log1p(counts)


def _cost(signal: np.ndarray, uniforms: np.ndarray, model: np.random.Generator) -> Drawn:
    """0 in 40% to 90% of the rows, and else skewed."""
    latent = _standardised(signal + special.ndtri(uniforms))
    excess = latent - np.quantile(latent[:_CALIBRATION_ROWS], model.uniform(0.4, 0.9))
    costs = np.where(excess > 0, 100 * np.exp(1.5 * excess), 0)
    return costs, np.log1p(costs / 50)


def _measurement(signal: np.ndarray, uniforms: np.ndarray, model: np.random.Generator) -> Drawn:
    """A third are skewed, as laboratory values are."""
    latent = _standardised(signal + special.ndtri(uniforms))
    return np.exp(0.7 * latent) if model.random() < 1 / 3 else latent, latent


_DRAWS = {"yes or no": _yes_or_no, "grade": _grade, "count": _count, "cost": _cost, "measurement": _measurement}


class RandomSurvey(RandomNetworks):
    """Every effect is straight."""

    _CURVED_SHARE: ClassVar[float] = 0.0

    def _draw(self, rng: np.random.Generator) -> TrueNetwork:
        parents = self._graph(rng)[0]
        places = np.searchsorted(
            np.cumsum(list(_SHARES.values())), (rng.permutation(len(parents)) + 0.5) / len(parents)
        )
        kinds = {name: list(_SHARES)[place] for name, place in zip(parents, places, strict=True)}
        states = {name: ["no", "yes"] if kind == "yes or no" else None for name, kind in kinds.items()}
        seeds = {name: int(rng.integers(2**63)) for name in parents}
        return SurveyNetwork(states, parents, kinds, self._CURVED_SHARE, seeds)


class RandomCurvedSurvey(RandomSurvey):
    """Most effects of measurements are U-shaped, or have a threshold."""

    _CURVED_SHARE = 0.6
