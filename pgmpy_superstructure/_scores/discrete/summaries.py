"""What scores and tests need from a family's contingency tables: two numbers.

| Summary | First | Second |
|---|---|---|
| Likelihood | The greatest log-likelihood | The sum of n log n over the parent configurations |
| Dirichlet score | The log marginal likelihood | The number of cells that have rows |
| Test | The statistic | The degrees of freedom |

For a score the extra variable is one more parent, so a parent configuration is a stratum with one of its states.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.jit import inline_kernel, inner_kernel
from .counting import Tables

BDEU, BDS, K2, AVERAGED_BDEU = range(4)
MUTUAL_INFORMATION, G_SQUARED, CHI_SQUARED = range(3)

# These two limits together keep a product in `dirichlet_by_rows` within the range of floats.
LEAST_PRIOR_BY_ROWS = 1e-10
_ROWS_PER_PRODUCT = 16  # fewer would need more logarithms

_LEAST_COUNT_FOR_STIRLING = 12  # from here the series is good to 1e-12


class Dirichlet(NamedTuple):
    """The prior of a Dirichlet score."""

    kind: int  # BDEU, BDS, K2, or AVERAGED_BDEU, which `averaged.py` has
    sample_size: float = 0.0  # the equivalent sample size of BDeu or BDs
    most_cells: float = math.inf  # a larger table is ruled out, if it has parents


@inner_kernel
def likelihood(tables: Tables, n_strata: int, n_log_n: np.ndarray) -> tuple[float, float, int]:
    """Return the likelihood's two numbers, and the number of cells that have rows."""
    counts, heights, widths = tables
    over_cells = 0.0  # sums of n log n
    over_configurations = 0.0
    n_filled = 0
    offset = 0
    for stratum in range(n_strata):
        height = heights[stratum]
        width = widths[stratum]
        for extra_state in range(width):
            total = 0
            over_child_states = 0.0
            for child_state in range(height):
                count = counts[np.uint64(offset + child_state * width + extra_state)]
                total += count
                over_child_states += n_log_n[count]
                n_filled += count > 0
            over_cells += over_child_states
            over_configurations += n_log_n[np.uint64(total)]
        offset += height * width
    return over_cells - over_configurations, over_configurations, n_filled


@inline_kernel
def log_gamma_of_large(x: float) -> float:
    """Return lgamma by Stirling's series, which is much quicker. `x` must be at least _LEAST_COUNT_FOR_STIRLING."""
    inverse = 1.0 / x
    square = inverse * inverse
    series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680))))
    return (x - 0.5) * math.log(x) - x + series + 0.5 * math.log(2 * math.pi)


