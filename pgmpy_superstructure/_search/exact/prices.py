"""An upper bound from pricing edges: the Lagrangian relaxation of "two variables are not each other's parent".

A set's *net score* is its score less the price of the edge to each parent. Each variable takes the set with the best
net score, and every price is paid back once. No DAG uses an edge twice, so for any prices that are not negative the
total is at least the DAG's score. Lower totals are tighter.
"""

from typing import NamedTuple

import numpy as np

from ..._core.jit import inner_kernel, kernel
from ..candidates.best_parents import BestParents, uses_link
from ..candidates.parent_sets import ParentSets

_MOST_SWEEPS = 100  # over all edges; more would hardly lower the bound
_MOST_WORDS_SWEPT = 1_000_000  # a large problem gets fewer sweeps and a looser bound, to keep the call short


class Prices(NamedTuple):
    """Prices that give a low bound."""

    of_link: np.ndarray  # (n_links,); the two links of an edge have the same price
    net: BestParents  # the lookup by net scores, with the same links

    @classmethod
    def of(cls, sets: ParentSets, lookup: BestParents) -> "Prices":
        prices, net_scores = _prices_and_net_scores(lookup)
        net_sets = ParentSets.joined([ParentSets(sets.children, sets.parents, net_scores)])
        return cls(prices, BestParents.of(net_sets))

    @staticmethod
    def shortfalls(sets: ParentSets, lookup: BestParents) -> np.ndarray:
        """Return, for each set, how far below the bound a graph must fall to use it."""
        _, net_scores = _prices_and_net_scores(lookup)
        best_of_child = np.maximum.reduceat(net_scores, lookup.first_set[:-1])
        return best_of_child[sets.children] - net_scores

    def bound(self) -> float:
        """Return a score that no DAG exceeds."""
        best_net_scores = self.net.scores[self.net.first_set[:-1]]
        return float(best_net_scores.sum() + self.of_link.sum() / 2)


def _prices_and_net_scores(lookup: BestParents) -> tuple[np.ndarray, np.ndarray]:
    prices = np.zeros(len(lookup.neighbour))  # (n_links,)
    net_scores = lookup.scores[:-1].copy()  # (n_sets,)
    n_sweeps = min(_MOST_SWEEPS, _MOST_WORDS_SWEPT // (1 + len(lookup.bitsets)))
    _lower_the_bound(lookup, prices, net_scores, n_sweeps)
    return prices, net_scores


@inner_kernel
def _worth(lookup: BestParents, net_scores: np.ndarray, variable: int, link: int) -> float:
    """Return how much better the variable's net score is with this neighbour as a parent than without."""
    best_with = -np.inf
    best_without = -np.inf
    for row in range(lookup.first_set[variable], lookup.first_set[variable + 1]):
        if uses_link(lookup, variable, row, link):
            best_with = max(best_with, net_scores[row])
        else:
            best_without = max(best_without, net_scores[row])
    return best_with - best_without


@kernel
def _lower_the_bound(lookup: BestParents, prices: np.ndarray, net_scores: np.ndarray, n_sweeps: int) -> None:
    """Improve the prices and net scores in place, by coordinate descent.

    An end's *bid* is the most that it would pay for the other as a parent. Any price between the two bids is best, and
    the middle leaves most room for the other edges.
    """
    for _ in range(n_sweeps):
        for link in range(len(prices)):
            back = lookup.reverse_link[link]
            if back < link:  # each edge once
                continue
            one = lookup.neighbour[back]
            other = lookup.neighbour[link]
            old_price = prices[link]
            one_bid = max(0.0, _worth(lookup, net_scores, one, link) + old_price)
            other_bid = max(0.0, _worth(lookup, net_scores, other, back) + old_price)
            are_finite = one_bid + other_bid < np.inf  # the bid for a required parent is not
            price = (one_bid + other_bid) / 2 if are_finite else min(one_bid, other_bid)
            for variable, own_link in ((one, link), (other, back)):
                for row in range(lookup.first_set[variable], lookup.first_set[variable + 1]):
                    if uses_link(lookup, variable, row, own_link):
                        net_scores[row] -= price - old_price
            prices[link] = price
            prices[back] = price
