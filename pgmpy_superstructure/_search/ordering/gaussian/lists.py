"""Who may be whose parent: everyone, or among thousands of variables a short list that screening fills."""

import contextlib

import numpy as np
from scipy import sparse

from ...._core.constants import NONE
from ...._core.jit import kernel
from ...._core.runtime import OutOfTime
from ...._statistics.protocols import Regressions
from ... import effort
from ...problem import Problem
from .fits import REQUIRED, Lists

_SPARE_PLACES, _PLACES_A_PARENT = 16, 4
_MOST_CELLS = 2**27  # of all lists' correlations: 1 GiB
_PRODUCTS_A_CALL = 2**30  # a twentieth of a second
_LARGEST_EXPONENT = 100  # of a toll; well short of REQUIRED
# Who gets a place first. A screened variable ranks by its correlation, below 1.
_OWN, _PARENT, _FAVOURED, _CHILD, _KIN = 9, 8, 7, 6, 0.2


def full_lists(problem: Problem, score: Regressions) -> Lists:
    variables = np.arange(len(problem.allowed))
    correlations = np.array([sample.matrix for sample in score.samples])
    return _lists(problem, score, np.tile(variables, (len(variables), 1)), variables, correlations, score.sample_of)


def short_lists(problem: Problem, score: Regressions, parents: np.ndarray, both_residuals: bool) -> Lists:
    """Each variable's relatives in the graph, and those that explain most of what its parents do not."""
    n = len(parents)
    most = int((parents != NONE).sum(axis=1).max())
    width = min(n, _SPARE_PLACES + _PLACES_A_PARENT * most, int((_MOST_CELLS / n) ** 0.5))
    width = max(width, most + 2)
    samples = [(sample.rows, np.flatnonzero(score.sample_of == at)) for at, sample in enumerate(score.samples)]
    picks, strengths = np.full((n, width // 3), NONE), np.zeros((n, width // 3), np.float32)
    with problem.runtime.time_share(effort.SCREENING_SHARE), contextlib.suppress(OutOfTime):
        for rows, children in samples:
            _screen(problem, rows, children, parents, both_residuals, picks, strengths)
    listed = _ranked(problem, _arcs(parents, 1.0), _arcs(picks, strengths), width)
    correlations = np.empty((n, width, width))
    for rows, children in samples:
        step = 1 + 2**17 // (width * rows.shape[1])
        for first in range(0, len(children), step):
            if most:  # without the first lists there is no graph at all
                problem.runtime.check_time()
            part = children[first : first + step]
            block = rows[listed[part]]
            correlations[part] = block @ block.transpose(0, 2, 1)
    return _lists(problem, score, listed, np.zeros(n, np.int64), correlations, np.arange(n))


def _screen(
    problem: Problem,
    rows: np.ndarray,
    children: np.ndarray,
    parents: np.ndarray,
    both_residuals: bool,
    picks: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """Fill these children's `picks` and `strengths` with the variables most correlated with their residuals."""
    residuals = _residuals(rows, parents)
    others = residuals if both_residuals else rows.astype(np.float32)
    step = 16 + _PRODUCTS_A_CALL // rows.size
    for first in problem.runtime.progress("Screening", "blocks", iterable=range(0, len(children), step)):
        problem.runtime.check_time()
        part = children[first : first + step]
        own_picks, own_strengths = picks[part], strengths[part]
        _pick_strongest(residuals[part] @ others.T, problem.allowed[part], own_picks, own_strengths)
        picks[part], strengths[part] = own_picks, own_strengths


def _residuals(rows: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Scaled like the rows. Single precision is enough to rank by, and twice as quick."""
    residuals, sizes = rows.astype(np.float32), (parents != NONE).sum(axis=1)
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for children in np.array_split(alike, 1 + len(alike) * size * rows.shape[1] // 2**18):
            design, targets = rows[parents[children, :size]], rows[children, :, None]
            gram = design @ design.transpose(0, 2, 1) + 1e-12 * np.eye(size)
            left = (targets - design.transpose(0, 2, 1) @ np.linalg.solve(gram, design @ targets))[..., 0]
            residuals[children] = left / np.linalg.norm(left, axis=1, keepdims=True).clip(min=1e-12)
    return residuals


@kernel
def _pick_strongest(products: np.ndarray, allowed: np.ndarray, picks: np.ndarray, strengths: np.ndarray) -> None:
    for row in range(len(products)):
        least = strengths[row, -1]
        for other in range(products.shape[1]):
            strength, rank = abs(products[row, other]), picks.shape[1] - 1
            if strength > least and allowed[row, other]:
                while rank > 0 and strengths[row, rank - 1] < strength:
                    picks[row, rank], strengths[row, rank] = picks[row, rank - 1], strengths[row, rank - 1]
                    rank -= 1
                picks[row, rank], strengths[row, rank] = other, strength
                least = strengths[row, -1]


def _arcs(parents: np.ndarray, values: np.ndarray | float) -> sparse.csr_array:
    children, places = np.nonzero(parents != NONE)
    entries = np.broadcast_to(values, parents.shape)[children, places]
    return sparse.csr_array((entries, (children, parents[children, places])), shape=(len(parents),) * 2, dtype=float)


def _ranked(problem: Problem, graph: sparse.csr_array, screened: sparse.csr_array, width: int) -> np.ndarray:
    """Turning an arc round calls for spouses and grandparents. A short list is filled up with the variable itself."""
    n = graph.shape[0]
    favoured = sparse.csr_array((np.ones(len(problem.score.favoured)), tuple(problem.score.favoured.T)), shape=(n, n))
    ranks = _OWN * sparse.eye_array(n, format="csr")
    kin = (graph.T @ graph + graph @ graph).sign()
    for part in (_PARENT * graph, _FAVOURED * favoured, _CHILD * graph.T, _KIN * kin, screened, screened.T):
        ranks = ranks.maximum(part)
    ranks = ranks.tocoo()
    order = np.lexsort((-ranks.data, ranks.row))
    order = order[(problem.allowed[ranks.row, ranks.col] | (ranks.row == ranks.col))[order]]
    children, others = ranks.row[order], ranks.col[order]
    places = np.arange(len(order)) - np.searchsorted(children, children)
    listed, fits = np.repeat(np.arange(n)[:, None], width, axis=1), places < width
    listed[children[fits], places[fits]] = others[fits]
    return listed


def _lists(
    problem: Problem,
    score: Regressions,
    listed: np.ndarray,
    own_place: np.ndarray,
    correlations: np.ndarray,
    matrix_of: np.ndarray,
) -> Lists:
    children = np.arange(len(listed))[:, None]
    exponents = (2 * score.charges(children, listed) / score.n_rows[:, None]).clip(
        -_LARGEST_EXPONENT, _LARGEST_EXPONENT
    )
    tolls = np.where(problem.allowed[children, listed], np.exp(exponents), np.inf)
    for required in problem.required.T:
        tolls[listed == required[:, None]] = REQUIRED
    listers = np.array(np.nonzero(tolls < np.inf), np.int32)
    wanted = listed[*listers]
    order = np.argsort(wanted, kind="stable")
    first_lister = np.searchsorted(wanted[order], np.arange(len(listed) + 1))
    listers = np.ascontiguousarray(listers[:, order])
    shares_of_rows = score.n_rows / score.n_rows.max()
    return Lists(
        listed.astype(np.int32),
        own_place,
        correlations,
        matrix_of.astype(np.int64),
        shares_of_rows,
        tolls,
        first_lister,
        listers,
    )
