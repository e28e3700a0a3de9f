"""Each variable's list of possible parents: everyone or, among thousands of variables, a short list.

A short list holds the variable's relatives in the graph, and those that *screening* finds most correlated with its
residual. Here `columns` is the data, (n_variables, n_rows), scaled so that the product of two is their correlation.
"""

import contextlib
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...._core.constants import NONE
from ...._core.jit import kernel
from ...._core.runtime import OutOfTime
from ...._scores.protocols import Regressions
from ... import effort
from ...problem import Problem
from .fits import REQUIRED, Lists

# The length of a short list. A longer one misses fewer parents, and slows every change of a fit.
_SPARE_PLACES = 16
_PLACES_PER_PARENT = 4  # of the largest family
_MOST_CORRELATIONS = 2**27  # in all lists together, which is 1 GiB
_PLACES_PER_PICK = 3  # the rest are for relatives, and for the variables that picked this one

_PRODUCTS_PER_CALL = 2**30  # a twentieth of a second; more would delay Ctrl-C
_FEWEST_SCREENED_PER_CALL = 16  # children; fewer make the matrix product inefficient
_CELLS_PER_LIST_BLOCK = 2**17  # of data, gathered to correlate lists; more would leave the cache
_CELLS_PER_REGRESSION_BLOCK = 2**18  # the same, to find residuals
_LARGEST_LOG_FACTOR = 100  # of a penalty factor, either way; it keeps every reward well short of REQUIRED

# A higher priority gets a place first. That of a screened variable is its correlation, which is below 1.
_OWN_PRIORITY = 9
_PARENT_PRIORITY = 8
_FAVOURED_PRIORITY = 7  # for an arc that the prior rewards
_CHILD_PRIORITY = 6
_KIN_PRIORITY = 0.2  # for spouses and grandparents, which reversing an arc calls for


class _Picks(NamedTuple):
    """What screening found for each child, strongest first. Both are (n_variables, n_picks)."""

    variables: np.ndarray  # padded with NONE
    strengths: np.ndarray  # absolute correlations


def full_lists(problem: Problem, score: Regressions) -> Lists:
    """Return lists that each hold every variable."""
    variables = np.arange(problem.n_variables)
    listed = np.tile(variables, (len(variables), 1))
    correlations = np.array([sample.matrix for sample in score.samples])
    return _lists(problem, score, listed, own_place=variables, correlations=correlations, matrix_of=score.sample_of)


