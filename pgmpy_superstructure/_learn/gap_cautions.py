"""Where a table's gaps leave too few rows to show even a strong edge."""

import numpy as np

from .._core.messages import advice, listed
from .._core.notices import notify
from .._table.table import Table
from .observed_arcs import MUCH_BLANK

_FEWEST_KNOWN_CELLS = 30  # of a much blank column; with more, a strong arc among a few parents is seldom lost
_FEWEST_CELLS_WITH_ANY_GAP = 10  # with fewer, the surcharge for few rows can outweigh a strong arc
_FEWEST_SHARED_ROWS = 50  # of two columns that are mostly known in different rows
_MOST_COLUMNS_PAIRED = 500  # the emptiest, each with every other column; all pairs would be slow on wide tables


def warn_of_gaps(table: Table) -> None:
    """Call it once, with the user's whole table: a fold or a resample has other counts."""
    if table.blank is None:
        return
    is_known = ~table.gaps()  # variable x row
    n_known = is_known.sum(axis=1)
    has_gaps = n_known < table.n_rows
    is_much_blank = (table.n_rows - n_known) / table.n_rows >= MUCH_BLANK
    fewest_cells = np.where(is_much_blank, _FEWEST_KNOWN_CELLS, _FEWEST_CELLS_WITH_ANY_GAP)
    is_nearly_empty = has_gaps & (n_known < fewest_cells)

    if is_nearly_empty.any():
        names = table.names_of(np.flatnonzero(is_nearly_empty))
        remedy = advice("drop these columns", "leave these columns out with --ignore")
        notify(
            "few_known_rows",
            f"Columns {listed(names)} have fewer than {_FEWEST_KNOWN_CELLS} known cells. Even strong edges may be "
            f"missing there, or between their neighbours.",
            f"To check the rest of the graph, {remedy}.",
            columns=names,
        )

    pairs = _seldom_known_together(is_known, is_much_blank, np.flatnonzero(has_gaps & ~is_nearly_empty))
    if len(pairs):
        notify(
            "few_known_rows",
            f"The pairs of columns {listed(tuple(table.names_of(pair)) for pair in pairs)} are known together in fewer "
            f"than {_FEWEST_SHARED_ROWS} rows. Even a strong edge within such a pair may be missing.",
            columns=table.names_of(np.unique(pairs)),
        )


def _seldom_known_together(is_known: np.ndarray, is_much_blank: np.ndarray, variables: np.ndarray) -> np.ndarray:
    """Pair x 2: those of these variables that share few rows."""
    n_known = is_known.sum(axis=1)
    variables = variables[np.argsort(n_known[variables], kind="stable")]
    emptiest = variables[:_MOST_COLUMNS_PAIRED]
    indicators = is_known[variables].astype(np.float32)
    n_shared = indicators[: len(emptiest)] @ indicators.T

    are_mostly_apart = 2 * n_shared < np.minimum.outer(n_known[emptiest], n_known[variables])
    are_both_much_blank = np.outer(is_much_blank[emptiest], is_much_blank[variables])
    is_seldom = are_mostly_apart & (n_shared < _FEWEST_SHARED_ROWS)
    is_seldom |= are_both_much_blank & (n_shared < _FEWEST_KNOWN_CELLS)
    pairs = variables[np.argwhere(np.triu(is_seldom, k=1))]
    return np.sort(pairs, axis=1)
