"""From the adjustment sets of many graphs to one effect, with what a reader needs in order to judge it."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .adjustment import Omissions, Question
from .checks import Overlap, e_value, ratio_from_difference, worst_overlap
from .outcomes import Mean
from .pooling import Interval, pooled
from .rows import Rows
from .screening import evidence_of, screened_out
from .standardisation import Estimates

_N_COMPLETIONS = 20  # of a table with gaps. Their own noise then adds a twentieth to the variance that the gaps cause
_MOST_FITS = 100
_FEWEST_FITS = 20
_WORK_OF_ALL_FITS = 2e7  # in records times columns; some ten seconds
_MOST_SPARE_COLUMNS = 30  # that no graph adjusts for, and that are kept to fill gaps and to try other sets


class TreatmentEffect(NamedTuple):
    table: pd.DataFrame  # a row for each contrast
    figures: np.ndarray  # level: the target's mean, risk or restricted mean, if all rows had that level
    frequencies: dict[Hashable, float]  # by column: the share of the graphs that adjust for it
    reasons: Omissions  # the commonest reason, for each column that some graph leaves out
    overlap: Overlap
    extremes: np.ndarray  # 2 x contrast: the estimate with none of the unsettled columns adjusted for, and with all


def estimate_effect(
    question: Question, rows: Rows, drawn: list[Omissions], rng: np.random.Generator
) -> TreatmentEffect:
    """`drawn` is from many graphs."""
    names = [column.name for column in rows.columns]
    plain = rows.with_both_ends()
    evidence = evidence_of(plain)
    is_candidate = np.array([any(name not in own for own in drawn) for name in names], bool)
    barred = screened_out(rows, plain, evidence, is_candidate, question.is_randomised)
    drawn = [barred | own for own in drawn]
    frequencies = _frequencies(names, drawn)
    usual = frozenset(name for name in names if frequencies[name] >= 0.5)

    spare = [names[at] for at in np.argsort(-evidence, kind="stable") if frequencies[names[at]] == 0]
    used = frozenset(names).difference(spare[_MOST_SPARE_COLUMNS:])
    rows = rows.with_columns(used)
    completions = rows.completions(_N_COMPLETIONS, usual, rng)
    tasks = _tasks([used.difference(own) for own in drawn], len(completions), _n_fits(plain, len(used)))
    fits = [completions[number].estimates(adjusted) for adjusted, number in tasks]
    weights = np.array(list(tasks.values())) / tasks.total()
    table = _table(plain, fits, weights)

    example = completions[0]
    overlap = worst_overlap(example.treatment, example.with_columns(usual).columns)
    unsettled = (question.unsettled & used).difference(barred)
    extremes = table["estimate"].to_numpy() + _shifts(example, usual, [usual - unsettled, usual | unsettled])
    figures = weights @ [fit.figures for fit in fits]
    return TreatmentEffect(table, figures, frequencies, _commonest_reasons(drawn), overlap, extremes)


def _frequencies(names: list[Hashable], drawn: list[Omissions]) -> dict[Hashable, float]:
    n_omitted = Counter(name for own in drawn for name in own)
    return {name: 1 - n_omitted[name] / len(drawn) for name in [*names, *n_omitted]}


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


def _commonest_reasons(drawn: list[Omissions]) -> Omissions:
    reasons: Omissions = {}
    for (name, reason), _ in Counter(item for own in drawn for item in own.items()).most_common():
        reasons.setdefault(name, reason)
    return reasons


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