def short_lists(problem: Problem, score: Regressions, parents: np.ndarray, both_residuals: bool) -> Lists:
    """Return short lists around the graph `parents`.

    Screening correlates a child's residual with the other variables or, if `both_residuals`, with their residuals.
    """
    n_variables = len(parents)
    most_parents = int((parents != NONE).sum(axis=1).max())
    wanted_places = _SPARE_PLACES + _PLACES_PER_PARENT * most_parents
    affordable_places = int((_MOST_CORRELATIONS / n_variables) ** 0.5)
    n_places = max(min(n_variables, wanted_places, affordable_places), most_parents + 2)

    # Each sample's columns, with the children that are regressed on it.
    samples = [(sample.rows, np.flatnonzero(score.sample_of == number)) for number, sample in enumerate(score.samples)]
    shape = (n_variables, n_places // _PLACES_PER_PICK)
    picks = _Picks(np.full(shape, NONE), np.zeros(shape, np.float32))
    with problem.runtime.time_share(effort.SCREENING_SHARE), contextlib.suppress(OutOfTime):
        for columns, children in samples:
            _screen(problem, columns, children, parents, both_residuals, picks)
    listed = _by_priority(problem, _arc_matrix(parents, 1.0), _arc_matrix(picks.variables, picks.strengths), n_places)

    correlations = np.empty((n_variables, n_places, n_places))
    for columns, children in samples:
        block_size = 1 + _CELLS_PER_LIST_BLOCK // (n_places * columns.shape[1])
        for first in range(0, len(children), block_size):
            if most_parents > 0:  # the first lists are made however late, since without them there is no graph
                problem.runtime.check_time()
            block = children[first : first + block_size]
            listed_columns = columns[listed[block]]  # (block_size, n_places, n_rows)
            correlations[block] = listed_columns @ listed_columns.transpose(0, 2, 1)
    own_place = np.zeros(n_variables, np.int64)
    return _lists(problem, score, listed, own_place, correlations, matrix_of=np.arange(n_variables))


def _screen(
    problem: Problem,
    columns: np.ndarray,
    children: np.ndarray,
    parents: np.ndarray,
    both_residuals: bool,
    picks: _Picks,
) -> None:
    """Fill these children's picks with the allowed variables that are most correlated with their residuals."""
    residuals = _residuals(columns, parents)
    others = residuals if both_residuals else columns.astype(np.float32)
    block_size = _FEWEST_SCREENED_PER_CALL + _PRODUCTS_PER_CALL // columns.size
    for first in problem.runtime.progress("Screening", "blocks", iterable=range(0, len(children), block_size)):
        problem.runtime.check_time()
        block = children[first : first + block_size]
        variables = picks.variables[block]
        strengths = picks.strengths[block]
        _pick_strongest(residuals[block] @ others.T, problem.allowed[block], variables, strengths)
        picks.variables[block] = variables
        picks.strengths[block] = strengths


def _residuals(columns: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Return each variable's residual given its parents, scaled like the columns.

    Single precision is enough to rank by, and twice as quick.
    """
    residuals = columns.astype(np.float32)
    n_parents = (parents != NONE).sum(axis=1)
    for size in np.unique(n_parents[n_parents > 0]):
        same_size = np.flatnonzero(n_parents == size)
        n_blocks = 1 + len(same_size) * size * columns.shape[1] // _CELLS_PER_REGRESSION_BLOCK
        for children in np.array_split(same_size, n_blocks):
            design = columns[parents[children, :size]]  # (n_children, size, n_rows)
            targets = columns[children, :, None]  # (n_children, n_rows, 1)
            gram = design @ design.transpose(0, 2, 1) + 1e-12 * np.eye(size)
            coefficients = np.linalg.solve(gram, design @ targets)
            unscaled = (targets - design.transpose(0, 2, 1) @ coefficients)[..., 0]
            residuals[children] = unscaled / np.linalg.norm(unscaled, axis=1, keepdims=True).clip(min=1e-12)
    return residuals


@kernel
def _pick_strongest(correlations: np.ndarray, allowed: np.ndarray, picks: np.ndarray, strengths: np.ndarray) -> None:
    """Keep each child's allowed variables with the largest absolute correlations, in falling order."""
    for child in range(len(correlations)):
        weakest = strengths[child, -1]
        for other in range(correlations.shape[1]):
            strength = abs(correlations[child, other])
            if strength > weakest and allowed[child, other]:
                rank = picks.shape[1] - 1
                while rank > 0 and strengths[child, rank - 1] < strength:
                    picks[child, rank] = picks[child, rank - 1]
                    strengths[child, rank] = strengths[child, rank - 1]
                    rank -= 1
                picks[child, rank] = other
                strengths[child, rank] = strength
                weakest = strengths[child, -1]


def _arc_matrix(parents: np.ndarray, values: np.ndarray | float) -> sparse.csr_array:
    """Return a sparse [child, parent] matrix, from padded rows of parents and a value for each."""
    n_variables = len(parents)
    children, places = np.nonzero(parents != NONE)
    entries = np.broadcast_to(values, parents.shape)[children, places]
    ends = (children, parents[children, places])
    return sparse.csr_array((entries, ends), shape=(n_variables, n_variables), dtype=float)


def _by_priority(problem: Problem, graph: sparse.csr_array, screened: sparse.csr_array, n_places: int) -> np.ndarray:
    """Return the lists, (n_variables, n_places). Each begins with its own variable, which also fills spare places."""
    n_variables = problem.n_variables
    favoured_arcs = problem.score.favoured
    favoured = sparse.csr_array((np.ones(len(favoured_arcs)), tuple(favoured_arcs.T)), shape=graph.shape)
    spouses = graph.T @ graph
    grandparents = graph @ graph
    priorities = _OWN_PRIORITY * sparse.eye_array(n_variables, format="csr")
    for claims in (
        _PARENT_PRIORITY * graph,
        _FAVOURED_PRIORITY * favoured,
        _CHILD_PRIORITY * graph.T,
        _KIN_PRIORITY * (spouses + grandparents).sign(),
        screened,
        screened.T,
    ):
        priorities = priorities.maximum(claims)

    entries = priorities.tocoo()
    is_eligible = problem.allowed[entries.row, entries.col] | (entries.row == entries.col)
    order = np.lexsort((-entries.data, entries.row))
    order = order[is_eligible[order]]
    children = entries.row[order]
    others = entries.col[order]
    places = np.arange(len(order)) - np.searchsorted(children, children)
    has_place = places < n_places
    listed = np.repeat(np.arange(n_variables)[:, None], n_places, axis=1)
    listed[children[has_place], places[has_place]] = others[has_place]
    return listed


def _lists(
    problem: Problem,
    score: Regressions,
    listed: np.ndarray,
    own_place: np.ndarray,
    correlations: np.ndarray,
    matrix_of: np.ndarray,
) -> Lists:
    """Complete the lists with their penalty factors, and with the index of who lists each variable."""
    children = np.arange(len(listed))[:, None]
    log_factors = 2 * score.charges(children, listed) / score.n_rows[:, None]
    factors = np.exp(log_factors.clip(-_LARGEST_LOG_FACTOR, _LARGEST_LOG_FACTOR))
    factors = np.where(problem.allowed[children, listed], factors, np.inf)
    for required in problem.required.T:
        factors[listed == required[:, None]] = REQUIRED

    listers = np.array(np.nonzero(factors < np.inf), np.int32)  # (2, n_entries): the child and the place
    parents = listed[*listers]
    by_parent = np.argsort(parents, kind="stable")
    return Lists(
        listed=listed.astype(np.int32),
        own_place=own_place,
        correlations=correlations,
        matrix_of=matrix_of.astype(np.int64),
        shares_of_rows=score.n_rows / score.n_rows.max(),
        penalty_factors=factors,
        first_lister=np.searchsorted(parents[by_parent], np.arange(len(listed) + 1)),
        listers=np.ascontiguousarray(listers[:, by_parent]),
    )
