"""From the adjustment sets of many graphs to one effect, with what a reader needs in order to judge it."""

import time
from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from .adjustment import EffectQuestion, Omissions
from .checks import Overlap, e_value, ratio_from_difference, ratio_of_time_lost, worst_overlap
from .outcomes import Mean
from .pooling import Fits, Interval, pooled
from .sample import EffectSample
from .screening import crowded_out, evidence_of

_N_COMPLETIONS = 20  # of a table with gaps. Their own noise then adds a twentieth to the variance that the gaps cause
_FEWEST_COMPLETIONS = 2  # however late; Rubin's rules widen the interval for that
_MOST_FITS = 100
_FEWEST_FITS = 20
_WORK_OF_ALL_FITS = 2e7  # in records times columns; some ten seconds
_MOST_SPARE_COLUMNS = 30  # that no graph adjusts for, and that are kept to fill gaps and to try other sets
_MOST_FURTHER_PARENTS = 12  # that are tried for the target, the most related first
_CLOSE_ENOUGH = 0.25  # in standard errors


class TreatmentEffect(NamedTuple):
    table: pd.DataFrame  # a row for each contrast
    figures: np.ndarray  # level: the target's mean, risk or restricted mean, if all rows had that level
    frequencies: dict[Hashable, float]  # by column: the share of the graphs that adjust for it
    reasons: Omissions  # the commonest reason, for each column that some graph leaves out
    overlap: Overlap
    extremes: np.ndarray  # 2 x contrast: the estimate with none of the unsettled columns adjusted for, and with all
    dropout: list[Hashable]  # the columns that explain who left follow-up, and by which that is made up for
    needed: list[Hashable]  # the further parents that the target needs, for a network to give this effect too


def estimate_effect(
    question: EffectQuestion,
    rows: EffectSample,
    drawn: list[Omissions],
    causes: Collection[Hashable],
    rng: np.random.Generator,
    deadline: float,
) -> TreatmentEffect:
    """`drawn` is from many graphs. `causes` are the target's in the graph that is shown, but for the treatment's."""
    names = [column.name for column in rows.columns]
    plain = rows.with_both_ends()
    evidence = evidence_of(plain)
    is_candidate = np.array([any(name not in own for own in drawn) for name in names], bool)
    barred = crowded_out(question, plain, evidence, is_candidate)
    drawn = [barred | own for own in drawn]
    frequencies = _frequencies(rows.names, drawn)
    usual = frozenset(name for name in rows.names if frequencies[name] >= 0.5)
    by_evidence = [names[at] for at in np.argsort(-evidence, kind="stable")]
    spare = [name for name in by_evidence if frequencies[name] == 0]
    used = frozenset(rows.names).difference(spare[_MOST_SPARE_COLUMNS:])
    rows = rows.with_columns(used)

    dropout = rows.dropout_predictors(usual, used - question.after_target)
    completions = _in_time(rows.completions(usual, dropout, rng), deadline)
    n_fits = _n_fits(plain, len(used)) if time.time() < deadline else _FEWEST_FITS
    fits = _fits(completions, [used.difference(own) for own in drawn], usual, n_fits)
    table = _table(plain, fits)

    example = completions[0]
    overlap = worst_overlap(example.treatment, example.with_columns(usual).columns)
    unsettled = (question.unsettled & used).difference(barred)
    extremes = table["estimate"].to_numpy() + _shifts(example, usual, [usual - unsettled, usual | unsettled])
    figures = fits.weights @ [own.figures for own in fits.estimates]
    candidates = [name for name in [*by_evidence, *rows.strata] if name in usual and name in question.nodes]
    needed = _needed_parents(example, usual, usual.intersection(causes), candidates, deadline)
    return TreatmentEffect(table, figures, frequencies, _commonest_reasons(drawn), overlap, extremes, dropout, needed)


def _in_time(completions: Iterator[EffectSample], deadline: float) -> list[EffectSample]:
    made = []
    for completion in islice(completions, _N_COMPLETIONS):
        made.append(completion)
        if len(made) >= _FEWEST_COMPLETIONS and time.time() >= deadline:
            break
    return made