@inner_kernel
def _sum_log_rising(counts: np.ndarray, log_prior: float, log_rising: np.ndarray) -> float:
    """Return the sum of lgamma(prior + count) - lgamma(prior).

    It starts from the prior's logarithm and never subtracts lgamma(prior), so a vanishing prior loses no precision.
    `log_rising` is scratch space, in which the terms for small counts are tabulated.
    """
    prior = math.exp(log_prior)
    largest = 0
    for count in counts:
        largest = max(largest, count)
    worth_tabulating = max(_LEAST_COUNT_FOR_STIRLING, len(counts) // 2)
    n_tabulated = min(largest + 1, len(log_rising), worth_tabulating)
    log_rising[0] = 0.0
    log_rising[1] = log_prior
    for count in range(2, n_tabulated):
        log_rising[count] = log_rising[count - 1] + math.log(prior + count - 1)

    log_gamma_of_prior = math.lgamma(prior + 1) - log_prior
    total = 0.0
    for count in counts:
        if count < n_tabulated:
            total += log_rising[count]
        else:
            total += log_gamma_of_large(prior + count) - log_gamma_of_prior
    return total


@inner_kernel
def gather_counts(tables: Tables, n_strata: int, filled: np.ndarray, totals: np.ndarray) -> tuple[int, int]:
    """Write the counts of the cells that have rows into `filled`, and those of the configurations into `totals`.

    Both are (n_rows + 1,). Return how many each got.
    """
    counts, heights, widths = tables
    n_filled = 0
    n_totals = 0
    offset = 0
    for stratum in range(n_strata):
        height = heights[stratum]
        width = widths[stratum]
        for extra_state in range(width):
            total = 0
            for child_state in range(height):
                count = counts[np.uint64(offset + child_state * width + extra_state)]
                total += count
                filled[np.uint64(n_filled)] = count
                n_filled += count > 0  # an empty cell is overwritten by the next
            totals[np.uint64(n_totals)] = total
            n_totals += total > 0
        offset += height * width
    return n_filled, n_totals


@inner_kernel
def dirichlet(
    filled: np.ndarray, totals: np.ndarray, log_prior: float, n_child_states: int, log_rising: np.ndarray
) -> float:
    """Return the log marginal likelihood of the counts that `gather_counts` gave. `log_rising` is scratch space.

    `log_prior` is the logarithm of each parent configuration's prior count.
    """
    over_cells = _sum_log_rising(filled, log_prior - math.log(n_child_states), log_rising)
    return over_cells - _sum_log_rising(totals, log_prior, log_rising)


@inner_kernel
def dirichlet_by_rows(
    cells: np.ndarray,
    strata: np.ndarray,
    extra: np.ndarray,
    width: int,
    prior: float,
    n_child_states: int,
    running_counts: np.ndarray,
) -> tuple[float, float]:
    """Return a Dirichlet score's two numbers, from the product of each row's probability given the earlier rows.

    This never visits an empty cell. `cells`, `strata` and `extra` have an entry for each row. `running_counts` is
    scratch space that must be zeros, and is left as zeros.
    """
    n_rows = len(cells)
    cell_counts = running_counts[0]
    configuration_counts = running_counts[1]
    cell_prior = prior / n_child_states
    log_likelihood = 0.0
    n_filled = 0
    for first in range(0, n_rows, _ROWS_PER_PRODUCT):
        numerator = 1.0
        denominator = 1.0
        for row in range(np.uint64(first), np.uint64(min(first + _ROWS_PER_PRODUCT, n_rows))):
            cell = np.uint64(cells[row] * np.uint32(width) + extra[row])
            configuration = np.uint64(strata[row] * np.uint32(width) + extra[row])
            n_in_cell = cell_counts[cell]
            n_in_configuration = configuration_counts[configuration]
            cell_counts[cell] = n_in_cell + 1
            configuration_counts[configuration] = n_in_configuration + 1
            numerator *= cell_prior + n_in_cell
            denominator *= prior + n_in_configuration
            n_filled += n_in_cell == 0
        log_likelihood += math.log(numerator / denominator)
    for row in range(n_rows):
        cell_counts[np.uint64(cells[row] * np.uint32(width) + extra[row])] = 0
        configuration_counts[np.uint64(strata[row] * np.uint32(width) + extra[row])] = 0
    return log_likelihood, float(n_filled)


@inner_kernel
def gather_by_rows(
    parts: np.ndarray, extra: np.ndarray, width: int, running_counts: np.ndarray, out: np.ndarray
) -> int:
    """Split each row's part by its `extra` state, write the counts that are not 0 into `out`, and return how many.

    This never visits an empty cell. `running_counts` is scratch space that must be zeros, and is left as zeros.
    """
    for row in range(len(parts)):
        running_counts[np.uint64(parts[row] * np.uint32(width) + extra[row])] += 1
    n_counts = 0
    for row in range(len(parts)):
        place = np.uint64(parts[row] * np.uint32(width) + extra[row])
        count = running_counts[place]
        running_counts[place] = 0
        out[np.uint64(n_counts)] = count
        n_counts += count > 0  # one that an earlier row took is overwritten by the next
    return n_counts


@inner_kernel
def divergence(
    tables: Tables, n_strata: int, test: int, n_log_n: np.ndarray, margins: np.ndarray
) -> tuple[float, float]:
    """Return the test's statistic, and the degrees of freedom of the states that occur in each stratum.

    `margins`, (2, most_states), is scratch space for the totals of the child's states and of the extra variable's.
    """
    counts, heights, widths = tables
    statistic = 0.0
    freedom = 0
    next_offset = 0
    for stratum in range(n_strata):
        height = heights[stratum]
        width = widths[stratum]
        offset = next_offset
        next_offset += height * width
        if height < 2:
            continue

        # One pass finds the margins and most of the mutual information.
        for extra_state in range(width):
            margins[1, extra_state] = 0
        total = 0
        n_child_states = 0
        n_extra_states = 0
        information = 0.0
        for child_state in range(height):
            child_total = 0
            for extra_state in range(width):
                count = counts[np.uint64(offset + child_state * width + extra_state)]
                child_total += count
                margins[1, extra_state] += count
                information += n_log_n[count]
            margins[0, child_state] = child_total
            total += child_total
            n_child_states += child_total > 0
            information -= n_log_n[child_total]
        for extra_state in range(width):
            n_extra_states += margins[1, extra_state] > 0
            information -= n_log_n[margins[1, extra_state]]
        if n_child_states < 2 or n_extra_states < 2:
            continue
        freedom += (n_child_states - 1) * (n_extra_states - 1)

        uses_yates = test != MUTUAL_INFORMATION and n_child_states == 2 and n_extra_states == 2
        if test != CHI_SQUARED and not uses_yates:
            statistic += 2 * (information + n_log_n[total])
            continue

        # Pearson's statistic and Yates' correction need each cell's expected count.
        for child_state in range(height):
            for extra_state in range(width):
                expected = float(margins[0, child_state]) * margins[1, extra_state] / total
                observed = float(counts[offset + child_state * width + extra_state])
                if uses_yates:
                    observed += max(-0.5, min(0.5, expected - observed))
                if test == CHI_SQUARED and expected > 0:
                    statistic += (observed - expected) ** 2 / expected
                elif observed > 0:
                    statistic += 2 * observed * math.log(observed / expected)
    return max(statistic, 0.0), float(freedom)
