"""A family's rows, laid out as the fits in `logistic.py` and `probit.py` take them."""

import numpy as np

from ..._core.jit import allocating_inner_kernel
from ..._regression.bases import FREE
from .design import Design, count_terms, terms_at
from .logistic import BLOCK_ROWS


@allocating_inner_kernel
def _numbers_of_seen_states(codes: np.ndarray, n_states: int) -> np.ndarray:
    """State: its number among those that occur. One that does not, and so adds no count, shares an earlier one's."""
    numbers = np.zeros(n_states, np.int64)
    for code in codes:
        numbers[code] = 1
    n_seen = 0
    for state in range(n_states):
        n_seen += numbers[state]
        numbers[state] = max(0, n_seen - 1)
    return numbers


@allocating_inner_kernel
def logistic_units(
    design: Design, family: np.ndarray, widths: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Block x term x unit, and block x state x unit: the counts.

    The *units* are the groups if `cells` holds their counts and all parents are free, and else the rows. They are dealt
    out to the blocks in turn, so that each block is a fair sample.
    """
    child = family[-1]
    parents = family[:-1]
    child_codes = design.codes[design.line[child]]
    is_by_group = len(cells) > 0
    for parent in parents:
        is_by_group &= widths[parent] == FREE
    n_clusters = cells.shape[1] if is_by_group else design.codes.shape[1]
    n_blocks = 1 + n_clusters // BLOCK_ROWS
    block_length = (n_clusters + n_blocks - 1) // n_blocks
    state_numbers = _numbers_of_seen_states(child_codes, design.n_states[child])
    terms = np.zeros((n_blocks, count_terms(design, parents, widths) + 1, block_length))
    counts = np.zeros((n_blocks, state_numbers[-1] + 1, block_length))

    for block in range(n_blocks):
        n_places = (n_clusters - block - 1) // n_blocks + 1
        for place in range(n_places):
            unit = block + place * n_blocks
            terms[block, 0, place] = 1.0
            if is_by_group:
                for state in range(len(cells)):
                    counts[block, state_numbers[state], place] += cells[state, unit]
            else:
                counts[block, state_numbers[child_codes[unit]], place] = 1.0

        first_term = 1
        stride = n_clusters  # of this parent's state in the number of a group
        for parent in parents:
            for own in range(widths[parent]):
                values = design.values[design.first_shape[parent] + own]
                for place in range(n_places):
                    terms[block, first_term + own, place] = values[block + place * n_blocks]
            if widths[parent] == FREE:
                codes = design.codes[design.line[parent]]
                n_states = design.n_states[parent]
                stride //= n_states
                for place in range(n_places):
                    unit = block + place * n_blocks
                    code = unit // stride % n_states if is_by_group else np.int64(codes[unit])
                    term = first_term + code - 1 if code else 0  # the first state has only the intercept
                    terms[block, term, place] = 1.0
            first_term += terms_at(design, parent, widths[parent])
    return terms, counts


@allocating_inner_kernel
def probit_rows(design: Design, family: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Term x row, in the order of the child's states. And where each state that occurs starts, and the last ends."""
    child = family[-1]
    parents = family[:-1]
    child_codes = design.codes[design.line[child]]
    n_rows = len(child_codes)
    next_places = np.zeros(design.n_states[child], np.int64)  # state; at first its count
    for code in child_codes:
        next_places[code] += 1
    state_starts = np.zeros(len(next_places) + 1, np.int64)
    n_seen = 0
    for state in range(len(next_places)):
        count = next_places[state]
        next_places[state] = state_starts[n_seen]
        if count:
            state_starts[n_seen + 1] = state_starts[n_seen] + count
            n_seen += 1
    rows = np.empty(n_rows, np.uint32)  # place: the row that goes there
    for row in range(n_rows):
        rows[next_places[child_codes[row]]] = row
        next_places[child_codes[row]] += 1

    terms = np.empty((count_terms(design, parents, widths), n_rows))
    term = 0
    for parent in parents:
        for own in range(terms_at(design, parent, widths[parent])):
            if widths[parent] == FREE:
                codes = design.codes[design.line[parent]]
                for place in range(n_rows):
                    terms[term, place] = codes[rows[place]] == own + 1
            else:
                values = design.values[design.first_shape[parent] + own]
                for place in range(n_rows):
                    terms[term, place] = values[rows[place]]
            term += 1
    return terms, state_starts[: n_seen + 1]
