"""For each extension in a batch, count by the cheapest method that fits, and summarise the tables.

`counting.py` has the methods and defines the terms. A *cell* here is a pair of a stratum and a state of the child.
What depends only on a base is made once, when the first of its extensions needs it.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inline_kernel, inner_kernel, kernel
from ..protocols import Extensions
from .averaged import RisingFactorials, averaged_bdeu
from .counting import (
    BLOCK_ROWS,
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
from .joint import count_jointly, most_joint_counts, take_margin
from .penalties import MOST_CONFIGURATIONS, Penalty, penalty_of
from .summaries import (
    AVERAGED_BDEU,
    BDEU,
    BDS,
    K2,
    LEAST_PRIOR_BY_ROWS,
    MUTUAL_INFORMATION,
    Dirichlet,
    dirichlet,
    dirichlet_by_rows,
    divergence,
    gather_by_rows,
    gather_counts,
    likelihood,
)

# The entries of `Workspace.prepared`.
_N_BITSET_STRATA, _N_BITSET_CELLS, _N_STRATA, _N_FILLED_CELLS, _IS_SORTED = range(5)
_JOINT_FIRST, _JOINT_STOP, _N_JOINT_COUNTS = range(5, 8)

_MOST_TABULATED_COUNTS = 64  # for log rising factorials; a longer table takes more time to fill than it saves
_RUNNING_COUNTS_PER_ROW = 32  # a family that needs more is counted into tables instead
_MOST_RUNNING_COUNTS = 2**19  # more would leave the cache


@inner_kernel
def _most_histogram_cells(n_rows: int) -> int:
    """Return the size beyond which clearing and reading a histogram costs more than sorting the rows."""
    return 4 * n_rows + 4096


class Workspace(NamedTuple):
    """One thread's scratch arrays. Fresh ones for each call would cost page faults that grow with the rows."""

    # For popcounts.
    cell_bitsets: np.ndarray  # (2, n_cells, n_words): the rows of each cell, and room to split them
    cell_sizes: np.ndarray  # (n_cells,)
    cells_per_stratum: np.ndarray  # (n_cells,)
    # For the joint histogram.
    block_places: np.ndarray  # (BLOCK_ROWS,)
    joint_counts: np.ndarray  # (most_joint_counts,): of the extensions from `_JOINT_FIRST` to `_JOINT_STOP`
    # For the plain histogram, and the pass in order of stratum.
    stratum_of_row: np.ndarray  # (n_rows,)
    cell_of_row: np.ndarray  # (n_rows,)
    block_entries: np.ndarray  # (BLOCK_ROWS,)
    sorted_rows: np.ndarray  # (n_rows,), in order of stratum
    stratum_ends: np.ndarray  # (n_rows,): where each stratum ends in `sorted_rows`
    state_numbers: np.ndarray  # (2, most_states); zeros between uses
    # For the summaries.
    margins: np.ndarray  # (2, most_states)
    totals: np.ndarray  # (n_rows + 1,): the count of each parent configuration that occurs
    filled: np.ndarray  # (n_rows + 1,): the count of each cell that has rows
    log_rising: np.ndarray  # (_MOST_TABULATED_COUNTS,)
    factorials: RisingFactorials
    filled_cell_of_row: np.ndarray  # (n_rows,): like `cell_of_row`, but numbering only the cells that have rows
    running_counts: np.ndarray  # (2, n_running_counts); zeros between uses
    # What has been made for the current base. An entry is 0 until that is first needed.
    prepared: np.ndarray  # (8,)
    tables: Tables

    @classmethod
    def of(cls, codes: Codes, n_counts: int = 0) -> "Workspace":
        """Allocate a workspace whose tables hold at least `n_counts` counts."""
        n_rows = codes.values.shape[1]
        n_words = codes.bitsets.shape[1]
        n_cells = codes.max_popcount_cells
        most_states = codes.n_states.max()
        n_running_counts = min(_RUNNING_COUNTS_PER_ROW * n_rows, _MOST_RUNNING_COUNTS)
        return cls(
            cell_bitsets=np.empty((2, n_cells, n_words), np.uint64),
            cell_sizes=np.empty(n_cells, np.int64),
            cells_per_stratum=np.empty(n_cells, np.int32),
            block_places=np.empty(BLOCK_ROWS, np.uint16),
            joint_counts=np.empty(most_joint_counts(n_rows), np.uint32),
            stratum_of_row=np.empty(n_rows, np.uint32),
            cell_of_row=np.empty(n_rows, np.uint32),
            block_entries=np.empty(BLOCK_ROWS, np.uint32),
            sorted_rows=np.empty(n_rows, np.uint32),
            stratum_ends=np.empty(n_rows, np.uint32),
            state_numbers=np.zeros((2, most_states), np.uint32),
            margins=np.empty((2, most_states), np.uint32),
            totals=np.empty(n_rows + 1, np.uint32),
            filled=np.empty(n_rows + 1, np.uint32),
            log_rising=np.empty(_MOST_TABULATED_COUNTS),
            factorials=RisingFactorials.empty(),
            filled_cell_of_row=np.empty(n_rows, np.uint32),
            running_counts=np.zeros((2, n_running_counts), np.uint32),
            prepared=np.zeros(8, np.int64),
            tables=Tables(
                counts=np.empty(max(n_counts, _most_histogram_cells.py_func(n_rows)), np.uint32),
                heights=np.empty(n_rows, np.int32),
                widths=np.empty(n_rows, np.int32),
            ),
        )


