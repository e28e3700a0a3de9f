"""From the adjustment sets of many graphs to one effect, with what a reader needs in order to judge it."""

import time
from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._regression.dependence import dependence
from .adjustment import EffectQuestion, Omissions
from .balance import balance_of
from .g_computation import Estimates
from .pooling import Fits, noise_of_completions
from .propensity import Overlap
from .sample import EffectSample
from .screening import crowded_out, evidence_of
from .subgroups import clear_modifier
from .table import effect_table

# Completions of a table with gaps come until their own noise is small beside the estimate's standard error.
_SETTLED_NOISE = 0.1
_COMPLETIONS_TO_JUDGE = 8  # fewer say too little of that noise
_MOST_COMPLETIONS = 20  # their noise then adds a twentieth to the variance that the gaps cause
_FEWEST_COMPLETIONS = 2  # however late; Rubin's rules widen the interval for that
_MOST_FITS = 100
_FEWEST_FITS = 20
_WORK_OF_ALL_FITS = 2e7  # in records times columns; some ten seconds
_MOST_SPARE_COLUMNS = 30  # that no graph adjusts for, and that are kept to fill gaps and to try other sets
_MOST_FURTHER_PARENTS = 12  # that are tried for the target, the most related first
_CHANCE_RELATION = 6.6  # a chi-squared with one degree of freedom, which chance gives once in 100 times
_CLOSE_ENOUGH = 0.25  # in standard errors


class Modifier(NamedTuple):
    name: Hashable
    table: pd.DataFrame  # with a row for each of its subgroups and each contrast


class TreatmentEffect(NamedTuple):
    table: pd.DataFrame  # a row for each contrast
    figures: np.ndarray  # contrast x its two levels: the target's mean, risk or restricted mean under that level
    for_network: np.ndarray  # contrast of all rows: the estimate that the network's `do` should give
    frequencies: dict[Hashable, float]  # by column: the share of the graphs that adjust for it
    reasons: Omissions  # the commonest reason, for each column that some graph leaves out
    overlap: Overlap
    balance: pd.DataFrame  # see `balance_of`
    modifier: Modifier | None  # if no subgroups were asked for, and yet the effect clearly differs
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
    later_completions = rows.completions(usual, dropout, rng)
    example = next(later_completions)  # the first one decides whose effect all of them give
    propensities = example.propensities(usual)
    overlap = propensities.worst_overlap()
    if question.among is None and overlap.is_poor and rows.is_balanced:
        example = example._replace(among="overlap")
    completions = chain([example], (own._replace(among=example.among) for own in later_completions))
    fits = _fits(completions, [used.difference(own) for own in drawn], usual, _n_fits(plain, len(used)), deadline)
    table = effect_table(plain._replace(among=example.among), fits)

    whole = example._replace(subgroups=None)
    estimates = table["estimate"].to_numpy()[: len(rows.treatment.levels) - 1]
    unsettled = (question.unsettled & used).difference(barred)
    extremes = estimates + _shifts(whole, usual, [usual - unsettled, usual | unsettled])
    # A network answers for all rows. Where that would be a guess, it is held to the estimate that the rows bear out.
    of_network = whole if overlap.is_poor else whole._replace(among="all")
    if of_network.among != whole.among:
        estimates = estimates + of_network.estimates(usual).difference.value - whole.estimates(usual).difference.value
    candidates = [name for name in [*by_evidence, *rows.strata] if name in usual and name in question.nodes]
    return TreatmentEffect(
        table=table,
        figures=np.average([own.figures for own in fits.estimates], axis=0, weights=fits.weights),
        for_network=estimates,
        frequencies=frequencies,
        reasons=_commonest_reasons(drawn),
        overlap=overlap,
        balance=balance_of(example, rows.with_columns(usual).columns, propensities),
        modifier=_modifier(question, whole, usual) if rows.subgroups is None and time.time() < deadline else None,
        extremes=extremes,
        dropout=dropout,
        needed=_needed_parents(of_network, usual, usual.intersection(causes), candidates, deadline),
    )


def _modifier(question: EffectQuestion, rows: EffectSample, usual: frozenset[Hashable]) -> Modifier | None:
    """Among the columns that are adjusted for, and those that the treatment plainly leaves alone, as in a trial."""
    given = rows.treatment.terms(rows.treatment.variable.values)
    constant = np.ones((rows.n_rows, 1))
    later = question.after_target | question.after_treatment
    candidates = rows.with_columns(usual).columns
    for column in rows.with_columns(set(rows.names) - usual - later).columns:
        if dependence(column.straight(), given, constant) < _CHANCE_RELATION:
            candidates.append(column)
    subgroups = clear_modifier(rows, usual, [column for column in candidates if column.name not in question.hidden])
    if subgroups is None:
        return None
    rows = rows._replace(subgroups=subgroups)
    table = effect_table(rows.with_both_ends(), Fits.of_one(rows.estimates(usual)))
    return Modifier(subgroups.name, table.dropna(subset="subgroup"))


def _fits(
    completions: Iterator[EffectSample],
    sets: list[frozenset[Hashable]],
    usual: frozenset[Hashable],
    most_fits: int,
    deadline: float,
) -> Fits:
    """On as many completions as settle two estimates: under the usual set, and under the union of all sets."""
    taken: list[EffectSample] = []  # grows until then; a completion's number is its place here

    @cache
    def estimates(adjusted: frozenset[Hashable], number: int) -> Estimates:
        return taken[number].estimates(adjusted)

    def of_each(adjusted: frozenset[Hashable]) -> list[Estimates]:
        return [estimates(adjusted, number) for number in range(len(taken))]

    def is_settled() -> bool:
        return all(noise_of_completions(of_each(own)) <= _SETTLED_NOISE for own in (usual, usual.union(*sets)))

    for completion in islice(completions, _MOST_COMPLETIONS):
        taken.append(completion)
        is_late = len(taken) >= _FEWEST_COMPLETIONS and time.time() >= deadline
        if is_late or (len(taken) >= _COMPLETIONS_TO_JUDGE and is_settled()):
            break
    tasks = _tasks(sets, len(taken), most_fits if time.time() < deadline else _FEWEST_FITS)
    return Fits(
        [estimates(*task) for task in tasks],
        np.array(list(tasks.values())) / tasks.total(),
        np.array([number for _, number in tasks]),
        of_each(usual),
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
    n_records = len(rows.outcome().rows)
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
