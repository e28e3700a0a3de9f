"""Which columns "auto" reads as ordered: grades and counts, which keep their states, and amounts with heavy ties."""

import math
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._regression.bases import WIDTHS, trend_of, trend_terms
from ..associations import Associations, evenly_spaced, is_small_enough, squared_correlations
from ..bins import FEWEST_TIED_ROWS, LEAST_TIED_SHARE, MOST_SINGLE_VALUES, limits_between_bins
from ..column import Column
from ..kinds import FEWEST_ROWS_A_GRADE, with_plain_numbers
from ..scales import Scale
from ..table import Table
from .declared import MOST_ORDERED_STATES

_LEAST_INNER_TIED_SHARE = 0.2  # of a value that is neither least nor greatest; mere rounding seldom ties more rows
# Of what the best scoring of its states shows. A real grade's trend has 0.7 or more; that of k codes, 1/(k - 1).
_LEAST_TREND_SHARE = 0.5
_LEAST_EVIDENCE = 20  # the chi-squared, beyond chance, that a trend must miss before the data speak against it

_MOST_PARTNERS = 3  # that are tried, the most closely correlated first
_FEWEST_SHARED_ROWS = 30
_LEAST_GAIN = 10  # in log-likelihood; with less, the bins lose too little to earn a false edge
_TAIL_FREEDOM = 4  # of the t distribution of residuals, under which no single row can decide


def guessed_order(table: Table, data: pd.DataFrame, settled: Collection[Hashable]) -> dict[int, Column]:
    """The columns whose reading changes. `data` is what the table was encoded from. `settled` ones were declared."""
    if not is_small_enough(table):
        return {}
    changes = {}
    grades = []
    for v, column in enumerate(table.schema.columns):
        if table.constant[v] or column.name in settled:
            continue
        if column.is_measurement:
            values = evenly_spaced(table.observed(v))
            changes[v] = replace(column, is_amount=_has_heavy_ties(values), is_whole=not (table.observed(v) % 1).any())
        elif _may_be_ordered(column, data[column.name]):
            grades.append(v)
    changes |= _exact_amounts(table, changes)
    if grades:
        changes |= {v: replace(table.schema[v], kind="ordered") for v in _not_contradicted(table, grades)}
    return changes


def _exact_amounts(table: Table, read: dict[int, Column]) -> dict[int, Column]:
    """The amounts among the columns that were `read` that must be measurements after all, as such."""
    amounts = [v for v, column in read.items() if column.is_amount]
    others = [v for v in table.measurements.tolist() if not read.get(v, table.columns[v]).is_amount]
    exact = followed_exactly(table, amounts, others)
    return {v: replace(read[v], is_amount=False) for v in exact}


def _has_heavy_ties(values: np.ndarray) -> bool:
    """Which no normal distribution could give: few values in all, a floor or a ceiling, or one dominant value."""
    counts = np.unique(values, return_counts=True)[1]
    if len(counts) <= min(MOST_SINGLE_VALUES, len(values) / FEWEST_ROWS_A_GRADE):
        return True
    has_tied_end = max(counts[0], counts[-1]) >= max(FEWEST_TIED_ROWS, LEAST_TIED_SHARE * len(values))
    return bool(has_tied_end or counts.max() >= max(FEWEST_TIED_ROWS, _LEAST_INNER_TIED_SHARE * len(values)))


def _may_be_ordered(column: Column, cells: pd.Series) -> bool:
    """Two states are in order either way round, and need no trend."""
    is_ranked = bool(column.levels) or with_plain_numbers(cells).dtype.kind in "iuf"
    return is_ranked and 2 < column.n_states <= MOST_ORDERED_STATES and not column.has_blank_state


def _not_contradicted(table: Table, grades: list[int]) -> list[int]:
    """Those whose relations to other columns mostly follow their order, or are too weak to tell."""
    associations = Associations(table)
    kept = []
    for v in grades:
        in_trend, at_best = associations.evidence_for(v)
        if in_trend >= _LEAST_TREND_SHARE * at_best or at_best - in_trend < _LEAST_EVIDENCE:
            kept.append(v)
    return kept


def followed_exactly(table: Table, amounts: list[int], measurements: list[int]) -> list[int]:
    """The amounts in whose own unit a line fits one of the measurements clearly better than their bins can.

    An amount acts on its children by its bin alone. That would blur a precise straight relation, such as that of a
    blood level with a dose that is often 0, and leave false edges among the children to make up for it.
    """
    if not (amounts and measurements):
        return []
    rows = evenly_spaced(np.arange(table.n_rows))
    partners = table.standardised_with_gaps(np.array(measurements))[:, rows]
    all_values = table.standardised_with_gaps(np.array(amounts))[:, rows]
    return [v for v, values in zip(amounts, all_values, strict=True) if _has_follower(values, partners)]


def _has_follower(values: np.ndarray, partners: np.ndarray) -> bool:
    """`partners` is measurement x row. Both have NaN in their gaps."""
    closeness = squared_correlations(values[None], partners)[0][0]
    for place in np.argsort(-closeness)[:_MOST_PARTNERS]:
        shared = ~np.isnan(values + partners[place])
        is_testable = shared.sum() >= _FEWEST_SHARED_ROWS and closeness[place] > 0
        if is_testable and _line_beats_bins(values[shared], partners[place, shared]):
            return True
    return False


def _line_beats_bins(values: np.ndarray, outcomes: np.ndarray) -> bool:
    """In any shape, with the outcomes as they are or as normal scores."""
    to_beat = _log_likelihood(_residuals(values[:, None], outcomes)) - _LEAST_GAIN
    if _log_likelihood(outcomes - outcomes.mean()) >= to_beat:
        return False
    bins = np.searchsorted(limits_between_bins(values), values)
    terms = trend_terms(trend_of(np.bincount(bins)))[bins]  # row x term
    penalty = math.log(len(values)) / 2

    def bins_reach(goal: float, scaled: np.ndarray) -> bool:
        fits = (_log_likelihood(_residuals(terms[:, :width], scaled)) - penalty * (width - 1) for width in WIDTHS)
        return any(fit >= goal for fit in fits)

    if bins_reach(to_beat, outcomes):
        return False
    scale = Scale.of(outcomes)
    return len(scale.raw) < 2 or not bins_reach(to_beat - scale.log_slope(outcomes).sum(), scale.forward(outcomes))


def _residuals(terms: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(terms)), terms])
    return outcomes - design @ np.linalg.lstsq(design, outcomes)[0]


def _log_likelihood(residuals: np.ndarray) -> float:
    """Under the t distribution, up to a constant."""
    scale = max(np.abs(residuals).mean(), np.finfo(float).eps)
    misfit = np.log1p(np.square(residuals / scale) / _TAIL_FREEDOM).sum()
    return -len(residuals) * math.log(scale) - (_TAIL_FREEDOM + 1) / 2 * misfit


def without_order(table: Table, variables: Iterable[int]) -> Table:
    """With the ordered ones among these variables as categories."""
    ordered = [v for v in variables if table.schema[v].is_ordered]
    return table.with_columns({v: replace(table.schema[v], kind="category") for v in ordered})