class _Family(NamedTuple):
    """A base of the batch, with the numbers that all its extensions share."""

    child: int
    parents: np.ndarray
    height: int  # the number of the child's states
    n_configurations: float  # of the parents, whether or not they occur
    log_configurations: float  # stays finite where the number itself overflows
    has_bitsets: bool  # for the child and for every parent


@inline_kernel
def _begin_family(codes: Codes, workspace: Workspace, child: int, parents: np.ndarray) -> _Family:
    """Describe the base, and forget what was prepared for the last one."""
    n_configurations = 1.0
    log_configurations = 0.0
    has_bitsets = codes.first_bitset[child] != NONE
    for parent in parents:
        n_configurations *= codes.n_states[parent]
        log_configurations += math.log(codes.n_states[parent])
        has_bitsets &= codes.first_bitset[parent] != NONE
    for entry in range(len(workspace.prepared)):
        workspace.prepared[entry] = 0
    return _Family(child, parents, codes.n_states[child], n_configurations, log_configurations, has_bitsets)


@inline_kernel
def _count_by_popcount(codes: Codes, workspace: Workspace, family: _Family, extra: int) -> int:
    """Fill the tables and return the number of strata, or return 0 if this method does not fit."""
    width = codes.n_states[extra]
    first_bitset = codes.first_bitset[extra]
    n_popcounts = family.n_configurations * family.height * max(1, width - 1)
    if not family.has_bitsets or first_bitset == NONE or n_popcounts > codes.max_popcount_cells:
        return 0

    prepared = workspace.prepared
    cells = workspace.cell_bitsets
    if prepared[_N_BITSET_CELLS] == 0:
        prepared[_N_BITSET_STRATA], prepared[_N_BITSET_CELLS] = split_into_bitsets(
            codes, family.child, family.parents, cells, workspace.cell_sizes, workspace.cells_per_stratum
        )
    n_cells = prepared[_N_BITSET_CELLS]
    tables = workspace.tables
    extra_bitsets = codes.bitsets[first_bitset : first_bitset + width]
    count_by_popcount(cells[0], workspace.cell_sizes[:n_cells], extra_bitsets, tables.counts)
    n_strata = prepared[_N_BITSET_STRATA]
    for stratum in range(n_strata):
        tables.heights[stratum] = workspace.cells_per_stratum[stratum]
        tables.widths[stratum] = width
    return n_strata


@inline_kernel
def _count_as_margin(codes: Codes, workspace: Workspace, family: _Family, extras: np.ndarray, extension: int) -> int:
    """Fill the tables for `extras[extension]` and return the number of strata, or return 0 if this method does not fit.

    The rest of `extras` extends the same base. As many of those as fit are counted too, ahead of their turn, and so
    also some that will not be needed.
    """
    width = codes.n_states[extras[extension]]
    joint = workspace.joint_counts
    has_room_to_share = family.n_configurations * family.height * width**2 <= len(joint)  # with an equally wide one
    if not has_room_to_share:
        return 0

    n_strata = int(family.n_configurations)
    n_counts = n_strata * family.height * width
    prepared = workspace.prepared
    if extension >= prepared[_JOINT_STOP]:
        n_joint_counts = n_counts
        stop = extension + 1
        while stop < len(extras) and n_joint_counts * codes.n_states[extras[stop]] <= len(joint):
            n_joint_counts *= codes.n_states[extras[stop]]
            stop += 1
        scratch = workspace.block_places
        count_jointly(codes, family.parents, family.child, extras[extension:stop], scratch, joint[:n_joint_counts])
        prepared[_JOINT_FIRST] = extension
        prepared[_JOINT_STOP] = stop
        prepared[_N_JOINT_COUNTS] = n_joint_counts

    tables = workspace.tables
    counted = extras[prepared[_JOINT_FIRST] : prepared[_JOINT_STOP]]
    kept = extension - prepared[_JOINT_FIRST]
    take_margin(codes, joint[: prepared[_N_JOINT_COUNTS]], counted, kept, tables.counts[:n_counts])
    for stratum in range(n_strata):
        tables.heights[stratum] = family.height
        tables.widths[stratum] = width
    return n_strata


