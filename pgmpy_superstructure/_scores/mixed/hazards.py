"""The BIC of a time to an event, compiled. `HazardNode` is the model, and a test holds this against it."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import allocating_inner_kernel, allocating_kernel, inner_kernel
from ..._core.runtime import Runtime
from ..._network.nodes.design import MOST_COEFFICIENTS
from ..._network.nodes.shapes import SHAPE_CHARGE
from ..._regression.bases import FREE
from ..._regression.hazards import LARGEST_LOG
from ..._table.column import Encoded
from ..._table.follow_up import FollowUp
from ..._table.table import Table
from ..protocols import Extensions, LocalScore, Policy, ScoreWrapper
from .batches import WORK_A_CALL, MixedScore
from .design import Design, count_terms, eliminate, gather, substitute_back, terms_at
from .shapes import previewed, propose_shapes, straighten

_MOST_NEWTON_STEPS = 40  # only a group with no event needs so many
_LEAST_GAIN = 0.001  # a Newton step that promises less is not taken, and its predicted gain is added instead
_LEAST_CURVATURE = 1e-9  # a coefficient with less is not identified, and stays where it is
_SCREEN_MARGIN = 2.0  # in a search, a parent is fitted only if this many times its gain by least squares would pay
_WORK_A_PREVIEW = 1_000


@allocating_inner_kernel
def _terms_by_row(design: Design, parents: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Row x term."""
    n_rows = design.codes.shape[1]
    terms = np.empty((n_rows, count_terms(design, parents, widths)))
    term = 0
    for parent in parents:
        for own in range(terms_at(design, parent, widths[parent])):
            for row in range(n_rows):
                if widths[parent] == FREE:
                    terms[row, term] = design.codes[design.line[parent], row] == own + 1
                else:
                    terms[row, term] = design.values[design.first_shape[parent] + own, row]
            term += 1
    return terms


@inner_kernel
def _bounded_exp(log: float) -> float:
    return math.exp(min(max(log, -LARGEST_LOG), LARGEST_LOG))


