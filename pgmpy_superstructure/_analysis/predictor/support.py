"""Which of a predictor's effects the rows bear out. A penalised fit gives some shape even to a column of noise."""

from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
from scipy import special

from ..._regression.bases import products
from ..._regression.dependence import dependence
from ..._regression.likelihood import effective_rows
from ..._table.associations import evenly_spaced
from ..effects.covariates import Covariate
from ..study import Study
from .training_rows import scored_rows

Support = Literal["none", "effect", "curve"]

_FALSE_ALARM = 0.01  # over all the predictor's columns, for each of a column's few tests
_MOST_GIVEN = 30  # of the other columns with the largest effects, which each test allows for


class EffectTests:
    """By least squares, on the target's numbers, states or log-rank scores."""

    def __init__(self, study: Study, target: Hashable, largest_first: Sequence[Hashable], n_columns: int) -> None:
        table = study.given.table
        y = table.schema.variables[target]
        rows = evenly_spaced(scored_rows(table, y))
        self._schema = table.schema
        self._columns = {
            name: Covariate.of(table.columns[table.schema.variables[name]], study.raw[name]).at(rows).with_usual_value()
            for name in largest_first
        }
        if follow_up := table.columns[y].follow_up:
            self._signal = Covariate(target, follow_up.log_rank_scores(table.values[y][rows])).straight()
        else:
            self._signal = Covariate.of(table.columns[y], study.raw[target]).at(rows).with_usual_value().straight()
        weights = table.row_weights[rows]
        self._roots = np.sqrt(weights / weights.mean())[:, None]
        self._target = table.columns[y]
        self._least = special.chdtri(1, _FALSE_ALARM / n_columns) * len(rows) / effective_rows(weights)

    def support(self, names: Sequence[Hashable]) -> Support:
        """Of one column's effect, or of the interaction of two."""
        own = [self._columns[name].straight() for name in names]
        others = [column.straight() for name, column in self._columns.items() if name not in names][:_MOST_GIVEN]
        if len(names) == 2:
            return "effect" if self._is_clear(products(*own), [*own, *others], names) else "none"
        if any(self._is_clear(curve, [*own, *others], names) for curve in self._curves(names[0])):
            return "curve"
        # Related columns share an effect, and then neither need be clear beside the other.
        return "effect" if any(self._is_clear(own[0], given, names) for given in (others, [])) else "none"

    def _curves(self, name: Hashable) -> list[np.ndarray]:
        """The simplest, and the freest."""
        curves = self._columns[name].curves()
        return [curves[0], curves[-1]] if curves else []

    def _is_clear(self, terms: np.ndarray, given: list[np.ndarray], names: Sequence[Hashable]) -> bool:
        known = np.hstack([np.ones((len(terms), 1)), *given])
        correlation = max(self._schema[self._schema.variables[name]].clustering.correlation for name in names)
        evidence = dependence(self._signal * self._roots, terms * self._roots, known * self._roots)
        return evidence > self._least * self._target.clustering.design_effect(correlation)