@inline_kernel
def _label_rows(codes: Codes, workspace: Workspace, family: _Family) -> None:
    """Give each row its stratum and its cell, unless that is done already."""
    if workspace.prepared[_N_STRATA] == 0:
        strata = workspace.stratum_of_row
        child_values = codes.values[family.child]
        scratch = workspace.tables.counts[: _most_histogram_cells(len(child_values))]
        workspace.prepared[_N_STRATA] = label_strata(codes, family.parents, strata, scratch)
        for row in range(len(child_values)):
            workspace.cell_of_row[row] = strata[row] * np.uint32(family.height) + child_values[row]


@inline_kernel
def _dirichlet_if_sparse(
    codes: Codes, workspace: Workspace, family: _Family, extra: int, prior: Dirichlet
) -> tuple[float, float]:
    """Return the Dirichlet summary, found row by row. Return zeros if that cannot be done, or tables are quicker."""
    height = family.height
    width = codes.n_states[extra]
    prepared = workspace.prepared
    n_strata = prepared[_N_STRATA]
    cells = workspace.filled_cell_of_row
    n_rows = len(cells)
    prior_count = height if prior.kind == K2 else prior.sample_size / family.n_configurations / width
    n_cells = n_strata * height * width
    if prior.kind == AVERAGED_BDEU:
        suits = n_cells > 2 * n_rows  # it takes more passes over the rows than the others do
    else:
        suits = 2 * n_cells > n_rows and prior.kind != BDS and prior_count > LEAST_PRIOR_BY_ROWS
    if not suits:
        return 0.0, 0.0

    if prepared[_N_FILLED_CELLS] == 0:
        for row in range(n_rows):
            cells[row] = workspace.cell_of_row[row]
        scratch = workspace.tables.counts[: _most_histogram_cells(n_rows)]
        prepared[_N_FILLED_CELLS] = renumber(cells, scratch, n_strata * height)
    if max(prepared[_N_FILLED_CELLS], n_strata) * width > workspace.running_counts.shape[1]:
        return 0.0, 0.0
    strata = workspace.stratum_of_row
    running_counts = workspace.running_counts
    if prior.kind != AVERAGED_BDEU:
        return dirichlet_by_rows(cells, strata, codes.values[extra], width, prior_count, height, running_counts)
    n_filled = gather_by_rows(cells, codes.values[extra], width, running_counts[0], workspace.filled)
    n_totals = gather_by_rows(strata, codes.values[extra], width, running_counts[0], workspace.totals)
    n_configurations = min(family.n_configurations * width, MOST_CONFIGURATIONS)
    filled, totals = workspace.filled[:n_filled], workspace.totals[:n_totals]
    return averaged_bdeu(filled, totals, n_configurations, height, workspace.factorials), float(n_filled)


@inline_kernel
def _count_by_rows(codes: Codes, workspace: Workspace, family: _Family, extra: int) -> int:
    """Fill the tables from the labelled rows, and return the number of strata.

    If the tables do not fit the workspace, return minus the number of counts that it would have to hold.
    """
    height = family.height
    width = codes.n_states[extra]
    tables = workspace.tables
    extra_values = codes.values[extra]
    n_rows = len(extra_values)
    n_strata = workspace.prepared[_N_STRATA]
    n_counts = n_strata * height * width
    if n_counts <= _most_histogram_cells(n_rows):
        counts = tables.counts[:n_counts]
        count_by_histogram(workspace.cell_of_row, extra_values, width, workspace.block_entries, counts)
        for stratum in range(n_strata):
            tables.heights[stratum] = height
            tables.widths[stratum] = width
        return n_strata

    ends = workspace.stratum_ends[:n_strata]
    if not workspace.prepared[_IS_SORTED]:
        sort_by_stratum(workspace.stratum_of_row, ends, workspace.sorted_rows)
        workspace.prepared[_IS_SORTED] = True
    n_counts_needed = min(n_counts, n_rows * min(height, width))
    if len(tables.counts) < n_counts_needed:
        return -n_counts_needed
    child_values = codes.values[family.child]
    count_by_stratum(workspace.sorted_rows, ends, child_values, extra_values, workspace.state_numbers, tables)
    return n_strata


