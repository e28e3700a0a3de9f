"""For each extension in a batch, count by the cheapest method that fits, and summarise the tables."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inline_kernel, inner_kernel, kernel
from ..protocols import Extensions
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
from .penalties import Penalty, penalty_of
from .summaries import (
    BDEU,
    BDS,
    K2,
    LEAST_PRIOR,
    MUTUAL_INFORMATION,
    Dirichlet,
    dirichlet,
    dirichlet_by_rows,
    divergence,
    likelihood,
)

_N_LABELS, _N_SEEN_CELLS, _IS_SORTED = range(3)


@inner_kernel
def _dense_cells(n_rows: int) -> int:
    return 4 * n_rows + 4096


class Workspace(NamedTuple):
    """One thread's scratch arrays. Fresh ones for each call would cost page faults that grow with the rows."""

    cells: np.ndarray  # 2 x cell x word: the rows of each (stratum, child state)
    sizes: np.ndarray  # cell
    cell_heights: np.ndarray  # stratum: its cells
    strata: np.ndarray  # row
    cell_of_row: np.ndarray  # row
    order: np.ndarray  # the rows, by stratum
    ends: np.ndarray  # stratum: where its rows end in `order`
    places: np.ndarray  # 2 x state
    margins: np.ndarray  # 2 x state
    totals: np.ndarray  # parent configuration
    small: np.ndarray  # count: a table of log rising factorials
    seen_cell_of_row: np.ndarray  # row: `cell_of_row`, numbering only the cells that occur
    urns: np.ndarray  # 2 x cell; zeros between uses
    made: np.ndarray  # of the current family: its labels, seen cells and order. 0 until first needed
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
            made=np.zeros(3, np.int64),
            tables=Tables(
                np.empty(max(n_counts, _dense_cells.py_func(n_rows)), np.uint32),
                np.empty(n_rows, np.int32),
                np.empty(n_rows, np.int32),
            ),
        )


class _Family(NamedTuple):
    child: int
    parents: np.ndarray
    height: int  # the child's states
    configurations: float
    log_configurations: float
    n_bitset_strata: int
    n_bitset_cells: int  # 0 where popcounts would not pay


@inline_kernel
def _begin_family(codes: Codes, workspace: Workspace, child: int, parents: np.ndarray) -> _Family:
    configurations, log_configurations = 1.0, 0.0
    for parent in parents:
        configurations *= codes.n_states[parent]
        log_configurations += math.log(codes.n_states[parent])
    n_strata, n_cells = split_into_bitsets(
        codes, child, parents, workspace.cells, workspace.sizes, workspace.cell_heights
    )
    workspace.made[_N_LABELS] = workspace.made[_N_SEEN_CELLS] = workspace.made[_IS_SORTED] = 0
    return _Family(child, parents, codes.n_states[child], configurations, log_configurations, n_strata, n_cells)


@inline_kernel
def _count_by_popcount(codes: Codes, workspace: Workspace, family: _Family, extra: int) -> int:
    """Returns the number of strata, or 0 where this method does not fit."""
    n_cells, width, first, tables = (
        family.n_bitset_cells,
        codes.n_states[extra],
        codes.first_bitset[extra],
        workspace.tables,
    )
    if n_cells == 0 or first == NONE or n_cells * (width - 1) > codes.max_popcount_cells:
        return 0
    count_by_popcount(
        workspace.cells[0], workspace.sizes[:n_cells], codes.bitsets[first : first + width], tables.counts
    )
    for stratum in range(family.n_bitset_strata):
        tables.heights[stratum], tables.widths[stratum] = workspace.cell_heights[stratum], width
    return family.n_bitset_strata


@inline_kernel
def _label_rows(codes: Codes, workspace: Workspace, family: _Family) -> None:
    if workspace.made[_N_LABELS] == 0:
        strata, values = workspace.strata, codes.values[family.child]
        scratch = workspace.tables.counts[: _dense_cells(len(values))]
        workspace.made[_N_LABELS] = label_strata(codes, family.parents, strata, scratch)
        for row in range(len(values)):
            workspace.cell_of_row[row] = strata[row] * np.uint32(family.height) + values[row]


