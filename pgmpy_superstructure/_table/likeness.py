"""A table's *likeness*: each column as standardised terms, which a linear Gaussian model can take."""

from typing import NamedTuple

import numpy as np

from .._core.constants import NONE
from .._regression.bases import STRAIGHT, commonest_first
from .._regression.standardising import standardise
from .table import Table

_MOST_INDICATORS = 4  # of a category; its rarer states share the constant term


class Likeness(NamedTuple):
    """Only the columns that vary have terms. A category has indicators, and any other column one term."""

    terms: np.ndarray  # term x row, with 0 in a gap
    owners: np.ndarray  # term: its variable
    states: np.ndarray  # term: the state that it indicates, if its variable is a category
    means: np.ndarray  # term: what standardising took off
    deviations: np.ndarray  # term: what it then divided by

    @classmethod
    def of(cls, table: Table) -> "Likeness":
        """The table must have its bases."""
        pairs = []
        for v in np.flatnonzero(~table.constant).tolist():
            is_category = table.columns[v].is_category
            states = commonest_first(table.observed(v))[:-1][:_MOST_INDICATORS] if is_category else [NONE]
            pairs += [(v, state) for state in states]
        owners, indicated = np.array(pairs, np.intp).reshape(-1, 2).T
        is_known = ~table.gaps()[owners]
        values, means, deviations = standardise(_raw_terms(table, owners, indicated), is_known * table.row_weights)
        varies = deviations > 0
        return cls(*(own[varies] for own in (values * is_known, owners, indicated, means, deviations)))

    def at_rows_of(self, table: Table) -> "Likeness":
        """The same terms, in a table of the same columns that has no gaps."""
        centred = _raw_terms(table, self.owners, self.states) - self.means[:, None]
        return self._replace(terms=centred / self.deviations[:, None])

    def of_variable(self, variable: int) -> np.ndarray:
        """The places of its terms."""
        return np.flatnonzero(self.owners == variable)


def _raw_terms(table: Table, owners: np.ndarray, states: np.ndarray) -> np.ndarray:
    terms = np.empty((len(owners), table.n_rows))
    for term, v, state in zip(terms, owners, states, strict=True):
        term[:] = table.columns[v].terms(table.values[v], STRAIGHT)[0] if state == NONE else table.values[v] == state
    return terms
