"""The score "bic-mixed": any variable may be the parent of any other, and each family takes its best form."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import cast

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import allocating_kernel
from ..._core.messages import listed
from ..._core.notices import Notice
from ..._core.runtime import Runtime
from ..._network.nodes.choice import FORMS
from ..._network.nodes.design import MOST_COEFFICIENTS
from ..._network.nodes.family import Family
from ..._network.nodes.grouped import FEWEST_GROUP_ROWS
from ..._table.column import Column, Encoded
from ..._table.table import Table
from .. import plans
from ..gaussian.scores import GaussianScore
from ..protocols import Extensions, LocalScore, Policy, Regressions, ScoreEntry
from .batches import WORK_A_CALL, MixedScore
from .design import Design, count_terms, gather, terms_at
from .exact_fits import refuse_exact_fits
from .forms import family_score
from .shapes import previewed

# In a search, a discrete child is regressed only if this many times its gain by least squares, and one more, would pay.
_SCREEN_MARGIN = 2.0
_FEWEST_FOR_A_BASE_FIT = 32  # extensions; the base's own score tightens that screen, but for fewer it does not pay
_WORK_A_PREVIEW = 1_000


@allocating_kernel
def _score_batch(
    design: Design, batch: Extensions, floors: np.ndarray, setting: tuple, first: int, stop: int, scores: np.ndarray
) -> int:
    """`setting` is the penalty for a parameter, each child's factor for it, the straight widths, and whether to
    preview: to use least squares.

    The factor is above 1 where rows come in clusters. It is meant for the parameters beyond a straight effect of each
    parent, since the prior charges for those effects by arc. So their part of the surcharge is refunded.
    """
    plain_weight, factors, straight_widths, is_preview = setting
    widths = np.empty(len(straight_widths), np.int64)
    for variable in range(len(widths)):
        widths[variable] = straight_widths[variable]
    n_rows = design.codes.shape[1]
    members = np.empty(batch.parents.shape[1] + 2, np.int64)  # the parents, and then the child
    base_members = np.empty(batch.parents.shape[1] + 1, np.int64)
    base = 0
    base_score = np.nan  # these are worked out when they are first needed
    base_fit = np.nan
    base_penalty = np.nan
    work = 0.0
    at = first
    while at < stop and work < WORK_A_CALL:
        while batch.start[base + 1] <= at:
            base += 1
            base_score = np.nan
            base_fit = np.nan
        child = np.int64(batch.children[base])
        extra = np.int64(batch.extra[at])
        n_parents = gather(batch.parents[base], extra, members)
        members[n_parents] = child
        family = members[: n_parents + 1]
        n_terms = count_terms(design, family[:-1], widths)
        is_promising = n_terms < MOST_COEFFICIENTS
        weight = plain_weight * factors[child]
        refund_a_term = (weight - plain_weight) * terms_at(design, child, widths[child])
        n_intercepts = 2 if design.is_measurement[child] else design.n_states[child] - 1  # a variance counts too
        refund = refund_a_term * n_terms + (weight - plain_weight) * n_intercepts
        floor = floors[base] - refund

        if is_preview:
            fit, penalty = previewed(design, family, widths, weight) if is_promising else (-np.inf, 0.0)
            scores[at] = fit - penalty + refund
            work += _WORK_A_PREVIEW
            at += 1
            continue

        if is_promising and not design.is_measurement[child] and extra != NONE and floor > -np.inf:
            n_base_parents = gather(batch.parents[base], np.int64(NONE), base_members)
            base_members[n_base_parents] = child
            base_family = base_members[: n_base_parents + 1]
            if math.isnan(base_fit):
                base_fit, base_penalty = previewed(design, base_family, widths, weight)
            fit, penalty = previewed(design, family, widths, weight)
            gain = fit - base_fit  # below 0 where the extra parent stands in for a shape
            most_gain = max(gain, _SCREEN_MARGIN * gain) + 1 - (penalty - base_penalty)
            least_gain = -refund_a_term * terms_at(design, extra, widths[extra])
            if batch.start[base + 1] - batch.start[base] < _FEWEST_FOR_A_BASE_FIT:
                base_score = floor - least_gain
            elif most_gain > least_gain and math.isnan(base_score):
                base_score = family_score(design, base_family, widths, weight, -np.inf, is_promising)
            is_promising = most_gain > least_gain and base_score + most_gain > floor

        scores[at] = family_score(design, family, widths, weight, floor, is_promising or floor == -np.inf) + refund
        work += n_rows * (1 + n_parents) + _WORK_A_PREVIEW
        if is_promising:
            work += n_rows * (terms_at(design, child, widths[child]) * (n_terms + 1)) ** 2
        at += 1
    return at


class MixedBIC(MixedScore):
    def __init__(self, table: Table, policy: Policy) -> None:
        refuse_exact_fits(table, policy)
        self._share_of_penalty = policy.share_of_penalty
        self._weight = policy.share_of_penalty * math.log(table.n_rows) / 2
        factors = np.array([column.clustering.penalty_factor(table.n_rows) for column in table.columns])
        design = Design.of(table)
        self._fixed_setting = (self._weight, factors, design.straight_widths())
        super().__init__(table, "bic-mixed", design, _score_batch, (*self._fixed_setting, False))
        if table.has_shapes:
            self.plan = plans.from_a_sketch(self.plan)

    @cached_property
    def regressions(self) -> Regressions | None:  # type: ignore[override]
        return sketch_of(self._table, self._weight) if self._table.has_shapes else None

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, detail = super().evaluate(batch, runtime, floors)
        if not all(form.is_compiled for form in FORMS):
            np.maximum(scores, list(self._uncompiled_scores(batch, runtime)), out=scores)
        return scores, detail

    def _uncompiled_scores(self, batch: Extensions, runtime: Runtime) -> Iterator[float]:
        """A form with no kernel scores itself, one family at a time."""
        table = self._table
        weights = np.ones(table.n_rows)
        for base, extra in zip(batch.bases(), batch.extra.tolist(), strict=True):
            runtime.check_time()
            parents = sorted({*batch.parents[base].tolist(), extra} - {NONE})
            family = Family.of(table.columns, int(batch.children[base]), parents)
            forms = [form for form in FORMS if not form.is_compiled and form.takes(family)]
            suitable = [form for form in forms if form.suits(family, table.n_rows) and not table.constant[family.child]]
            scores = [form.bic(family, table.values, weights, self._share_of_penalty) for form in suitable]
            yield max(scores, default=-np.inf)

    def preview(self) -> LocalScore:
        return MixedScore(self._table, self.name, self._design, _score_batch, (*self._fixed_setting, True))

    def cautions(self, parents: list[list[int]]) -> Iterator[Notice]:
        wide = np.flatnonzero(self._design.n_states > MOST_COEFFICIENTS)
        if len(wide):
            yield Notice(
                "many_states",
                f"Columns {listed(self._table.names_of(wide))} have over {MOST_COEFFICIENTS} states. An edge between "
                f"one of them and a measurement is found only from the states with {FEWEST_GROUP_ROWS} rows or more, "
                "and only if it is strong.",
                "Merge states to find the others.",
                columns=self._table.names_of(wide),
            )


ENTRIES = (ScoreEntry("bic-mixed", "mixed", MixedBIC, default_test="wilks"),)


def sketch_of(table: Table, weight: float) -> Regressions:
    """A Gaussian likeness of a mixed table, whose quick search gives the slow one a start.

    Each column is one number: a measurement, a trend, or 0 and 1. A category with more states stays out.
    """
    numbers = {}
    for v, column in enumerate(table.columns):
        if column.basis.trend:
            numbers[v] = np.array(column.basis.trend)[table.values[v]]
        elif column.n_states == 2:
            numbers[v] = table.values[v].astype(float)
    as_numbers = table.replacing({v: Encoded(Column(table.names[v], "measurement"), own) for v, own in numbers.items()})
    score = GaussianScore(as_numbers, Policy(), "bic-g", weight)
    return cast(Regressions, score.regressions)._replace(is_sketch=True)
