"""The score "bic-mixed": any variable may be the parent of any other, and each family takes the better of two forms.

A measurement has one regression with main effects, or a regression for each group of its categorical parents.
A category has a multinomial logistic regression with main effects or, if all its parents are categories, a table.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..._core.constants import FEWEST_GROUP_ROWS, LEAST_GROUP_VARIANCE, MOST_COEFFICIENTS, NONE
from ..._core.jit import allocating_inner_kernel, allocating_kernel
from ..._core.messages import listed
from ..._data.table import Table
from ..entry import ScoreEntry
from ..protocols import Extensions, LocalScore
from .batches import WORK_A_CALL, MixedScore
from .design import Design, count_terms, eliminate, gather, group_moments, label_groups, log_unexplained
from .exact_fits import refuse_exact_fits
from .logistic import BLOCK_ROWS, logistic_fit

_LOG_TWO_PI = math.log(2 * math.pi)
_MOST_CELLS_A_ROW = 4  # the penalty of a larger table is beyond any fit
# In a search, a logistic regression is fitted only if this many times a linear one's gain, and one more, would pay.
_SCREEN_MARGIN = 2.0
_FEWEST_FOR_A_BASE_FIT = 32  # extensions; the base's own score tightens that screen


@allocating_inner_kernel
def _grouped_fit(design: Design, family: np.ndarray, n_groups: int, least_variance: float) -> float:
    """The child comes last. Rows of a group that is too small or too uniform get its overall mean and variance."""
    labels = np.zeros(design.codes.shape[1], np.uint32)
    label_groups(design, family, labels)
    moments, fit = group_moments(design, family, labels, n_groups), 0.0
    last = moments.shape[1] - 1
    for group in range(n_groups):
        size, squares = moments[group, 0, 0], moments[group, last, last]
        if size >= max(FEWEST_GROUP_ROWS, 2 * (last + 1)):
            eliminate(moments[group], last, 1e-9 * size)
            if moments[group, last, last] > least_variance * size:
                squares = size * (1 + math.log(moments[group, last, last] / size))
        fit -= (size * _LOG_TWO_PI + squares) / 2
    return fit


@allocating_inner_kernel
def _cell_counts(design: Design, family: np.ndarray, configurations: int) -> np.ndarray:
    """State x configuration, for a family of categories with the child last."""
    labels, n_states = np.zeros(design.codes.shape[1], np.uint32), design.n_states[family[-1]]
    label_groups(design, family, labels)
    flat, counts = np.zeros(configurations * n_states, np.uint32), np.empty((n_states, configurations))
    for label in labels:
        flat[label] += 1
    for state in range(n_states):
        for configuration in range(configurations):
            counts[state, configuration] = flat[configuration * n_states + state]
    return counts


@allocating_inner_kernel
def _logistic(design: Design, family: np.ndarray, n_terms: int, cells: np.ndarray, floor: float) -> float:
    """On the rows or, if `cells` holds their counts, on the configurations. They are dealt out to the blocks."""
    child, n_rows = family[-1], cells.shape[1] if len(cells) else design.codes.shape[1]
    n_blocks, own = 1 + n_rows // BLOCK_ROWS, design.codes[design.line[child]]
    length, numbers, n_seen = -(-n_rows // n_blocks), np.zeros(design.n_states[child], np.int64), 0
    for code in own:
        numbers[code] = 1
    for state in range(len(numbers)):
        numbers[state], n_seen = min(n_seen, n_seen + numbers[state] - 1), n_seen + numbers[state]
    terms, counts = np.zeros((n_blocks, n_terms + 1, length)), np.zeros((n_blocks, n_seen, length))
    for block in range(n_blocks):
        size, at, stride = (n_rows - block - 1) // n_blocks + 1, 1, n_rows
        for place in range(size):
            terms[block, 0, place] = 1.0
            for state in range(len(cells)):
                counts[block, numbers[state], place] += cells[state, block + place * n_blocks]
            if not len(cells):
                counts[block, numbers[own[block + place * n_blocks]], place] = 1.0
        for member in family[:-1]:
            n_states, line = design.n_states[member], design.line[member]
            stride //= max(1, n_states)
            for place in range(0 if n_states else size):
                terms[block, at, place] = design.values[line, block + place * n_blocks]
            for place in range(size if n_states else 0):
                row = block + place * n_blocks
                code = row // stride % n_states if len(cells) else np.int64(design.codes[line, row])
                terms[block, at + code - 1 if code else 0, place] = 1.0
            at += abs(n_states - 1)
    return logistic_fit(terms, counts, floor)


@allocating_inner_kernel
def _family_score(design: Design, family: np.ndarray, weight: float, floor: float, may_be_logistic: bool) -> float:
    """The child comes last. Minus infinity, if `may_be_logistic` is false, unless a table is above the floor."""
    child, parents, n_rows = family[-1], family[:-1], design.codes.shape[1]
    n_terms, n_measurements, configurations = count_terms(design, parents)
    n_states, best = design.n_states[child], -np.inf
    if n_states == 0:
        log_variance = 0.0
        if n_terms < min(MOST_COEFFICIENTS, n_rows - 1):
            log_variance = log_unexplained(design, child, parents)
            if log_variance == -np.inf:
                return best
            best = -n_rows / 2 * (log_variance + _LOG_TWO_PI + 1) - weight * (n_terms + 2)
        if configurations > 1 and configurations * (n_measurements + 2) < n_rows:
            fit = _grouped_fit(design, family, int(configurations), LEAST_GROUP_VARIANCE * math.exp(log_variance))
            best = max(best, fit - weight * configurations * (n_measurements + 2))
        return best - n_rows * design.log_scales[child]
    cells, ceiling, penalty = np.empty((0, 0)), 0.0, weight * (n_states - 1) * (n_terms + 1)
    if n_measurements == 0 and (configurations == 1 or configurations * n_states <= _MOST_CELLS_A_ROW * n_rows):
        cells = _cell_counts(design, family, int(configurations))
        for configuration in range(cells.shape[1]):
            total = 0.0
            for state in range(n_states):
                count = cells[state, configuration]
                total, ceiling = total + count, ceiling + count * math.log(max(count, 1.0))
            ceiling -= total * math.log(max(total, 1.0))
        best = ceiling - weight * (n_states - 1) * configurations
        if len(parents) < 2:
            return best
    if ceiling - penalty <= floor or not (may_be_logistic or best > floor):
        return -np.inf
    if (n_states - 1) * (n_terms + 1) > MOST_COEFFICIENTS:
        return best
    best = max(best, _logistic(design, family, n_terms, cells, max(best, floor) + penalty) - penalty)
    return best if best > floor else -np.inf


@allocating_kernel
def _score_batch(
    design: Design, batch: Extensions, floors: np.ndarray, setting: tuple, first: int, stop: int, scores: np.ndarray
) -> int:
    """`setting` is the penalty for a parameter, and whether to preview: to fit linear main effects alone."""
    (weight, is_preview), n_rows, work = setting, design.codes.shape[1], 0.0
    family, smaller = np.empty(batch.parents.shape[1] + 2, np.int64), np.empty(batch.parents.shape[1] + 1, np.int64)
    base, base_score, base_unexplained = 0, np.nan, np.nan
    while first < stop and work < WORK_A_CALL:
        while batch.start[base + 1] <= first:
            base, base_score, base_unexplained = base + 1, np.nan, np.nan
        child, extra = np.int64(batch.children[base]), np.int64(batch.extra[first])
        size = gather(batch.parents[base], extra, family)
        family[size], n_terms = child, count_terms(design, family[:size])[0]
        width, is_likely = abs(design.n_states[child] - 1), n_terms < MOST_COEFFICIENTS
        if is_preview:
            fit = -n_rows / 2 * log_unexplained(design, child, family[:size]) if is_likely else -np.inf
            scores[first], first, work = fit - weight * width * n_terms, first + 1, work + 1_000
            continue
        if is_likely and design.n_states[child] and extra != NONE and floors[base] > -np.inf:
            n_smaller = gather(batch.parents[base], np.int64(NONE), smaller)
            if math.isnan(base_unexplained):
                base_unexplained = log_unexplained(design, child, smaller[:n_smaller])
            gain = n_rows / 2 * (base_unexplained - log_unexplained(design, child, family[:size]))
            gain = _SCREEN_MARGIN * gain + 1 - weight * width * abs(design.n_states[extra] - 1)
            if batch.start[base + 1] - batch.start[base] < _FEWEST_FOR_A_BASE_FIT:
                base_score = floors[base]
            elif gain > 0 and math.isnan(base_score):
                smaller[n_smaller] = child
                base_score = _family_score(design, smaller[: n_smaller + 1], weight, -np.inf, is_likely)
            is_likely = gain > 0 and base_score + gain > floors[base]
        scores[first] = _family_score(
            design, family[: size + 1], weight, floors[base], is_likely or floors[base] == -np.inf
        )
        work += n_rows * (1 + size + is_likely * (width * (n_terms + 1)) ** 2)
        first += 1
    return first


class MixedBIC(MixedScore):
    def __init__(self, table: Table, _: float) -> None:
        if not table.is_resample:
            refuse_exact_fits(table)
        super().__init__(
            table,
            "bic-mixed",
            Design.of(table),
            _score_batch,
            (table.share_of_penalty * math.log(table.n_rows) / 2, False),
        )

    def preview(self) -> LocalScore:
        return MixedScore(self._table, self.name, self._design, _score_batch, (self._setting[0], True))

    def cautions(self, parents: list[list[int]]) -> Iterator[str]:
        if len(wide := np.flatnonzero(self._design.n_states > MOST_COEFFICIENTS)):
            yield (
                f"Columns {listed(self._table.names_of(wide))} have over {MOST_COEFFICIENTS} states. An edge between "
                f"one of them and a measurement is found only from the states with {FEWEST_GROUP_ROWS} rows or more, "
                "and only if it is strong. Merge states to find the others."
            )


ENTRIES = (ScoreEntry("bic-mixed", "mixed", MixedBIC, default_test="wilks"),)
