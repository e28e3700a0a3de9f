"""An upper bound from pricing edges: the Lagrangian relaxation of "two variables are not each other's parent".

Each variable takes its best set after paying the price of each parent, and every price is paid back once.
No DAG uses an edge twice, so the total bounds its score for any prices from 0; lower totals are tighter.
"""

from typing import NamedTuple

import numpy as np

from ..._candidates.best_parents import BestParents, holds
from ..._candidates.parent_sets import ParentSets
from ..._core.jit import inner_kernel, kernel


class Prices(NamedTuple):
    of_link: np.ndarray
    net: BestParents  # F over the scores after paying, with the same links

    @classmethod
    def of(cls, sets: ParentSets, f: BestParents) -> "Prices":
        prices, net = _priced(f)
        return cls(prices, BestParents.of(ParentSets.joined([ParentSets(sets.children, sets.parents, net)])))

    @staticmethod
    def shortfalls(sets: ParentSets, f: BestParents) -> np.ndarray:
        """For each set, how far below the bound a graph must fall to use it."""
        net = _priced(f)[1]
        return np.maximum.reduceat(net, f.first_set[:-1])[sets.children] - net

    def bound(self) -> float:
        return float(self.net.scores[self.net.first_set[:-1]].sum() + self.of_link.sum() / 2)


def _priced(f: BestParents) -> tuple[np.ndarray, np.ndarray]:
    prices, net = np.zeros(len(f.neighbour)), f.scores[:-1].copy()
    _lower_the_bound(f, prices, net, min(100, 1_000_000 // (1 + len(f.holders))))
    return prices, net


@inner_kernel
def _worth(f: BestParents, net: np.ndarray, variable: int, link: int) -> float:
    """How much better the variable does with this neighbour as a parent than without."""
    with_it = without = -np.inf
    for row in range(f.first_set[variable], f.first_set[variable + 1]):
        if holds(f, variable, row, link):
            with_it = max(with_it, net[row])
        else:
            without = max(without, net[row])
    return with_it - without


@kernel
def _lower_the_bound(f: BestParents, prices: np.ndarray, net: np.ndarray, sweeps: int) -> None:
    """Coordinate descent: any price between what the two ends would pay is best, and the middle leaves most room."""
    for _ in range(sweeps):
        for link in range(len(prices)):
            twin = f.twin[link]
            if link < twin:
                ends = ((f.neighbour[twin], link), (f.neighbour[link], twin))
                first = max(0.0, _worth(f, net, ends[0][0], link) + prices[link])
                second = max(0.0, _worth(f, net, ends[1][0], twin) + prices[link])
                price = (first + second) / 2 if first + second < np.inf else min(first, second)
                for variable, own in ends:
                    for row in range(f.first_set[variable], f.first_set[variable + 1]):
                        if holds(f, variable, row, own):
                            net[row] -= price - prices[link]
                prices[link] = prices[twin] = price
