"""Where pgmpy's conditional Gaussian scores go wrong: a continuous column with no variance left."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ..._core.messages import listed
from ..._data.table import Table
from ..gaussian.correlations import Correlations

_FIRST_ROWS = 100  # they clear nearly every column


def refuse_exact_fits(table: Table) -> None:
    """A conditional Gaussian score grows without limit where a continuous column has no variance left."""
    continuous = np.flatnonzero(Correlations(table).varies)  # refuses collinear columns
    starts = np.array([table.columns[v][:_FIRST_ROWS] for v in continuous])
    for name, column, states in zip(table.names, table.columns, table.states, strict=True):
        if states is not None and len(states) <= table.n_rows / 2 and len(continuous):
            suspects = continuous[(starts == starts[:, _some_row_alike(column[:_FIRST_ROWS])]).all(axis=1)]
            if fixed := [v for v in suspects if (table.columns[v] == table.columns[v][_some_row_alike(column)]).all()]:
                raise ValueError(
                    f"Continuous columns {listed(table.names_of(fixed))} are fixed by the state of {name!r}, "
                    "which makes a Gaussian score infinite. Drop one or the other."
                )


def _some_row_alike(codes: np.ndarray) -> np.ndarray:
    _, rows, states = np.unique(codes, return_index=True, return_inverse=True)
    return rows[states]


def exactly_fitted(table: Table, parents: list[list[int]]) -> Iterator[Hashable]:
    """The children whose family has a group of rows with a singular covariance, which such a score rewards."""
    for child, its_parents in enumerate(parents):
        measures = [
            table.columns[v] for v in (child, *its_parents) if table.states[v] is None and not table.constant[v]
        ]
        groups = [table.columns[v] for v in (child, *its_parents) if table.states[v] is not None]
        if measures and groups:
            frame = pd.DataFrame(np.column_stack(measures))
            # pgmpy gives a group with fewer rows than columns a unit covariance, which rewards nothing.
            large = (rows for _, rows in (frame / frame.std()).groupby(groups) if len(rows) >= max(2, len(measures)))
            if any(np.linalg.matrix_rank(rows - rows.mean(), tol=1e-8) < len(measures) for rows in large):
                yield table.names[child]
