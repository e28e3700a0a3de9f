"""A sparse vector autoregression of a table's terms, which says how far back their links reach."""

import math

import numpy as np

from ..._regression.standardising import standardise
from ..._regression.stepwise import stepwise
from .grid import Grid

_MOST_LAG = 14  # that the rows may choose: two weeks of days, or a year of months
_STEPS_A_LAG = 10  # of all series together
_MOST_CANDIDATES = 2_000  # terms times lags
# A series *wanders* if it returns to its mean fewer times than this, roughly. Chance then gains up to so much more.
_RETURNS = 20
_EXCESS_OF_WANDERING = 0.7


def inflation_of_chance(values: np.ndarray, is_discrete: np.ndarray, grid: Grid) -> float:
    """How much more the links between these terms gain by chance than those of independent rows would.

    `values` is row x term, with no gaps, and `is_discrete` is by term.
    """
    rows = grid.rows_with_past(1)
    present, last = (standardise(values[own].T).values.T for own in (rows, grid.nearest_earlier(1)[rows]))
    correlations = (present * last).mean(axis=0)
    news = standardise((present - correlations * last).T).values.T
    # The slopes of a random walk are not normal (Dickey and Fuller 1979).
    of_wandering = 1 + _EXCESS_OF_WANDERING * np.exp(-len(rows) * (1 - correlations) / _RETURNS).mean()
    return float(of_wandering * _of_shared_spread(news) * _of_bursts(news * is_discrete, present))


def _of_shared_spread(news: np.ndarray) -> float:
    """Where all series are restless at the same times, as when they grow, their products vary more (White 1980)."""
    is_pair = ~np.eye(news.shape[1], dtype=bool)
    if not is_pair.any():
        return 1.0
    squares = np.square(news)
    if_steady = 1 + 2 * np.square(news.T @ news / len(news))
    return max(1.0, np.median((squares.T @ squares / len(news) / if_steady)[is_pair]))


def _of_bursts(news: np.ndarray, present: np.ndarray) -> float:
    """A state that changes in bursts seems to do so more often under some state of any slow series."""
    sizes = standardise(np.square(news).T).values.T
    lags = range(1, min(_MOST_LAG, len(news) // _STEPS_A_LAG) + 1)
    products = [np.mean(sizes[lag:] * sizes[:-lag]) * np.mean(present[lag:] * present[:-lag]) for lag in lags]
    return max(1.0, 1 + sum(products))


def longest_lag(grid: Grid, n_terms: int) -> int:
    """That is worth a look. Half of a series' rows must be left with a whole past."""
    limits = (_MOST_LAG, (grid.usual_length - 1) // 2, len(grid) // _STEPS_A_LAG, _MOST_CANDIDATES // n_terms)
    return max(1, int(min(limits)))


def chosen_lag(values: np.ndarray, is_discrete: np.ndarray, grid: Grid) -> int:
    """The longest lag that some term clearly needs, and at least 1. `values` is row x term, with no gaps.

    One false link among all that are tried would lengthen every row's past, so each pays for that choice. A term's
    own past is likelier to matter, and pays less.
    """
    n_terms = values.shape[1]
    longest = longest_lag(grid, n_terms)
    if longest == 1:
        return 1
    rows = grid.rows_with_past(longest)
    windows = np.hstack([values[grid.nearest_earlier(lag)[rows]] for lag in range(longest + 1)])
    least_gain = math.log(len(rows)) / 2 + math.log(n_terms * n_terms * longest)
    parents = sparse_parents(windows, n_terms, inflation_of_chance(values, is_discrete, grid) * least_gain)
    lags = [parent // n_terms for own in parents for parent in own]
    for term, own in enumerate(parents):
        members = sorted({*own, *range(term, windows.shape[1], n_terms)})
        given = [members.index(parent) for parent in own]
        candidates = np.flatnonzero(np.isin(members, range(term + n_terms, windows.shape[1], n_terms)))
        least_own_gain = math.log(len(rows)) / 2 + math.log(n_terms * longest) / 2
        products = np.cov(windows[:, members].T)
        chosen = stepwise(products, members.index(term), candidates, least_own_gain, n_rows=len(rows), given=given)
        lags += [members[at] // n_terms for at in chosen]
    return max(lags, default=1)


def sparse_parents(windows: np.ndarray, n_terms: int, least_gain: float) -> list[list[int]]:
    """For each present term, the places of its earlier parents. Each adds so much to the log-likelihood.

    `windows` has a row for each step: the present terms, then those at lag 1, and so on.
    """
    means = windows.mean(axis=0)
    products = windows.T @ windows - len(windows) * np.outer(means, means)
    earlier = np.arange(n_terms, len(products))
    return [stepwise(products, term, earlier, least_gain, n_rows=len(windows)) for term in range(n_terms)]
