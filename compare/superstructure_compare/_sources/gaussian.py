"""Linear Gaussian true networks."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

import networkx as nx
import numpy as np
import pandas as pd

from .networks import RandomNetworks, TrueNetwork


@dataclass(frozen=True, eq=False)
class GaussianNetwork(TrueNetwork):
    weights: dict[Any, np.ndarray]  # the intercept, then one for each parent
    variances: dict[Any, float]

    @classmethod
    def from_json(cls, content: bytes) -> "GaussianNetwork":
        cpds = json.loads(content)["cpds"]
        parents = {name: [its] if isinstance(its := cpd["parents"], str) else list(its) for name, cpd in cpds.items()}
        weights = {
            name: np.ravel([cpd["coefficients"][term] for term in ("(Intercept)", *parents[name])])
            for name, cpd in cpds.items()
        }
        return cls(dict.fromkeys(cpds), parents, weights, {name: cpd["variance"][0] for name, cpd in cpds.items()})

    def sample(self, n_rows: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        rng, columns = np.random.default_rng(seed), dict[Any, np.ndarray]()
        for name in nx.topological_sort(self.dag):
            intercept, *slopes = self.weights[name]
            columns[name] = rng.normal(intercept, self.variances[name] ** 0.5, n_rows)
            for parent, slope in zip(self.parents[name], slopes, strict=True):
                columns[name] += slope * columns[parent]
        return pd.DataFrame({name: columns[name] for name in self.states})


def signed_uniform(rng: np.random.Generator, low: float, high: float, shape: Any) -> np.ndarray:
    return rng.choice([-1, 1], shape) * rng.uniform(low, high, shape)


class RandomGaussian(RandomNetworks):
    """Weights of either sign from 0.25 to 1, and noise variances from 0.5 to 2, as in the FLOP paper."""

    _MOST_DEGREE: ClassVar[int] = 32

    def _draw(self, rng: np.random.Generator) -> TrueNetwork:
        parents = self._graph(rng)[0]
        weights = {name: np.append(0, signed_uniform(rng, 0.25, 1, len(its))) for name, its in parents.items()}
        return GaussianNetwork(
            dict.fromkeys(parents), parents, weights, {name: rng.uniform(0.5, 2) for name in parents}
        )