def _fits(
    completions: list[EffectSample], sets: list[frozenset[Hashable]], usual: frozenset[Hashable], n_fits: int
) -> Fits:
    tasks = _tasks(sets, len(completions), n_fits)
    of_usual_set = [(usual, number) for number in range(len(completions))]
    estimates = {task: completions[task[1]].estimates(task[0]) for task in {*tasks, *of_usual_set}}
    return Fits(
        [estimates[task] for task in tasks],
        np.array(list(tasks.values())) / tasks.total(),
        np.array([number for _, number in tasks]),
        [estimates[task] for task in of_usual_set],
    )


def _needed_parents(
    rows: EffectSample,
    usual: frozenset[Hashable],
    causes: frozenset[Hashable],
    candidates: list[Hashable],
    deadline: float,
) -> list[Hashable]:
    """The fewest candidates that bring the estimate from the `causes` alone close to the `usual` set's, best first.

    A search leaves out a weak cause of the target, even if it is a strong cause of the treatment.
    """
    aim = rows.estimates(usual).difference
    always = usual.difference(candidates) | causes

    def distance(further: list[Hashable]) -> float:
        shifts = np.abs(rows.estimates(always.union(further)).difference.value - aim.value)
        return float(np.divide(shifts, aim.error, out=np.zeros(len(shifts)), where=aim.error > 0).max())

    others = [name for name in candidates if name not in causes][:_MOST_FURTHER_PARENTS]
    needed: list[Hashable] = []
    left = distance(needed) if others else 0.0
    while left > _CLOSE_ENOUGH and others and time.time() < deadline:
        distances = [distance([*needed, name]) for name in others]
        if min(distances) >= left:
            break
        left = min(distances)
        needed.append(others.pop(distances.index(left)))
    return needed


def _frequencies(names: list[Hashable], drawn: list[Omissions]) -> dict[Hashable, float]:
    n_omitted = Counter(name for own in drawn for name in own)
    return {name: 1 - n_omitted[name] / len(drawn) for name in [*names, *n_omitted]}


def _n_fits(rows: EffectSample, n_columns: int) -> int:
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


def _shifts(rows: EffectSample, usual: frozenset[Hashable], others: list[frozenset[Hashable]]) -> np.ndarray:
    """Other set x contrast: how far its estimate lies from the usual set's."""
    estimates = {own: rows.estimates(own).difference.value for own in {usual, *others}}
    return np.array([estimates[own] - estimates[usual] for own in others])


def _commonest_reasons(drawn: list[Omissions]) -> Omissions:
    reasons: Omissions = {}
    for (name, reason), _ in Counter(item for own in drawn for item in own.items()).most_common():
        reasons.setdefault(name, reason)
    return reasons


def _table(plain: EffectSample, fits: Fits) -> pd.DataFrame:
    first, *others = plain.treatment.labels()
    table = pd.DataFrame({"from": [first] * len(others), "to": others})
    difference = pooled(fits, "difference")
    table[["estimate", "low", "high"]] = np.transpose(difference)
    _add(table, "unadjusted", pooled(Fits.of_one(plain.estimates(frozenset())), "difference"))
    outcome = plain.target.outcome()
    if isinstance(outcome, Mean):
        ratios = [ratio_from_difference(part, outcome.deviation) for part in difference]
    else:
        ratios = list(pooled(fits, "log_ratio").exponential())
        _add(table, "ratio", Interval(*ratios))
    if outcome.horizon is not None:
        _add(table, "hazard_ratio", pooled(fits, "log_hazard_ratio").exponential())
        table["horizon"] = outcome.horizon
        time_lost = outcome.horizon - fits.weights @ [own.figures[0] for own in fits.estimates]
        ratios = [ratio_of_time_lost(part, time_lost) for part in difference]
    ratio, *ends = ratios
    table["e_value"] = e_value(ratio)
    may_be_nothing = (difference.low <= 0) & (difference.high >= 0)
    table["e_value_limit"] = np.where(may_be_nothing, 1, e_value(np.clip(1, *np.sort(ends, axis=0))))
    return table


def _add(table: pd.DataFrame, name: str, interval: Interval) -> None:
    table[[name, f"{name}_low", f"{name}_high"]] = np.transpose(interval)
