"""The second step of an adaptive round: add to the pool the sets that nearby orderings would choose."""

import numpy as np

from ..._core.constants import NONE
from ..._scores.protocols import Extensions
from ..candidates.contexts import Contexts, propose
from ..candidates.parent_sets import ParentSets, falling
from ..candidates.pool import Pool, absorb
from ..problem import Problem

_VARIABLES_PER_BLOCK = 64  # smaller blocks cost more calls; larger ones share worse among threads


def grow_pool(problem: Problem, pool: Pool, admitted: np.ndarray, graph: ParentSets, contexts: Contexts) -> None:
    """Add the sets that reversing each arc calls for, and explore each context. `admitted` is [child, parent]."""

    def grow_block(variables: np.ndarray) -> None:
        children, parents = _reversal_families(graph, variables)
        children, parents = _fitted_to_pool(children, parents, admitted, pool.width)
        scores, _ = problem.score.families(children, parents, problem.runtime)
        pool.add(ParentSets(children, parents, scores), contexts.round_number)
        _explore_contexts(problem, pool, contexts, variables)

    problem.in_blocks(np.arange(problem.n_variables), _VARIABLES_PER_BLOCK, grow_block)


def _reversal_families(graph: ParentSets, variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the children, among these variables, and the parents of the families that a reversed arc may need.

    A hub has too many arcs for random contexts to meet them all. A row of parents may have gaps and repeats.
    """
    is_wanted = np.zeros(len(graph), bool)
    is_wanted[variables] = True
    heads, tails = graph.members()  # each arc runs from its tail to its head
    is_touched = is_wanted[heads] | is_wanted[tails]
    heads = heads[is_touched]
    tails = tails[is_touched]

    # These are (n_arcs, width).
    of_tail = graph.parents[tails]
    of_head = graph.parents[heads]
    of_head = np.where(of_head == tails[:, None], NONE, of_head)  # without the arc itself
    nobody = np.full_like(of_head, NONE)
    no_arc = np.full_like(heads, NONE)
    families = [
        # The tail takes the head as a parent, with the other parents of both ends or of one.
        (tails, np.column_stack([heads, of_head, of_tail])),
        (tails, np.column_stack([heads, of_head, nobody])),
        (tails, np.column_stack([heads, nobody, of_tail])),
        # The head loses the tail, and may take the tail's parents instead.
        (heads, np.column_stack([no_arc, of_head, of_tail])),
        (heads, np.column_stack([no_arc, of_head, nobody])),
    ]
    all_children = np.concatenate([children for children, _ in families])
    all_parents = np.concatenate([parents for _, parents in families])
    is_kept = is_wanted[all_children]
    return all_children[is_kept], all_parents[is_kept]


def _fitted_to_pool(
    children: np.ndarray, parents: np.ndarray, admitted: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Drop repeated parents and those that are not admitted, and return the families that then fit the width."""
    parents = falling(parents)
    is_repeat = parents[:, 1:] == parents[:, :-1]
    parents[:, 1:][is_repeat] = NONE
    parents = np.where(admitted[children[:, None], parents], parents, NONE)
    fits = (parents != NONE).sum(axis=1) <= width
    return children[fits], falling(parents[fits])[:, :width]


def _explore_contexts(problem: Problem, pool: Pool, contexts: Contexts, variables: np.ndarray) -> None:
    """Extend and shrink the best set in each context of these variables, until it stays the best."""
    n_contexts = contexts.is_open.shape[1]
    most_bases = len(variables) * n_contexts * (pool.width + 1)
    most_extensions = most_bases + n_contexts * contexts.n_candidates[variables].sum()
    buffer = Extensions.empty(most_bases, pool.width, most_extensions)
    floors = np.empty(most_bases)
    variable_scratch = np.empty(problem.n_variables, bool)
    member_scratch = np.empty(pool.width, np.int32)
    most_steps = 2 * pool.width + 1  # enough to replace every member
    for _ in range(most_steps):
        n_bases = propose(pool, contexts, variables, buffer, floors, variable_scratch)
        if n_bases == 0:
            break
        batch = buffer.first(n_bases)
        scores, _ = problem.score.evaluate(batch, problem.runtime, floors[:n_bases])
        absorb(pool, batch, floors, scores, member_scratch)
