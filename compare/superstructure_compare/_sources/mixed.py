"""Random true networks of which half the variables are categories, with two or three states."""

import math
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from .gaussian import signed_uniform
from .networks import RandomNetworks, TrueNetwork


@dataclass(frozen=True, eq=False)
class MixedNetwork(TrueNetwork):
    is_logistic: bool
    seeds: dict[Any, int]  # each variable's parameters are drawn afresh from its seed
    additive_share: float = 0.5  # of the measurements, unless all is logistic. The others differ from group to group

    def sample(self, n_rows: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        rng, columns = np.random.default_rng(seed), dict[Any, np.ndarray]()
        for name in nx.topological_sort(self.dag):
            draw = self._measurement if self.states[name] is None else self._category
            columns[name] = draw(name, columns, n_rows, np.random.default_rng(self.seeds[name]), rng)
        return pd.DataFrame(
            {
                name: pd.Categorical.from_codes(columns[name], its) if its else columns[name]
                for name, its in self.states.items()
            }
        )

    def _groups(self, name: Any, columns: dict[Any, np.ndarray], n_rows: int) -> tuple[np.ndarray, int]:
        group, sizes = np.zeros(n_rows, int), {it: len(self.states[it]) for it in self.parents[name] if self.states[it]}
        for parent, size in sizes.items():
            group = group * size + columns[parent]
        return group, math.prod(sizes.values())

    def _effects(
        self, name: Any, columns: dict[Any, np.ndarray], shape: tuple[int, int], model: np.random.Generator
    ) -> np.ndarray:
        """Row x outcome: the sum of each parent's own effect."""
        total = np.zeros(shape)
        for parent in self.parents[name]:
            if states := self.states[parent]:
                levels = [model.permutation(np.linspace(-1, 1, len(states))) for _ in range(shape[1])]
                total += np.transpose(levels)[columns[parent]] * model.uniform(0.5, 1, shape[1])
            else:
                total += np.outer(columns[parent], signed_uniform(model, 0.5, 1, shape[1]))
        return total

    def _category(
        self,
        name: Any,
        columns: dict[Any, np.ndarray],
        n_rows: int,
        model: np.random.Generator,
        rng: np.random.Generator,
    ) -> np.ndarray:
        n_states = len(self.states[name])
        if self.is_logistic:
            logits = np.pad(1.5 * self._effects(name, columns, (n_rows, n_states - 1), model), ((0, 0), (1, 0)))
        else:
            group, n_groups = self._groups(name, columns, n_rows)
            logits = np.log(model.dirichlet(np.ones(n_states), n_groups))[group]
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)

    def _measurement(
        self,
        name: Any,
        columns: dict[Any, np.ndarray],
        n_rows: int,
        model: np.random.Generator,
        rng: np.random.Generator,
    ) -> np.ndarray:
        if self.is_logistic or model.random() < self.additive_share:
            values = self._effects(name, columns, (n_rows, 1), model)[:, 0] + rng.normal(size=n_rows)
        else:  # a regression of its own for each group
            group, n_groups = self._groups(name, columns, n_rows)
            values = rng.normal(model.normal(size=n_groups)[group], model.uniform(0.5, 2, n_groups)[group] ** 0.5)
            for parent in (parent for parent in self.parents[name] if not self.states[parent]):
                values += signed_uniform(model, 0.25, 1, n_groups)[group] * columns[parent]
        return values / math.sqrt(1 + 0.5 * len(self.parents[name]))  # keeps variances near 1


class RandomConditionalGaussian(RandomNetworks):
    """No measurement is the parent of a category, as bnlearn assumes."""

    _IS_LOGISTIC = False
    _ADDITIVE_SHARE = 0.5

    def _draw(self, rng: np.random.Generator) -> TrueNetwork:
        parents, order = self._graph(rng)
        categories = (rng.permutation(order).tolist() if self._IS_LOGISTIC else order)[: self.nodes // 2]
        states = dict.fromkeys(parents) | {name: list("abc"[: rng.integers(2, 4)]) for name in categories}
        seeds = {name: int(rng.integers(2**63)) for name in parents}
        return MixedNetwork(states, parents, self._IS_LOGISTIC, seeds, self._ADDITIVE_SHARE)


class RandomGroups(RandomConditionalGaussian):
    """Every measurement has its own slopes and spread in each group."""

    _ADDITIVE_SHARE = 0.0


class RandomLogistic(RandomConditionalGaussian):
    """Any variable may be a parent, and effects add up."""

    _IS_LOGISTIC = True