@inline_kernel
def _dirichlet_if_sparse(
    codes: Codes, workspace: Workspace, family: _Family, extra: int, given: Dirichlet
) -> tuple[float, float]:
    """The summary, row by row. Zeros where most cells are filled, so that tables are quicker."""
    height, width, made, seen = family.height, codes.n_states[extra], workspace.made, workspace.seen_cell_of_row
    prior = height if given.kind == K2 else given.sample_size / family.configurations / width
    n_strata = made[_N_LABELS]
    if given.kind == BDS or prior <= LEAST_PRIOR or 2 * n_strata * height * width <= len(seen):
        return 0.0, 0.0
    if made[_N_SEEN_CELLS] == 0:
        for row in range(len(seen)):
            seen[row] = workspace.cell_of_row[row]
        made[_N_SEEN_CELLS] = renumber(seen, workspace.tables.counts[: _dense_cells(len(seen))], n_strata * height)
    if max(made[_N_SEEN_CELLS], n_strata) * width > workspace.urns.shape[1]:
        return 0.0, 0.0
    return dirichlet_by_rows(seen, workspace.strata, codes.values[extra], width, prior, height, workspace.urns)


@inline_kernel
def _count_by_rows(codes: Codes, workspace: Workspace, family: _Family, extra: int) -> int:
    """Returns the number of strata, or minus the number of counts that the workspace would have to hold."""
    height, width, tables, values = family.height, codes.n_states[extra], workspace.tables, codes.values[extra]
    n_strata = workspace.made[_N_LABELS]
    if n_strata * height * width <= _dense_cells(len(values)):
        count_by_histogram(workspace.cell_of_row, values, width, tables.counts[: n_strata * height * width])
        for stratum in range(n_strata):
            tables.heights[stratum], tables.widths[stratum] = height, width
        return n_strata
    if not workspace.made[_IS_SORTED]:
        sort_by_stratum(workspace.strata, workspace.ends[:n_strata], workspace.order)
        workspace.made[_IS_SORTED] = True
    needed = min(n_strata * height * width, len(values) * min(height, width))
    if len(tables.counts) < needed:
        return -needed
    count_by_stratum(
        workspace.order, workspace.ends[:n_strata], codes.values[family.child], values, workspace.places, tables
    )
    return n_strata


@inline_kernel
def _dirichlet(
    workspace: Workspace, family: _Family, n_strata: int, width: int, prior: Dirichlet
) -> tuple[float, float]:
    log_prior = math.log(family.height if prior.kind == K2 else prior.sample_size)
    if prior.kind == BDEU:
        log_prior -= family.log_configurations + math.log(width)
    tables, is_spread = workspace.tables, prior.kind == BDS
    return dirichlet(tables, n_strata, log_prior, family.height, is_spread, workspace.totals, workspace.small)


@kernel
def summarise(
    codes: Codes,
    workspace: Workspace,
    batch: Extensions,
    floors: np.ndarray,
    penalty: Penalty | None,
    prior: Dirichlet | None,
    test: int | None,
    n_log_n: np.ndarray,
    first: int,
    stop: int,
    out: np.ndarray,
) -> int:
    """Fill `out[:, first:stop]`. Two of `penalty`, `prior` and `test` are None, and Numba compiles only the third.

    Returns 0, or else the larger number of counts that the workspace must hold for this batch.
    """
    base, last = 0, first
    while last < stop:
        while batch.start[base + 1] <= last:
            base += 1
        first, last = last, min(stop, batch.start[base + 1])
        family = _begin_family(codes, workspace, np.int64(batch.children[base]), batch.parents[base])
        for at in range(first, last):
            extra = np.int64(batch.extra[at])
            width, charge = codes.n_states[extra], 0.0
            if penalty is not None:
                charge = penalty_of(
                    penalty, (len(n_log_n) - 1) / penalty.share, family.configurations * width, family.height
                )
                if -charge <= floors[base]:
                    out[0, at] = -np.inf
                    continue
                charge *= penalty.share
            n_strata = _count_by_popcount(codes, workspace, family, extra)
            if n_strata == 0:
                _label_rows(codes, workspace, family)
                if prior is not None:
                    out[0, at], out[1, at] = _dirichlet_if_sparse(codes, workspace, family, extra, prior)
                    if out[1, at] > 0:
                        continue
                n_strata = _count_by_rows(codes, workspace, family, extra)
                if n_strata < 0:
                    return -n_strata
            if penalty is not None:
                fit, out[1, at], n_filled = likelihood(workspace.tables, n_strata, n_log_n)
                is_too_thin = n_filled > penalty.most_filled and family.configurations * width > 1
                out[0, at] = -np.inf if is_too_thin else fit - charge
            if prior is not None:
                out[0, at], out[1, at] = _dirichlet(workspace, family, n_strata, width, prior)
            if test is not None:
                out[0, at], out[1, at] = divergence(workspace.tables, n_strata, test, n_log_n, workspace.margins)
                if test == MUTUAL_INFORMATION:
                    out[1, at] = min(family.configurations, 1e200) * (family.height - 1) * (width - 1)
    return 0
