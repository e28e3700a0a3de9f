"""One question to a network, under what was seen and done: its answer, with its notices and refusals."""

import math
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from .._core.messages import listed
from .._core.notices import InputError, collecting_notices
from .._core.seeds import generator_of
from .._table.basis import Evidence, ModelColumn
from . import cautions
from .actions import require_one_answer, require_reproduced_effect
from .inference.answers import closest_answer
from .inference.directions import unlinked_actions
from .inference.evidence import Conditions, as_dict, read_conditions
from .inference.identification import for_actions
from .inference.outcomes import Answers, Query
from .nodes.family import Family
from .nodes.table import TableNode
from .parameters import Parameters

DRAWS_A_QUERY = 100_000
_DRAWS_FOR_A_REFIT = 20_000
_MOST_COMBINATIONS = 2_000  # of the states of a joint query


def answer_to(parameters: Parameters, targets: list[int], question: Query, given: Any, do: Any) -> Answers:
    """`question` is about the first target. Of several, the answer has each combination, the last changing fastest."""
    names = parameters.schema.names
    given, do = as_dict(given), as_dict(do)
    network, conditions = _under(parameters, targets, given, do, question.seed)
    question = question._replace(unseen=network.unseen)
    answers = _answers(network, conditions, targets, question)
    if answers.log_likelihoods[0] == -np.inf:
        raise cautions.impossible(f"The evidence {given | do!r}")
    cautions.require_a_sample(answers)
    if network.nodes is not parameters.nodes:  # fitted to draws
        spread = answers.summaries[0, 1] if parameters.columns[targets[0]].is_quantity else 1 / 2
        answers = answers._replace(errors=np.hypot(answers.errors, spread / math.sqrt(_DRAWS_FOR_A_REFIT)))
    for target in targets:
        require_reproduced_effect(parameters, conditions, target)
        require_one_answer(
            network,
            conditions,
            target,
            figures_of=partial(figures_of, target=target, given=given, do=do, seed=question.seed),
            draw=partial(_draws_for_a_refit, parameters, question.seed),
        )
        unlinked = unlinked_actions(network, conditions.forced, target, conditions.observed)
        cautions.warn_of_absent_effects([names[v] for v in unlinked], names[target])
        cautions.warn_of_guesses(network, conditions.row, conditions.nodes, conditions.evidence, target, answers)
    return answers


def figures_of(
    parameters: Parameters,
    target: int,
    given: dict,
    do: dict,
    seed: int,
    wants_states: bool = False,
    n_draws: int = DRAWS_A_QUERY,
) -> np.ndarray:
    """By the arcs as they point, and in silence."""
    question = Query(target, parameters.columns[target], n_draws, seed, wants_states=wants_states)
    with collecting_notices(silently=True):
        network, conditions = _under(parameters, [target], given, do, seed)
    return _answers(network, conditions, [target], question).summaries[0]


def _under(
    parameters: Parameters, targets: list[int], given: dict[Hashable, Any], do: dict[Hashable, Any], seed: int
) -> tuple[Parameters, Conditions]:
    """The network that answers this question, and the question's conditions in it."""
    names = [parameters.schema.names[v] for v in targets]
    conditions = read_conditions(parameters, names, given, do)
    if parameters.diagram is None or not do:
        return parameters, conditions
    network = for_actions(
        parameters,
        conditions.forced,
        [*targets, *conditions.observed],
        draw=partial(_draws_for_a_refit, parameters, seed),
    )
    with collecting_notices(silently=True):
        return network, read_conditions(network, names, given, do)


def _draws_for_a_refit(parameters: Parameters, seed: int) -> dict[int, np.ndarray]:
    return parameters.draws(_DRAWS_FOR_A_REFIT, generator_of(seed))


def _answers(parameters: Parameters, conditions: Conditions, targets: list[int], question: Query) -> Answers:
    nodes, evidence = conditions.nodes, conditions.evidence
    if len(targets) > 1:
        joint = _combination(len(evidence.values), {v: parameters.columns[v] for v in targets})
        nodes = [*nodes, joint]
        evidence = Evidence([*evidence.values, np.zeros(1, np.intp)], np.vstack([evidence.known, [False]]))
        question = question._replace(target=joint.family.child, column=joint.family.column)
    return closest_answer(parameters, nodes, evidence, question)


def _combination(child: int, columns: dict[int, ModelColumn]) -> TableNode:
    """A further variable, whose state tells those of all these columns."""
    names = [column.name for column in columns.values()]
    if quantities := [column.name for column in columns.values() if column.is_quantity]:
        raise InputError(
            f"A joint query gives a probability for each combination of states, and {listed(quantities)} has none. "
            "Pass joint=False for each column's own answer, or ask about it with the others as given."
        )
    n_combinations = math.prod(column.n_states for column in columns.values())
    if n_combinations > _MOST_COMBINATIONS:
        raise InputError(
            f"{listed(names)} have {n_combinations:,} combinations of states, and a joint query may have "
            f"{_MOST_COMBINATIONS:,}. Ask about fewer columns."
        )
    family = Family(child, ModelColumn(None, "category", tuple(range(n_combinations))), columns)
    return TableNode(family, np.eye(n_combinations))
