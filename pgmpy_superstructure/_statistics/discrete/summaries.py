"""What scores and tests need from contingency tables: two numbers for each extension in a batch."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.jit import inner_kernel, kernel
from ..protocols import NONE, Extensions
from .counting import (
    Codes,
    Tables,
    count_by_histogram,
    count_by_popcount,
    count_by_stratum,
    label_strata,
    renumber,
    sort_by_stratum,
    split_into_bitsets,
)

# Scores. The second number is the by-product that their bounds use.
PENALISED_LIKELIHOOD = 0  # sum of n log n over parent configurations
BDEU, BDS, K2 = 1, 2, 3  # non-empty cells
# Tests. The second number is the degrees of freedom.
MUTUAL_INFORMATION, G_SQUARED, CHI_SQUARED = 4, 5, 6

_ROWS_A_PRODUCT, _LEAST_PRIOR = 16, 1e-10  # together, they keep a product within the range of floats


@inner_kernel
def _dense_cells(n_rows: int) -> int:
    return 4 * n_rows + 4096


class Workspace(NamedTuple):
    """One thread's scratch arrays. Fresh ones for each call would cost page faults that grow with the rows."""

    cells: np.ndarray
    sizes: np.ndarray
    cell_heights: np.ndarray
    strata: np.ndarray
    cell_of_row: np.ndarray
    order: np.ndarray
    ends: np.ndarray
    places: np.ndarray
    margins: np.ndarray
    totals: np.ndarray
    small: np.ndarray
    seen_cell_of_row: np.ndarray
    urns: np.ndarray  # zeros between uses
    tables: Tables

    @classmethod
    def of(cls, codes: Codes, n_counts: int = 0) -> "Workspace":
        n_rows, n_cells, most_states = codes.values.shape[1], codes.max_popcount_cells + 1, codes.n_states.max()
        return cls(
            cells=np.empty((2, n_cells, codes.bitsets.shape[1]), np.uint64),
            sizes=np.empty(n_cells, np.int64),
            cell_heights=np.empty(n_cells, np.int32),
            strata=np.empty(n_rows, np.uint32),
            cell_of_row=np.empty(n_rows, np.uint32),
            order=np.empty(n_rows, np.uint32),
            ends=np.empty(n_rows, np.uint32),
            places=np.zeros((2, most_states), np.uint32),
            margins=np.empty((2, most_states), np.uint32),
            totals=np.empty(n_rows + 1, np.uint32),
            small=np.empty(64),
            seen_cell_of_row=np.empty(n_rows, np.uint32),
            urns=np.zeros((2, min(32 * n_rows, 2**19)), np.uint32),
            tables=Tables(
                np.empty(max(n_counts, _dense_cells.py_func(n_rows)), np.uint32),
                np.empty(n_rows, np.int32),
                np.empty(n_rows, np.int32),
            ),
        )


