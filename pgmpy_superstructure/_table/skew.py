"""Which measurements are replaced by their normal scores. On skewed ones, straight lines leave room for false arcs."""

from collections.abc import Mapping

import numpy as np

from .associations import squared_correlations
from .scales import Scale
from .table import Table

_LEAST_SKEWNESS = 0.75  # with less, a straight line fits well enough
_STANDARD_ERRORS = 3  # by which a sample must exceed that, so that few rows do not make a column skewed by chance
_MOST_PARTNERS = 200  # that a skewed column is correlated with; all pairs of thousands would take minutes
_LEAST_PARTNER_Z = 4  # of a correlation; a weaker one may be chance, and has no say


def closer_as_scores(table: Table, scales: Mapping[int, Scale]) -> frozenset[int]:
    """The skewed variables but for those that are more closely correlated with the others as they are."""
    skewed = np.array(list(scales))
    gains = gain_in_relation(table, rescaled(table, scales), skewed, table.measurements[-_MOST_PARTNERS:])
    return frozenset(skewed[gains >= 0].tolist())


def rescaled(table: Table, scales: Mapping[int, Scale]) -> Table:
    """With these variables as normal scores."""
    table = table.with_bases({v: table.columns[v].basis._replace(scale=scale) for v, scale in scales.items()})
    return table.with_values({v: scale.forward(table.values[v]) for v, scale in scales.items()})


def skewed_scales(table: Table, is_considered: np.ndarray) -> dict[int, Scale]:
    """For the measurements whose known cells are clearly skewed."""
    scales = {}
    for variables, block in table.measurement_blocks():
        standard_values = block.values
        n_known = np.full(len(variables), table.n_rows)
        if table.blank is not None:
            standard_values = np.nan_to_num(table.standardised_with_gaps(variables))
            n_known -= table.blank[variables].sum(axis=1)
        for v in variables[is_skewed(standard_values, n_known) & is_considered[variables]].tolist():
            scales[v] = Scale.of(table.observed(v))
    return {v: scale for v, scale in scales.items() if len(scale.raw) > 1}


def is_skewed(standard_values: np.ndarray, n_known: np.ndarray) -> np.ndarray:
    """For each variable of variable x row, which has 0 in its gaps."""
    skewness = (standard_values * standard_values * standard_values).sum(axis=1) / n_known
    standard_error = np.sqrt(6 / n_known)
    return np.abs(skewness) > _LEAST_SKEWNESS + _STANDARD_ERRORS * standard_error


def gain_in_relation(table: Table, changed: Table, variables: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """For each of these variables: what the change adds to its squared correlations with its related partners."""

    def with_partners(source: Table) -> tuple[np.ndarray, np.ndarray]:
        return squared_correlations(source.standardised_with_gaps(variables), source.standardised_with_gaps(partners))

    before, n_shared = with_partners(table)  # variable x partner
    after = with_partners(changed)[0]
    is_related = (after * n_shared > _LEAST_PARTNER_Z**2) & (variables[:, None] != partners)
    return ((after - before) * is_related).sum(axis=1)
