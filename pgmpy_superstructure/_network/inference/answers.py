"""Choose a method for each cluster of each row: elimination, exact integration, or sampling."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ..._core.constants import NONE
from ..._table.basis import Evidence
from ..._table.bins import AmountBins
from ..._table.follow_up import FollowUp
from ..nodes.node import Node
from ..parameters import Parameters
from .cases import Cases
from .clusters import Clusters
from .elimination import Elimination
from .gaussian import condition, is_well_conditioned
from .integration import integrate
from .intervals import Window
from .outcomes import Answers, Outcomes, Query
from .relevance import Part, alike
from .weighting import sample_clusters, sample_configurations

MOST_CELLS = 2**25
"""Of one table or matrix: 256 MiB."""
_MOST_SHARED_CELLS = 2**15  # beyond, it pays to plan an elimination for each pattern of gaps apart


def is_one_gaussian(parameters: Parameters) -> bool:
    """Then one precision matrix serves all rows, which is much quicker among many variables."""
    if parameters.kind != "linear-gaussian" or parameters.unscaled_nodes is not None:
        return False
    return len(parameters.nodes) ** 2 <= MOST_CELLS and is_well_conditioned(parameters.nodes)


def answer(parameters: Parameters, nodes: list[Node], evidence: Evidence, question: Query) -> Answers:
    """`nodes` are the network's, parents first, less those that were set."""
    if is_one_gaussian(parameters) and not any(isinstance(node, Window) for node in nodes):
        return _gaussian_answers(nodes, evidence, question)
    families = [node.family for node in nodes]
    if question.target is None:
        return _solve(nodes, evidence, Part.for_likelihood(families, evidence.known), question)
    part = Part.for_target(families, evidence.known, question.target)
    answers = _solve(nodes, evidence, part, question)
    if parameters.has_zeros:  # only then does the rest of the evidence matter: it may be impossible
        rest = Part.for_likelihood(families, evidence.known).without(part)
        answers.log_likelihoods[:] += _solve(nodes, evidence, rest, question.of_likelihood()).log_likelihoods
    column = parameters.columns[question.target]
    states = column.basis.bins or column.follow_up
    return answers if states is None or question.wants_states else _in_numbers(answers, states, question.quantiles)


def _in_numbers(answers: Answers, states: AmountBins | FollowUp, quantiles: tuple[float, ...]) -> Answers:
    """From the probabilities of an amount's bins or a curve's steps.

    A probability's error is that of a variable with a deviation of a half.
    """
    summaries = states.summaries(answers.summaries, quantiles)
    errors = answers.errors.copy()
    is_finite = np.isfinite(errors)
    errors[is_finite] *= 2 * summaries[is_finite, 1]
    return answers._replace(summaries=summaries, errors=errors)


def _gaussian_answers(nodes: list[Node], evidence: Evidence, question: Query) -> Answers:
    means, deviations, log_likelihoods = condition(nodes, evidence, question.target)
    answers = Answers.empty(len(log_likelihoods), question)._replace(log_likelihoods=log_likelihoods)
    if question.target is None:
        return answers
    centres = means[question.target]
    quantiles = centres[:, None] + np.outer(deviations, special.ndtri(question.quantiles))
    return answers._replace(summaries=np.column_stack([centres, deviations, quantiles]))


def _solve(nodes: list[Node], evidence: Evidence, part: Part, question: Query) -> Answers:
    clusters = Clusters.of(nodes, part)
    answers = Answers.empty(evidence.known.shape[1], question)
    for node in nodes:  # the families that are wholly known
        rows = np.flatnonzero(part.used[node.family.child] & (clusters.of_nodes[node.family.child] == NONE))
        answers.log_likelihoods[rows] += node.log_density({v: evidence.values[v][rows] for v in node.family.members})

    is_categorical = clusters.n_measurements == 0
    is_too_wide = _eliminate(nodes, evidence, clusters.part(is_categorical), question, answers)
    is_left = ~is_categorical | is_too_wide[clusters.rows]

    cells = clusters.n_configurations * clusters.cells_a_case
    is_enumerated = is_left & (clusters.n_configurations <= question.n_draws) & (cells <= MOST_CELLS)
    drawn_cells = np.where(clusters.has_link, question.n_draws * clusters.cells_a_case, 0)
    is_enumerated &= (drawn_cells <= MOST_CELLS) & ~clusters.has_curve
    network = {node.family.child: node for node in nodes}
    for batch in clusters.batches(is_enumerated, cells + drawn_cells):
        cases = Cases.enumerated(nodes, evidence, clusters, batch)
        is_sampled = bool(clusters.has_link[batch[0]])
        if is_sampled:
            outcomes = sample_configurations(network, cases, question)
        else:
            outcomes = Outcomes.of(network, cases, integrate(network, cases), question)
        answers.include(clusters.rows[batch], outcomes.answers(question, is_sampled))

    too_large = np.flatnonzero(is_left & ~is_enumerated)
    for rows, sampled in sample_clusters(nodes, evidence, clusters, too_large, question):
        answers.include(rows, sampled)
    return answers


def _eliminate(nodes: list[Node], evidence: Evidence, part: Part, question: Query, answers: Answers) -> np.ndarray:
    """Fills in `answers`. Returns for each row whether its tables were too large."""
    is_too_wide = np.zeros(len(answers.errors), bool)
    for rows, plan in elimination_plans(nodes, part, question):
        if plan.cells > MOST_CELLS:
            is_too_wide[rows] = True
        else:
            answers.include(rows, plan.run(evidence.at(rows)))
    return is_too_wide


def elimination_plans(nodes: list[Node], part: Part, question: Query) -> Iterator[tuple[np.ndarray, Elimination]]:
    """For the rows with a hidden cell: one plan for them all if its tables are small, or one for each pattern."""
    rows = np.flatnonzero(part.hidden.any(axis=0))
    if not len(rows):
        return
    shared_plan = Elimination(nodes, part.at(rows), question)
    patterns = alike(part.hidden[:, rows]) if shared_plan.cells > _MOST_SHARED_CELLS else []
    if len(patterns) < 2:
        yield rows, shared_plan
        return
    for pattern in patterns:
        yield rows[pattern], Elimination(nodes, part.at(rows[pattern]), question)