@inner_kernel
def _likelihood(tables: Tables, n_strata: int, n_log_n: np.ndarray) -> tuple[float, float]:
    counts, heights, widths = tables
    cells = configurations = 0.0
    offset = 0
    for stratum in range(n_strata):
        height, width = heights[stratum], widths[stratum]
        for column in range(width):
            total, partial = 0, 0.0
            for line in range(height):
                count = counts[np.uint64(offset + line * width + column)]
                total += count
                partial += n_log_n[count]
            cells += partial
            configurations += n_log_n[np.uint64(total)]
        offset += height * width
    return cells - configurations, configurations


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
def _dirichlet(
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
def _dirichlet_by_rows(
    cells: np.ndarray, strata: np.ndarray, extra: np.ndarray, width: int, prior: float, height: int, urns: np.ndarray
) -> tuple[float, float]:
    """`_dirichlet` as the product of each row's chance given the earlier rows, which never visits an empty cell."""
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
def _divergence(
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


@kernel
def summarise(
    codes: Codes,
    workspace: Workspace,
    batch: Extensions,
    floors: np.ndarray,
    summary: int,
    weight: float,
    n_log_n: np.ndarray,
    first: int,
    stop: int,
    out: np.ndarray,
) -> int:
    """Fill `out[:, first:stop]`. `weight` is the penalty per parameter, or the equivalent sample size.

    Returns 0, or else the larger number of counts that the workspace must hold for this batch.
    """
    values, n_states, bitsets, first_bitset, max_popcount_cells = codes
    cells, sizes, cell_heights, strata, cell_of_row, order, ends, places, margins, totals, small = workspace[:11]
    seen_cell_of_row, urns, tables = workspace[11:]
    counts, heights, widths = tables
    n_rows, dense_cells = values.shape[1], _dense_cells(values.shape[1])

    base = 0
    while first < stop:
        while batch.start[base + 1] <= first:
            base += 1
        child, parents = np.int64(batch.children[base]), batch.parents[base]
        height, log_configurations, configurations = n_states[child], 0.0, 1.0
        for parent in parents:
            configurations *= n_states[parent]
            log_configurations += math.log(n_states[parent])
        n_bitset_strata, n_cells = split_into_bitsets(codes, child, parents, cells, sizes, cell_heights)
        n_labels, n_seen_cells, is_sorted = 0, 0, False  # labels and their order are made when first needed
        last = min(stop, batch.start[base + 1])
        for at in range(first, last):
            extra = batch.extra[at]
            width = n_states[extra]
            penalty = weight * configurations * width * (height - 1) if weight > 0 and height > 1 else 0.0
            if summary == PENALISED_LIKELIHOOD and -penalty <= floors[base]:
                out[0, at] = -np.inf
                continue
            if n_cells > 0 and first_bitset[extra] != NONE and n_cells * (width - 1) <= max_popcount_cells:
                states = bitsets[first_bitset[extra] : first_bitset[extra] + width]
                count_by_popcount(cells[0], sizes[:n_cells], states, counts)
                n_strata = n_bitset_strata
                for stratum in range(n_strata):
                    heights[stratum], widths[stratum] = cell_heights[stratum], width
            else:
                if n_labels == 0:
                    n_labels = label_strata(codes, parents, strata, counts[:dense_cells])
                    child_values = values[child]
                    for row in range(n_rows):
                        cell_of_row[row] = strata[row] * np.uint32(height) + child_values[row]
                n_strata = n_labels
                prior = height if summary == K2 else weight / configurations / width
                if summary in (BDEU, K2) and prior > _LEAST_PRIOR and 2 * n_strata * height * width > n_rows:
                    if n_seen_cells == 0:
                        for row in range(n_rows):
                            seen_cell_of_row[row] = cell_of_row[row]
                        n_seen_cells = renumber(seen_cell_of_row, counts[:dense_cells], n_strata * height)
                    if max(n_seen_cells, n_strata) * width <= urns.shape[1]:
                        by_rows = seen_cell_of_row, strata, values[extra], width, prior, height, urns
                        out[0, at], out[1, at] = _dirichlet_by_rows(*by_rows)
                        continue
                if n_strata * height * width <= dense_cells:
                    count_by_histogram(cell_of_row, values[extra], width, counts[: n_strata * height * width])
                    for stratum in range(n_strata):
                        heights[stratum], widths[stratum] = height, width
                else:
                    if not is_sorted:
                        sort_by_stratum(strata, ends[:n_strata], order)
                        is_sorted = True
                    needed = min(n_strata * height * width, n_rows * min(height, width))
                    if len(counts) < needed:
                        return needed
                    count_by_stratum(order, ends[:n_strata], values[child], values[extra], places, tables)

            if summary == PENALISED_LIKELIHOOD:
                value, detail = _likelihood(tables, n_strata, n_log_n)
                value -= penalty
            elif summary <= K2:
                log_prior = math.log(height if summary == K2 else weight)
                if summary == BDEU:
                    log_prior -= log_configurations + math.log(width)
                value, detail = _dirichlet(tables, n_strata, log_prior, height, summary == BDS, totals, small)
            else:
                value, detail = _divergence(tables, n_strata, summary, n_log_n, margins)
                if summary == MUTUAL_INFORMATION:
                    detail = min(configurations, 1e200) * (height - 1) * (width - 1)
            out[0, at], out[1, at] = value, detail
        first = last
    return 0
