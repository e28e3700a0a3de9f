"""From the adjustment sets of many graphs to one effect, with what a reader needs in order to judge it."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .adjustment import Omissions
from .checks import Overlap, e_value, ratio_from_difference, worst_overlap
from .outcomes import Mean
from .pooling import Interval, pooled
from .rows import Rows
from .standardisation import Estimates, relevance

UNRELATED = "shows no clear relation to the treatment or the target, and the rows cannot bear so many columns"
CROWDED_OUT = "is less related to the treatment and the target than others, and the rows cannot bear so many columns"

_ROWS_A_TERM = 5  # independent ones. With fewer, adjusting for every column would widen the interval by over a tenth
_EVENTS_A_TERM = 1.5  # the penalty lets a logistic or a hazard regression do with so few
_MOST_TERMS = 200
_N_COMPLETIONS = 20  # of a table with gaps. Their own noise then adds a twentieth to the variance that the gaps cause
_MOST_FITS = 100
_FEWEST_FITS = 20
_WORK_OF_ALL_FITS = 2e7  # in records times columns; some ten seconds
_MOST_AUXILIARY = 30  # columns that only help to fill gaps


class TreatmentEffect(NamedTuple):
    table: pd.DataFrame  # a row for each contrast
    figures: np.ndarray  # level: the target's mean, risk or restricted mean, if all rows had that level
    shares: dict[Hashable, float]  # by column: of the graphs that adjust for it
    reasons: Omissions  # the commonest reason, for each column that some graph leaves out
    overlap: Overlap
    extremes: np.ndarray  # 2 x contrast: the estimate with none of the unsettled columns adjusted for, and with all


def estimate_effect(
    rows: Rows, drawn: list[Omissions], unsettled: set[Hashable], rng: np.random.Generator
) -> TreatmentEffect:
    """`drawn` is from many graphs. No knowledge says if an `unsettled` column comes before the treatment or after."""
    plain = rows.with_both_ends()
    evidence = _evidence(plain)
    is_candidate = np.array([any(column.name not in own for own in drawn) for column in rows.columns], bool)
    crowding = _crowding(plain, evidence, is_candidate)
    drawn = [crowding | own for own in drawn]
    names = [column.name for column in rows.columns]
    is_used = is_candidate & np.array([name not in crowding for name in names], bool)
    is_used[np.argsort(-evidence * ~is_used, kind="stable")[:_MOST_AUXILIARY]] = True
    rows = rows.with_columns(is_used)
    used = frozenset(column.name for column in rows.columns)

    completions = [rows.completed(rng) for _ in range(_N_COMPLETIONS)] if rows.has_gaps else [rows]
    tasks = _tasks([used.difference(own) for own in drawn], len(completions), _n_fits(plain, len(used)))
    fits = [completions[number].estimates(adjusted) for adjusted, number in tasks]
    weights = np.array(list(tasks.values())) / tasks.total()
    table = _table(plain, fits, weights)

    n_omitted = Counter(name for own in drawn for name in own)
    shares = {name: 1 - n_omitted[name] / len(drawn) for name in dict.fromkeys([*names, *n_omitted])}
    usual = frozenset(name for name in used if shares[name] >= 0.5)
    first = completions[0]
    overlap = worst_overlap(first.treatment, [column for column in first.columns if column.name in usual])
    shifts = _shifts(first, usual, [usual - unsettled, usual | (unsettled & used).difference(crowding)])
    figures = weights @ [fit.figures for fit in fits]
    return TreatmentEffect(table, figures, shares, _commonest(drawn), overlap, table["estimate"].to_numpy() + shifts)


def _evidence(rows: Rows) -> np.ndarray:
    """Column: about the chi-squared of its relation with the treatment or with the target, whichever is greater."""
    blocks = [column.straight() for column in rows.columns]
    squared_correlations = relevance(rows.target.outcome(), rows.treatment, blocks)
    return rows.n_rows * squared_correlations.clip(min=0) / rows.design_effects


def _crowding(rows: Rows, evidence: np.ndarray, is_candidate: np.ndarray) -> Omissions:
    """If the candidates are too many, only those stay that are clearly related to one of the two ends.

    This is double selection (Belloni, Chernozhukov and Hansen 2014). To fill the room with the best of the others
    would fit noise, and make the interval too narrow.
    """
    n_terms = np.array([column.straight().shape[1] for column in rows.columns]) * is_candidate
    outcome = rows.target.outcome()
    most_terms = min(_MOST_TERMS, outcome.n_informative / _EVENTS_A_TERM)
    most_rows = rows.n_rows / _ROWS_A_TERM
    if n_terms.sum() <= most_terms and n_terms @ rows.design_effects <= most_rows:
        return {}
    is_related = evidence > special.chdtri(1, min(0.05, 1 / is_candidate.sum() / 2))
    best_first = np.argsort(-evidence, kind="stable")
    has_room = np.empty(len(evidence), bool)
    has_room[best_first] = n_terms[best_first].cumsum() <= most_terms
    has_room[best_first] &= (n_terms * rows.design_effects)[best_first].cumsum() <= 2 * most_rows
    left_out = np.flatnonzero(is_candidate & ~(is_related & has_room))
    return {rows.columns[at].name: CROWDED_OUT if is_related[at] else UNRELATED for at in left_out}


def _n_fits(rows: Rows, n_columns: int) -> int:
    n_records = len(rows.target.outcome().rows)
    return int(np.clip(_WORK_OF_ALL_FITS / (n_records * (n_columns + 1)), _FEWEST_FITS, _MOST_FITS))


def _tasks(
    sets: list[frozenset[Hashable]], n_completions: int, n_fits: int
) -> Counter[tuple[frozenset[Hashable], int]]:
    """How often each set is fitted on each completion. If there are too many pairs, they are an even sample."""
    counts = Counter(sets)
    if len(counts) * n_completions <= n_fits:
        return Counter({(own, number): count for own, count in counts.items() for number in range(n_completions)})
    in_order = [own for own, count in counts.most_common() for _ in range(count)]
    places = ((np.arange(n_fits) + 0.5) * len(in_order) / n_fits).astype(int)
    return Counter((in_order[place], turn % n_completions) for turn, place in enumerate(places))


def _shifts(rows: Rows, usual: frozenset[Hashable], others: list[frozenset[Hashable]]) -> np.ndarray:
    """Other set x contrast: how far its estimate lies from the usual set's."""
    estimates = {own: rows.estimates(own).difference.value for own in {usual, *others}}
    return np.array([estimates[own] - estimates[usual] for own in others])


