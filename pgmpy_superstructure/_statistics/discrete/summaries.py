"""What scores and tests need from contingency tables: two numbers for each.

The second is the sum of n log n over parent configurations for a likelihood, the number of filled cells for a Dirichlet
score, and the degrees of freedom for a test.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.jit import inner_kernel
from .counting import Tables

BDEU, BDS, K2 = range(3)
MUTUAL_INFORMATION, G_SQUARED, CHI_SQUARED = range(3)

_ROWS_A_PRODUCT, LEAST_PRIOR = 16, 1e-10  # together, they keep a product within the range of floats


class Dirichlet(NamedTuple):
    kind: int
    sample_size: float


@inner_kernel
def likelihood(tables: Tables, n_strata: int, n_log_n: np.ndarray) -> tuple[float, float, int]:
    """Also gives the number of filled cells."""
    counts, heights, widths = tables
    cells = configurations = 0.0
    offset = n_filled = 0
    for stratum in range(n_strata):
        height, width = heights[stratum], widths[stratum]
        for column in range(width):
            total, partial = 0, 0.0
            for line in range(height):
                count = counts[np.uint64(offset + line * width + column)]
                total += count
                partial += n_log_n[count]
                n_filled += count > 0
            cells += partial
            configurations += n_log_n[np.uint64(total)]
        offset += height * width
    return cells - configurations, configurations, n_filled


@inner_kernel
def _sum_log_rising(counts: np.ndarray, log_prior: float, small: np.ndarray) -> tuple[float, int]:
    """The sum of lgamma(prior + count) - lgamma(prior), and the number of counts above 0.

    It starts from the prior's logarithm and never subtracts lgamma(prior), so a vanishing prior loses nothing.
    """
    prior, largest = math.exp(log_prior), 0
    for count in counts:
        largest = max(largest, count)
    n_small = min(largest + 1, len(small), max(12, len(counts) // 2))
    small[0], small[1] = 0.0, log_prior
    for count in range(2, n_small):
        small[count] = small[count - 1] + math.log(prior + count - 1)
    constant = 0.5 * math.log(2 * math.pi) + log_prior - math.lgamma(prior + 1)
    total, n_positive = 0.0, 0
    for count in counts:
        n_positive += count > 0
        if count < n_small:
            total += small[count]
        else:  # Stirling's series, good to 1e-12 from 12 up
            x = prior + count
            inverse = 1.0 / x
            square = inverse * inverse
            series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680))))
            total += (x - 0.5) * math.log(x) - x + series + constant
    return total, n_positive


@inner_kernel
def dirichlet(
    tables: Tables, n_strata: int, log_prior: float, n_states: int, spread: bool, totals: np.ndarray, small: np.ndarray
) -> tuple[float, float]:
    """The marginal likelihood, for a prior count per configuration or, if `spread`, for all that occur."""
    counts, heights, widths = tables
    n_configurations = n_entries = 0
    for stratum in range(n_strata):
        height, width = heights[stratum], widths[stratum]
        for column in range(width):
            total = 0
            for line in range(height):
                total += counts[np.uint64(n_entries + line * width + column)]
            totals[n_configurations] = total
            n_configurations += total > 0
        n_entries += height * width
    if spread:
        log_prior -= math.log(n_configurations)
    cells, n_cells = _sum_log_rising(counts[:n_entries], log_prior - math.log(n_states), small)
    return cells - _sum_log_rising(totals[:n_configurations], log_prior, small)[0], float(n_cells)


@inner_kernel
def dirichlet_by_rows(
    cells: np.ndarray, strata: np.ndarray, extra: np.ndarray, width: int, prior: float, height: int, urns: np.ndarray
) -> tuple[float, float]:
    """`dirichlet` as the product of each row's chance given the earlier rows, which never visits an empty cell."""
    in_cell, in_configuration, cell_prior = urns[0], urns[1], prior / height
    total, n_cells = 0.0, 0
    for first in range(0, len(cells), _ROWS_A_PRODUCT):
        above = below = 1.0
        for row in range(np.uint64(first), np.uint64(min(first + _ROWS_A_PRODUCT, len(cells)))):
            cell = np.uint64(cells[row] * np.uint32(width) + extra[row])
            configuration = np.uint64(strata[row] * np.uint32(width) + extra[row])
            n_alike, n_all = in_cell[cell], in_configuration[configuration]
            in_cell[cell], in_configuration[configuration] = n_alike + 1, n_all + 1
            above, below = above * (cell_prior + n_alike), below * (prior + n_all)
            n_cells += n_alike == 0
        total += math.log(above / below)
    for row in range(len(cells)):
        in_cell[np.uint64(cells[row] * np.uint32(width) + extra[row])] = 0
        in_configuration[np.uint64(strata[row] * np.uint32(width) + extra[row])] = 0
    return total, float(n_cells)


@inner_kernel
def divergence(
    tables: Tables, n_strata: int, summary: int, n_log_n: np.ndarray, margins: np.ndarray
) -> tuple[float, float]:
    """The test statistic, and the degrees of freedom that the non-empty lines and columns leave."""
    counts, heights, widths = tables
    statistic, freedom, offset = 0.0, 0, 0
    for stratum in range(n_strata):
        height, width = heights[stratum], widths[stratum]
        first, offset = offset, offset + height * width
        if height < 2:
            continue
        for column in range(width):
            margins[1, column] = 0
        total = lines = columns = 0
        information = 0.0
        for line in range(height):
            line_total = 0
            for column in range(width):
                count = counts[np.uint64(first + line * width + column)]
                line_total += count
                margins[1, column] += count
                information += n_log_n[count]
            margins[0, line] = line_total
            total += line_total
            lines += line_total > 0
            information -= n_log_n[line_total]
        for column in range(width):
            columns += margins[1, column] > 0
            information -= n_log_n[margins[1, column]]
        if lines < 2 or columns < 2:
            continue
        freedom += (lines - 1) * (columns - 1)
        yates = summary != MUTUAL_INFORMATION and lines == 2 and columns == 2
        if summary != CHI_SQUARED and not yates:
            statistic += 2 * (information + n_log_n[total])
            continue
        for line in range(height):
            for column in range(width):
                expected = float(margins[0, line]) * margins[1, column] / total
                observed = float(counts[first + line * width + column])
                if yates:
                    observed += max(-0.5, min(0.5, expected - observed))
                if summary == CHI_SQUARED and expected > 0:
                    statistic += (observed - expected) ** 2 / expected
                elif observed > 0:
                    statistic += 2 * observed * math.log(observed / expected)
    return max(statistic, 0.0), float(freedom)
