"""Where a hidden cause lies among the columns: which of them may move it, and which it may move.

The rows cannot tell a column that moves a cause from one that measures it. So every column counts as its effect, unless
the user's knowledge puts that column before those that measure the cause.
"""

from collections.abc import Sequence

import numpy as np

from ..._table.column import Column
from ..._table.constraints import Constraints
from ..._table.likeness import Likeness
from ..._table.table import Table
from ..input import Input

_CLOSE_SHARE = 0.25  # of a cause's greatest squared correlation with a column
_MOST_STRAY_WEIGHT = 0.25  # of a cause's close columns, which may lie elsewhere in time than it does


def closeness(table: Table) -> np.ndarray:
    """Cause x variable, from the draws: the squared correlation of each column that is close to it, and else 0.

    A column counts only for its closest cause.
    """
    likeness = Likeness.of(table)
    squares = np.zeros((len(table.causes), len(table.names)))
    for own, cause in zip(squares, table.causes.tolist(), strict=True):
        correlations = likeness.terms[likeness.of_variable(cause)] @ likeness.terms.T / table.n_rows
        np.maximum.at(own, likeness.owners, np.square(correlations).max(axis=0, initial=0))
    squares[:, table.causes] = 0
    is_close = (squares == squares.max(axis=0)) & (squares >= _CLOSE_SHARE * squares.max(axis=1, keepdims=True))
    return squares * is_close


def with_causes(given: Input, causes: Sequence[Column], closeness: np.ndarray | None = None) -> Input:
    """With these as further variables. Until their `closeness` to the others is known, they have no place in time."""
    table, allowed = given.table, given.constraints.allowed  # [child, parent]
    weights = np.zeros((len(causes), len(table.names))) if closeness is None else closeness.copy()
    ends = [table.schema.variables[name] for name in given.precedence or ()]  # a treatment and its target
    weights[:, ends] = 0
    weights /= weights.sum(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    close = np.flatnonzero(weights.any(axis=0))
    weights = weights[:, close]

    # Each of these is cause x variable.
    is_barred = ~allowed[close] & (close[:, None] != np.arange(len(allowed)))
    may_move_its_columns = weights @ is_barred < _MOST_STRAY_WEIGHT
    comes_first = may_move_its_columns & (weights @ (allowed[close] & ~allowed[:, close].T) > 1 / 2)
    comes_first |= given.precedes_causes
    may_move_it = comes_first | may_move_its_columns & _may_lie_either_way(given)

    among_causes = (weights @ is_barred[:, close] @ weights.T <= 1 / 2) & ~np.eye(len(causes), dtype=bool)
    allowed = np.block([[allowed, ~comes_first.T], [may_move_it, among_causes]])
    return given.with_causes(causes, Constraints(allowed, given.constraints.required, is_free=False))


def _may_lie_either_way(given: Input) -> np.ndarray:
    """Variable: another cause; a column that an experiment set, which shows its place; or the treatment.

    An effect must not be adjusted for a cause that follows from the treatment, so that has to stay in doubt.
    """
    table = given.table
    treatments = (given.precedence or ())[:1]
    is_free = np.array([column.is_hidden or column.name in treatments for column in table.columns])
    return is_free if table.fixed is None else is_free | table.fixed.any(axis=1)