@allocating_inner_kernel
def _differentiate(
    terms: np.ndarray, spans: np.ndarray, is_event: np.ndarray, parameters: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the log-likelihood and its derivatives. The parameters are the coefficients, and then the log hazards.

    `spans` is 2 x row: the steps that had passed when the row entered, and when it was last free of the event.

    The second result is the coefficients' information, in a lower triangle, with their gradient below it. The third
    has a line for each step: its information with each coefficient, its own information, and its gradient.
    """
    n_rows, n_terms = terms.shape
    n_steps = len(parameters) - n_terms
    hazards = np.empty(n_steps)
    cumulative = np.zeros(n_steps + 1)
    for step in range(n_steps):
        hazards[step] = _bounded_exp(parameters[n_terms + step])
        cumulative[step + 1] = cumulative[step] + hazards[step]

    log_likelihood = 0.0
    system = np.zeros((n_terms + 1, n_terms + 1))
    of_steps = np.zeros((n_steps + 1, n_terms + 2))  # the last line takes the zeros of rows that came through all
    risk_sums = np.zeros((n_steps + 1, n_terms + 1))  # by the steps survived: of risk times each term, and of risk
    for row in range(n_rows):
        entry, step = spans[0, row], spans[1, row]
        log_risk = 0.0
        for term in range(n_terms):
            log_risk += parameters[term] * terms[row, term]
        risk = _bounded_exp(log_risk)
        survived = risk * (cumulative[step] - cumulative[entry])
        log_likelihood -= survived
        event_slope = event_information = 0.0
        if is_event[row]:
            last = risk * hazards[step]
            probability = -math.expm1(-last)
            log_likelihood += math.log(probability)
            event_slope = last * (1 - probability) / probability
            event_information = max(0.0, event_slope * (event_slope + last - 1))
        for term in range(n_terms):
            value = terms[row, term]
            system[n_terms, term] += (event_slope - survived) * value
            for earlier in range(term + 1):
                system[term, earlier] += (event_information + survived) * value * terms[row, earlier]
            of_steps[step, term] += event_information * value
            risk_sums[step, term] += risk * value
            risk_sums[entry, term] -= risk * value
        of_steps[step, n_terms] += event_information
        of_steps[step, n_terms + 1] += event_slope
        risk_sums[step, n_terms] += risk
        risk_sums[entry, n_terms] -= risk

    for step in range(n_steps - 1, -1, -1):
        for place in range(n_terms + 1):
            of_steps[step, place] += hazards[step] * risk_sums[step + 1, place]
            risk_sums[step, place] += risk_sums[step + 1, place]
        of_steps[step, n_terms + 1] -= hazards[step] * risk_sums[step + 1, n_terms]
    return log_likelihood, system, of_steps[:n_steps]


@inner_kernel
def _newton_change(system: np.ndarray, of_steps: np.ndarray, change: np.ndarray) -> float:
    """Fill in `change`, and return its predicted gain. The steps are eliminated first, each by itself."""
    n_terms = len(system) - 1
    for line in of_steps:
        for term in range(n_terms + 1):
            own = line[term] if term < n_terms else line[n_terms + 1]
            for earlier in range(term + 1):
                other = line[earlier] if earlier < n_terms else line[n_terms + 1]
                system[term, earlier] -= own * other / line[n_terms]
    eliminate(system, n_terms, _LEAST_CURVATURE)
    substitute_back(system, change[:n_terms])
    for step, line in enumerate(of_steps):
        remainder = line[n_terms + 1]
        for term in range(n_terms):
            remainder -= line[term] * change[term]
        change[n_terms + step] = remainder / line[n_terms]
    return -system[n_terms, n_terms] / 2


@allocating_inner_kernel
def _hazard_fit(terms: np.ndarray, spans: np.ndarray, is_event: np.ndarray, log_hazards: np.ndarray) -> float:
    """The greatest log-likelihood, by Newton's method from these hazards and no effects."""
    n_terms = terms.shape[1]
    parameters = np.zeros(n_terms + len(log_hazards))
    for step, log_hazard in enumerate(log_hazards):
        parameters[n_terms + step] = log_hazard
    change = np.zeros(len(parameters))
    best = -np.inf
    for _ in range(_MOST_NEWTON_STEPS):
        log_likelihood, system, of_steps = _differentiate(terms, spans, is_event, parameters)
        if not log_likelihood > best:  # lower, or NaN: the last change went too far, so take half of it back
            for index in range(len(change)):
                change[index] /= 2
                parameters[index] -= change[index]
            continue
        best = log_likelihood
        predicted_gain = _newton_change(system, of_steps, change)
        if predicted_gain < _LEAST_GAIN:
            return min(0.0, log_likelihood + predicted_gain)
        for index in range(len(change)):
            parameters[index] += change[index]
    return best


@allocating_kernel
def _score_batch(
    design: Design, batch: Extensions, floors: np.ndarray, setting: tuple, first: int, stop: int, scores: np.ndarray
) -> int:
    """`setting` is described where `HazardBIC` makes it."""
    weight, shape_weight, proposing_weight, straight_widths, spans, is_event, log_hazards, is_preview = setting
    widths = np.empty(len(straight_widths), np.int64)
    for variable in range(len(widths)):
        widths[variable] = straight_widths[variable]
    members = np.empty(batch.parents.shape[1] + 2, np.int64)  # the parents, and then the child
    base = 0
    base_fit = np.nan  # by least squares; it is worked out when it is first needed
    work = 0.0
    at = first
    while at < stop and work < WORK_A_CALL:
        while batch.start[base + 1] <= at:
            base += 1
            base_fit = np.nan
        extra = np.int64(batch.extra[at])
        is_screened = extra != NONE and floors[base] > -np.inf and not is_preview
        if is_screened and math.isnan(base_fit):
            n_parents = gather(batch.parents[base], np.int64(NONE), members)
            members[n_parents] = batch.children[base]
            base_fit = previewed(design, members[: n_parents + 1], widths, proposing_weight)[0]
        n_parents = gather(batch.parents[base], extra, members)
        members[n_parents] = batch.children[base]
        family = members[: n_parents + 1]
        n_straight = count_terms(design, family[:-1], widths)
        score = -np.inf
        is_fitted = n_straight < MOST_COEFFICIENTS
        if is_fitted and (is_screened or is_preview):
            fit = previewed(design, family, widths, proposing_weight)[0]
            if is_preview:
                score = fit - weight * n_straight
            is_fitted = is_screened and _SCREEN_MARGIN * (fit - base_fit) + 1 > weight
        if is_fitted:
            shaped = propose_shapes(design, family, widths, proposing_weight)[0]
            for n_shaped in range(len(shaped), -1, -1):
                straighten(shaped[n_shaped:], widths)
                terms = _terms_by_row(design, family[:-1], widths)
                penalty = weight * n_straight + shape_weight * (terms.shape[1] - n_straight) + SHAPE_CHARGE * n_shaped
                score = max(score, _hazard_fit(terms, spans, is_event, log_hazards) - penalty)
                work += len(terms) * (terms.shape[1] + 4) ** 2
        scores[at] = score
        work += _WORK_A_PREVIEW
        at += 1
    return at


class HazardBIC(MixedScore):
    """Only for the families of the table's time to an event."""

    def __init__(self, table: Table, policy: Policy) -> None:
        child = cast(int, table.schema.survival)
        column = table.columns[child]
        follow_up = cast(FollowUp, column.follow_up)
        codes = table.values[child]
        n_events = max(2, int(follow_up.is_event(codes).sum()))
        weight = policy.share_of_penalty * math.log(n_events) / 2
        factor = column.clustering.penalty_factor(table.n_rows)
        design = Design.of(table)
        self._fixed_setting = (
            weight,  # the penalty for a straight term
            factor * weight,  # for any other
            factor * policy.share_of_penalty * math.log(table.n_rows) / 2,  # the one by which shapes are proposed
            design.straight_widths(),
            *_informative_steps(follow_up, codes),
        )
        super().__init__(table, "bic-hazard", design, _score_batch, (*self._fixed_setting, False))

    def preview(self) -> LocalScore:
        return MixedScore(self._table, self.name, self._design, _score_batch, (*self._fixed_setting, True))


class _OfBothEvents(ScoreWrapper):
    """A parent changes who has the event through either hazard, so it is in both regressions."""

    def __init__(self, of_event: LocalScore, of_competing: LocalScore) -> None:
        super().__init__(of_event)
        self._of_competing = of_competing

    def evaluate(
        self, batch: Extensions, runtime: Runtime, floors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Neither part gets the floors, since the other may make up for it."""
        scores, detail = self._score.evaluate(batch, runtime)
        return scores + self._of_competing.evaluate(batch, runtime)[0], detail

    def preview(self) -> LocalScore | None:
        of_event, of_competing = self._score.preview(), self._of_competing.preview()
        return _OfBothEvents(of_event, of_competing) if of_event and of_competing else None


def survival_score(table: Table, policy: Policy) -> LocalScore:
    child = cast(int, table.schema.survival)
    column = table.schema[child]
    follow_up = cast(FollowUp, column.follow_up)
    if not follow_up.is_competing(table.values[child]).any():
        return HazardBIC(table, policy)
    codes = follow_up.for_competing_event(table.values[child])
    swapped = Encoded(replace(column, follow_up=follow_up.expecting(codes)), codes)
    return _OfBothEvents(HazardBIC(table, policy), HazardBIC(table.replacing({child: swapped}), policy))


def _informative_steps(follow_up: FollowUp, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's span of steps and whether it had the event, and Kaplan-Meier's log hazards.

    A step with no event, or with no survivor, is fitted perfectly whatever the parents are. So it is left out.
    """
    hazards = follow_up.hazards(codes)
    is_kept = (hazards > 0) & (hazards < 1)
    steps = follow_up.n_survived(codes)
    is_event = follow_up.is_event(codes) & np.append(is_kept, False)[steps]
    spans = np.append(0, is_kept.cumsum())[np.array([follow_up.n_before(codes), steps])]
    return spans, is_event, np.log(-np.log1p(-hazards[is_kept]))
