"""Choose a method for each cluster of each row: elimination, exact integration, or sampling."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ..._core.constants import NONE
from ..._table.basis import Evidence
from ..._table.bins import AmountBins
from ..._table.follow_up import FollowUp
from ..nodes.node import LinkNode, Node
from ..parameters import Parameters
from .cases import Cases
from .causes import Condensed, can_condense, open_causes
from .clusters import Clusters
from .elimination import Elimination
from .gaussian import condition, is_well_conditioned
from .integration import integrate, with_links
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
    is_condensable = can_condense(nodes, evidence) & question.may_approximate
    if is_condensable.any():
        answers = Answers.empty(len(is_condensable), question)
        for rows, solve in ((is_condensable, _given_condensed), (~is_condensable, _given_families)):
            if rows.any():
                at = np.flatnonzero(rows)
                answers.include(at, solve(nodes, evidence.at(at), question, parameters.has_zeros))
    else:
        answers = _given_families(nodes, evidence, question, parameters.has_zeros)
    column = question.column
    states = None if column is None else column.basis.bins or column.follow_up
    return answers if states is None or question.wants_states else _in_numbers(answers, states, question.quantiles)


def closest_answer(parameters: Parameters, nodes: list[Node], evidence: Evidence, question: Query) -> Answers:
    """For one row, which can afford to sample its hidden causes. They are approximated only if that fails."""
    causes = set(open_causes(nodes, evidence))
    if any(isinstance(node, LinkNode) and not causes.isdisjoint(node.family.parents) for node in nodes):
        answers = answer(parameters, nodes, evidence, question._replace(may_approximate=False))
        if np.isfinite(answers.errors).all():
            return answers
    return answer(parameters, nodes, evidence, question)


def _given_condensed(nodes: list[Node], evidence: Evidence, question: Query, has_zeros: bool) -> Answers:
    condensed = Condensed.of(nodes, evidence, question.target)
    causes = open_causes(nodes, evidence)
    question = question._replace(unseen={v: own for v, own in question.unseen.items() if v not in causes})
    answers = _given_families(condensed.nodes, condensed.evidence, question, has_zeros, condensed.is_condensed)
    answers.log_likelihoods[:] += condensed.log_likelihoods
    return answers


def _given_families(
    nodes: list[Node], evidence: Evidence, question: Query, has_zeros: bool, left_out: np.ndarray | None = None
) -> Answers:
    """`left_out` is variable x row, and marks the families that do not count."""
    families = [node.family for node in nodes]
    if question.target is None:
        return _solve(nodes, evidence, Part.for_likelihood(families, evidence.known, left_out), question)
    part = Part.for_target(families, evidence.known, question.target, left_out)
    answers = _solve(nodes, evidence, part, question)
    if has_zeros:  # only then does the rest of the evidence matter: it may be impossible
        rest = Part.for_likelihood(families, evidence.known, left_out).without(part)
        answers.log_likelihoods[:] += _solve(nodes, evidence, rest, question.of_likelihood()).log_likelihoods
    return answers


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
    network = {node.family.child: node for node in nodes}
    is_approximated = is_enumerated & _has_only_causes_open(clusters, question) & question.may_approximate
    for batch in clusters.batches(is_approximated, cells):
        cases = Cases.enumerated(nodes, evidence, clusters, batch)
        posterior = with_links(network, cases, integrate(network, cases))
        outcomes = Outcomes.of(network, cases, posterior, question)
        answers.include(clusters.rows[batch], outcomes.answers(question, is_sampled=False))

    is_left &= ~is_approximated
    drawn_cells = np.where(clusters.has_link, question.n_draws * clusters.cells_a_case, 0)
    is_enumerated &= is_left & (drawn_cells <= MOST_CELLS) & ~clusters.has_curve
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


def _has_only_causes_open(clusters: Clusters, question: Query) -> np.ndarray:
    """Cluster: the question is about states, and its link factors are of hidden causes alone."""
    is_about_states = question.column is None or question.column.is_discrete
    return (clusters.n_causes == clusters.n_measurements) & clusters.has_link & ~clusters.has_curve & is_about_states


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
