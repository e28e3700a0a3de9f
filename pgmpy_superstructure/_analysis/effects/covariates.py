"""The columns as a regression reads them. They keep their own scales, and are never binned."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..._regression.bases import WIDTHS, commonest_first, indicators, spline_terms
from ..._regression.standardising import Standardiser
from ..._table.basis import knots_of
from ..._table.column import Column
from ..._table.kinds import MANY_STATES
from ..predictor.features import is_numeric


class Covariate(NamedTuple):
    name: Hashable
    values: np.ndarray  # row: a number, or the code of a label. NaN in a gap
    labels: tuple = ()  # of a column that does not hold numbers, by code
    has_order: bool = True

    @classmethod
    def of(cls, column: Column, cells: pd.Series, are_amounts: bool = False) -> "Covariate":
        """Numbers whose order the table denies are codes, unless they `are_amounts`."""
        are_codes = column.is_category and not column.is_binned and not are_amounts
        if is_numeric(column, cells) and not are_codes:
            return cls(column.name, column.numbers(cells))
        codes, known, _ = column.encode(cells)
        return cls(column.name, np.where(known, codes, np.nan), column.states, column.has_direction)

    @property
    def known(self) -> np.ndarray:
        return self.values[~np.isnan(self.values)]

    @property
    def may_curve(self) -> bool:
        """It has an order, and a value between its least and its greatest."""
        known = self.known
        return self.has_order and len(known) > 0 and bool(((known > known.min()) & (known < known.max())).any())

    def at(self, rows: np.ndarray) -> "Covariate":
        return self._replace(values=self.values[rows])

    def with_usual_value(self) -> "Covariate":
        """In each gap: the median, or the commonest label."""
        values, counts = np.unique(self.known, return_counts=True)
        if not len(values):
            return self._replace(values=np.zeros(len(self.values)))
        usual = np.quantile(self.known, 0.5, method="nearest") if self.has_order else values[counts.argmax()]
        return self._replace(values=np.nan_to_num(self.values, nan=usual))

    def straight(self, values: np.ndarray | None = None) -> np.ndarray:
        """Row x term, of its own values or of others: the standardised number, or centred indicators."""
        values = self.values if values is None else values
        if not self.has_order:
            return self.indicators(values)
        scale = Standardiser.of(self.known)
        return scale.applied_to(values)[:, None] if scale.deviation else np.empty((len(values), 0))

    def indicators(self, values: np.ndarray) -> np.ndarray:
        """Row x state, for all but the commonest."""
        states = commonest_first(self.known)[1:]
        return indicators(values, states) - indicators(self.known, states).mean(axis=0)

    def curves(self, values: np.ndarray | None = None) -> list[np.ndarray]:
        """Blocks of row x term, each of which may bend the straight term: in one way, or freely."""
        values = self.values if values is None else values
        if not self.may_curve:
            return []
        known = self.known
        distinct, counts = np.unique(known, return_counts=True)
        shares_below = (counts.cumsum() - counts / 2) / len(known)  # of each distinct value, with half of its ties
        scores = special.ndtri(np.interp(values, distinct, shares_below))
        scale = Standardiser.of(known)
        straight = scale.applied_to(values)
        blocks = [np.square(straight)[:, None], scores[:, None], np.column_stack([scores, np.square(scores)])]
        if len(distinct) <= MANY_STATES:
            return [*blocks, self.indicators(values)]
        knots = knots_of(scale.applied_to(known))
        if knots:
            blocks.append(np.column_stack(spline_terms(straight, knots, WIDTHS[-1])[1:]))
        return blocks
