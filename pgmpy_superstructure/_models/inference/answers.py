"""Choose, row by row, between exact inference and sampling."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..._data.schema import Column, Evidence
from ..nodes import Node, TableNode
from ..parameters import Parameters
from .elimination import Elimination
from .gaussian import condition
from .relevance import Relevance, alike
from .weighting import weighted_draws

MOST_CELLS = 2**25
"""Of one table or precision matrix: 256 MiB."""
_MOST_SHARED_CELLS = 2**15  # beyond, it pays to plan for each pattern of gaps apart
QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)


class Answers(NamedTuple):
    summaries: np.ndarray  # row x state; or row x (mean, deviation, quantiles)
    log_likelihoods: np.ndarray  # row. With a target, only minus infinity means something: impossible evidence
    errors: np.ndarray  # row: the standard error of a probability, the mean or the log-likelihood. 0 where exact


def has_closed_form(parameters: Parameters) -> bool:
    return parameters.kind == "linear-gaussian" and len(parameters.nodes) ** 2 <= MOST_CELLS


def answer(
    parameters: Parameters, nodes: list[Node], evidence: Evidence, target: int | None, n_draws: int, seed: int
) -> Answers:
    """`nodes` are the network's, parents first, less those that were set."""
    column, n_rows = None if target is None else parameters.schema.columns[target], evidence.known.shape[1]
    if has_closed_form(parameters):
        means, deviations, logs = condition(nodes, evidence, target)
        centres = means[target or 0]
        quantiles = centres[:, None] + np.outer(deviations, special.ndtri(QUANTILES))
        return Answers(np.column_stack([centres, deviations, quantiles]), logs, np.zeros(n_rows))
    width = 0 if column is None else len(column.states or (0, 0, *QUANTILES))
    answers = Answers(np.empty((n_rows, width)), np.empty(n_rows), np.zeros(n_rows))
    relevance = Relevance.of(nodes, evidence.known, target)
    is_sampled = relevance.hidden[[it.states is None for it in parameters.schema.columns]].any(axis=0)
    # Evidence far from the target matters only if it can be impossible.
    has_zeros = any(isinstance(node, TableNode) and not node.table.all() for node in nodes)
    needed, waiting = relevance.alive if has_zeros else relevance.used, [np.flatnonzero(~is_sampled)]
    while waiting:
        if not len(rows := waiting.pop()):
            continue
        is_needed, known = needed[:, rows].any(axis=1), evidence.known[:, rows]
        plan = Elimination([node for node in nodes if is_needed[node.family.child]], known, target)
        if plan.cells > _MOST_SHARED_CELLS and len(groups := alike(known)) > 1:
            waiting += [rows[group] for group in groups]
        elif plan.cells > MOST_CELLS:
            is_sampled[rows] = True
        else:
            answers.summaries[rows], answers.log_likelihoods[rows] = plan.run(evidence.at(rows))
    sampled = np.flatnonzero(is_sampled)
    for rows, draws, logs in weighted_draws(nodes, evidence.at(sampled), relevance.at(sampled), target, n_draws, seed):
        for part, values in zip(answers, _summarised(column, draws, logs), strict=True):
            part[sampled[rows]] = values
    return answers


def _summarised(column: Column | None, draws: np.ndarray, logs: np.ndarray) -> Answers:
    """The errors follow from the effective number of draws, and for a probability from the worst case, a half."""
    with np.errstate(divide="ignore", invalid="ignore"):
        totals = special.logsumexp(logs, axis=1)
        weights = np.nan_to_num(np.exp(logs - totals[:, None]))
    error, log_likelihoods = np.sqrt(np.square(weights).sum(axis=1)), totals - np.log(logs.shape[1])
    if column is None:
        return Answers(np.empty((len(logs), 0)), log_likelihoods, error)
    if column.states is not None:
        shares = [(weights * (draws == state)).sum(axis=1) for state in range(len(column.states))]
        return Answers(np.transpose(shares), log_likelihoods, error / 2)
    draws = column.decode(draws)
    means, order = (weights * draws).sum(axis=1), np.argsort(draws, axis=1)
    deviations = np.sqrt((weights * np.square(draws - means[:, None])).sum(axis=1))
    below = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    places = np.transpose([(below[:, :-1] < share).sum(axis=1) for share in QUANTILES])
    quantiles = np.take_along_axis(draws, np.take_along_axis(order, places, axis=1), axis=1)
    return Answers(np.column_stack([means, deviations, quantiles]), log_likelihoods, error * deviations)
