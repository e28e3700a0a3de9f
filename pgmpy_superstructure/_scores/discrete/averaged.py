"""BDeu with its marginal likelihood averaged over the equivalent sample size, so that each table is as sharp as its
own counts say.

The likelihood is a sum of *log rising factorials*, lgamma(prior + count) - lgamma(prior): over the table's cells, less
over its parent configurations. The prior of each is the sample size divided by their number. A search meets few such
numbers, so the terms are tabulated for each as they are needed, and most tables then need no logarithm of a count.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.jit import inline_kernel, inner_kernel
from .summaries import log_gamma_of_large

# All equally likely. A small one expects nearly certain outcomes, and a large one even odds. Sizes beyond either end,
# or closer together, gave no truer graphs.
_SAMPLE_SIZES = (1.0, 4.0, 16.0, 64.0)
_N_SIZES = len(_SAMPLE_SIZES)
_N_SLOTS = 251  # a prime, so that products of few states spread over them; with fewer, more terms are made twice
_N_TABULATED = 512  # counts; a table has few larger ones, and their terms would seldom be met again


class RisingFactorials(NamedTuple):
    """Each *slot* holds the terms for one number of parts, be they cells or configurations."""

    n_parts: np.ndarray  # (_N_SLOTS,); 0 while the slot is unused
    n_known: np.ndarray  # (_N_SLOTS,): the counts below this have their terms
    terms: np.ndarray  # (_N_SLOTS, _N_TABULATED, _N_SIZES)
    log_gammas: np.ndarray  # (_N_SLOTS, _N_SIZES), of the prior
    sums: np.ndarray  # (_N_SIZES,): scratch space

    @classmethod
    def empty(cls) -> "RisingFactorials":
        return cls(
            n_parts=np.zeros(_N_SLOTS),
            n_known=np.empty(_N_SLOTS, np.int64),
            terms=np.empty((_N_SLOTS, _N_TABULATED, _N_SIZES)),
            log_gammas=np.empty((_N_SLOTS, _N_SIZES)),
            sums=np.empty(_N_SIZES),
        )


@inline_kernel
def _slot_of(factorials: RisingFactorials, n_parts: float) -> int:
    """Return the slot of this number of parts, which it takes over from any other."""
    slot = int(min(n_parts, 2.0**62)) % _N_SLOTS
    if factorials.n_parts[slot] != n_parts:
        factorials.n_parts[slot] = n_parts
        factorials.n_known[slot] = 1
        for size in range(_N_SIZES):
            factorials.terms[slot, 0, size] = 0.0
            factorials.log_gammas[slot, size] = math.lgamma(_SAMPLE_SIZES[size] / n_parts)
    return slot


@inner_kernel
def _add_terms(factorials: RisingFactorials, counts: np.ndarray, n_parts: float, sign: float) -> None:
    """Add the log rising factorials of these counts to `factorials.sums`."""
    slot = _slot_of(factorials, n_parts)
    terms = factorials.terms[slot]
    largest = 0
    has_large_counts = False
    for count in counts:
        largest = max(largest, count if count < _N_TABULATED else 0)
        has_large_counts |= count >= _N_TABULATED
    for count in range(factorials.n_known[slot], largest + 1):
        for size in range(_N_SIZES):
            terms[count, size] = terms[count - 1, size] + math.log(_SAMPLE_SIZES[size] / n_parts + (count - 1))
        factorials.n_known[slot] = count + 1

    first = second = third = fourth = 0.0  # a sum for each size, so that one pass makes them all
    for count in counts:
        place = np.uint64(count if count < _N_TABULATED else 0)
        first += terms[place, 0]
        second += terms[place, 1]
        third += terms[place, 2]
        fourth += terms[place, 3]
    for size, total in enumerate((first, second, third, fourth)):
        factorials.sums[size] += sign * total

    if not has_large_counts:
        return
    for count in counts:
        if count >= _N_TABULATED:
            for size in range(_N_SIZES):
                log_gamma = log_gamma_of_large(_SAMPLE_SIZES[size] / n_parts + count)
                factorials.sums[size] += sign * (log_gamma - factorials.log_gammas[slot, size])


@inner_kernel
def averaged_bdeu(
    filled: np.ndarray, totals: np.ndarray, n_configurations: float, n_child_states: int, factorials: RisingFactorials
) -> float:
    """Return the log marginal likelihood of the counts that `gather_counts` gave."""
    sums = factorials.sums
    sums[:] = 0.0
    _add_terms(factorials, filled, n_configurations * n_child_states, 1.0)
    _add_terms(factorials, totals, n_configurations, -1.0)
    greatest = -np.inf
    for log_likelihood in sums:
        greatest = max(greatest, log_likelihood)
    relative_sum = 0.0
    for log_likelihood in sums:
        relative_sum += math.exp(log_likelihood - greatest)
    return greatest + math.log(relative_sum / _N_SIZES)