def _commonest(drawn: list[Omissions]) -> Omissions:
    counts = Counter(item for own in drawn for item in own.items())
    return dict(item for item, _ in reversed(counts.most_common()))


def _table(plain: Rows, fits: list[Estimates], weights: np.ndarray) -> pd.DataFrame:
    first, *others = plain.treatment.labels()
    table = pd.DataFrame({"from": [first] * len(others), "to": others})
    difference = pooled(fits, weights, "difference")
    table[["estimate", "low", "high"]] = np.transpose(difference)
    _add(table, "unadjusted", pooled([plain.estimates(frozenset())], np.ones(1), "difference"))

    outcome = plain.target.outcome()
    if isinstance(outcome, Mean):
        ratio = Interval(*(ratio_from_difference(part, outcome.deviation) for part in difference))
    else:
        ratio = pooled(fits, weights, "log_ratio").exponential()
        _add(table, "ratio", ratio)
    if outcome.horizon is not None:
        _add(table, "hazard_ratio", pooled(fits, weights, "log_hazard_ratio").exponential())
        table["horizon"] = outcome.horizon
    table["e_value"] = e_value(ratio.estimate)
    may_be_nothing = (difference.low <= 0) & (difference.high >= 0)
    table["e_value_limit"] = np.where(may_be_nothing, 1, e_value(np.clip(1, ratio.low, ratio.high)))
    return table


def _add(table: pd.DataFrame, name: str, interval: Interval) -> None:
    table[[name, f"{name}_low", f"{name}_high"]] = np.transpose(interval)