@inline_kernel
def _dirichlet_of_tables(
    workspace: Workspace, family: _Family, n_strata: int, width: int, prior: Dirichlet
) -> tuple[float, float]:
    """Return the Dirichlet summary of the tables that were just filled."""
    n_filled, n_totals = gather_counts(workspace.tables, n_strata, workspace.filled, workspace.totals)
    filled = workspace.filled[:n_filled]
    totals = workspace.totals[:n_totals]
    if prior.kind == AVERAGED_BDEU:
        n_configurations = min(family.n_configurations * width, MOST_CONFIGURATIONS)
        score = averaged_bdeu(filled, totals, n_configurations, family.height, workspace.factorials)
        return score, float(n_filled)

    log_prior = math.log(family.height if prior.kind == K2 else prior.sample_size)
    if prior.kind == BDEU:
        log_prior -= family.log_configurations + math.log(width)
    if prior.kind == BDS:  # it shares the prior among the configurations that occur
        log_prior -= math.log(n_totals)
    return dirichlet(filled, totals, log_prior, family.height, workspace.log_rising), float(n_filled)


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
    """Fill `out[:, first:stop]` with the summaries of those extensions.

    Two of `penalty`, `prior` and `test` are None, and Numba compiles only the branches of the third. Return 0 when
    done. Any other result is the number of counts that the workspace must hold before the call can succeed.
    """
    n_rows = len(n_log_n) - 1
    base = 0
    while first < stop:
        while batch.start[base + 1] <= first:
            base += 1
        base_stop = min(stop, batch.start[base + 1])
        family = _begin_family(codes, workspace, np.int64(batch.children[base]), batch.parents[base])
        for extension in range(first, base_stop):
            extra = np.int64(batch.extra[extension])
            width = codes.n_states[extra]
            n_configurations = family.n_configurations * width

            charge = 0.0
            if penalty is not None:
                charge = penalty_of(penalty, n_rows / penalty.share_of_rows, n_configurations, family.height)
                if -charge <= floors[base]:  # even a perfect fit, with a log-likelihood of 0, would not do
                    out[0, extension] = -np.inf
                    continue
                charge *= penalty.share_of_rows
            if prior is not None:  # noqa: SIM102, since Numba prunes only a test of None that stands alone
                if n_configurations > 1 and n_configurations * family.height > prior.most_cells:
                    out[0, extension] = -np.inf
                    out[1, extension] = np.inf
                    continue

            n_strata = _count_by_popcount(codes, workspace, family, extra)
            if n_strata == 0:
                n_strata = _count_as_margin(codes, workspace, family, batch.extra[:base_stop], extension)
            if n_strata == 0:
                _label_rows(codes, workspace, family)
                if prior is not None:
                    out[0, extension], out[1, extension] = _dirichlet_if_sparse(codes, workspace, family, extra, prior)
                    if out[1, extension] > 0:
                        continue
                n_strata = _count_by_rows(codes, workspace, family, extra)
                if n_strata < 0:
                    return -n_strata

            if penalty is not None:
                log_likelihood, out[1, extension], n_filled = likelihood(workspace.tables, n_strata, n_log_n)
                is_too_thin = n_filled > penalty.most_filled_cells and n_configurations > 1
                out[0, extension] = -np.inf if is_too_thin else log_likelihood - charge
            if prior is not None:
                out[0, extension], out[1, extension] = _dirichlet_of_tables(workspace, family, n_strata, width, prior)
            if test is not None:
                statistic, freedom = divergence(workspace.tables, n_strata, test, n_log_n, workspace.margins)
                if test == MUTUAL_INFORMATION:  # bnlearn counts every state, whether or not it occurs
                    freedom = min(family.n_configurations, MOST_CONFIGURATIONS) * (family.height - 1) * (width - 1)
                out[0, extension] = statistic
                out[1, extension] = freedom
        first = base_stop
    return 0
