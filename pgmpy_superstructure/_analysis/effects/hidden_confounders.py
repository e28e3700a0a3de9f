"""A hidden cause that other columns measure, as one more confounder of a treatment.

To adjust for those columns would remove only part of its confounding, since each measures it with noise. So the cause
itself is imputed, from a network in which it may move both the treatment and the target.
"""

from collections.abc import Hashable, Iterator
from itertools import chain

import networkx as nx
import numpy as np

from ..._core.seeds import generator_of
from ..._learn.preparation import on_own_scales
from ..._network.fitting.causes import imputations
from ..._network.fitting.families import families_of
from ..._table.causes import FEWEST_CHILDREN
from ..._table.column import Column
from ..edges.reported import Edges
from ..study import Study
from .adjustment import EffectQuestion
from .covariates import Covariate
from .sample import EffectSample


def with_hidden_confounders(
    question: EffectQuestion, rows: EffectSample, places: np.ndarray, study: Study, edges: Edges
) -> tuple[EffectQuestion, EffectSample]:
    """With the graph's hidden causes among the columns, if one is well measured, and may confound the effect.

    `places` are those of the rows in the study's table.
    """
    question = _with_causes_placed(question, edges)
    # A link to one end will do. The graph often explains the other's by the path through both.
    neighbours = {own for end in (question.treatment, question.target) for own in nx.all_neighbors(edges.dag, end)}
    possible = neighbours.intersection(edges.hidden) - question.later
    if not any(len(_columns_of(cause, question, edges)) >= FEWEST_CHILDREN for cause in possible):
        return question, rows
    causes = [column for column in edges.given.table.schema.causes if column.name in edges.hidden]
    draws = _draws(causes, _with_both_ends(edges, question), study, places)
    first = next(draws)
    design_effects = [column.clustering.design_effect() for column in causes]
    return question, rows._replace(
        columns=[*rows.columns, *first],
        design_effects=np.append(rows.design_effects, design_effects),
        cause_draws=chain([first], draws),
    )


def _columns_of(cause: Hashable, question: EffectQuestion, edges: Edges) -> set[Hashable]:
    """Those that measure it. The treatment and the target do not, since their own relation is what is asked."""
    return set(edges.dag.succ[cause]).difference(edges.hidden, [question.treatment, question.target])


def _with_causes_placed(question: EffectQuestion, edges: Edges) -> EffectQuestion:
    """As the search had them; see `_learn/hidden/places.py`."""
    allowed = edges.given.constraints.allowed  # [child, parent]
    variables = edges.given.table.schema.variables
    treatment = variables[question.treatment]
    earlier, later, unsettled = set(), set(), set()
    for cause in edges.hidden:
        if question.is_randomised or not allowed[treatment, variables[cause]]:
            later.add(cause)
        elif allowed[variables[cause], treatment]:
            unsettled.add(cause)
        else:
            earlier.add(cause)
    return question._replace(
        earlier=question.earlier | earlier,
        later=question.later | later,
        unsettled=question.unsettled | unsettled,
        nodes=question.nodes.union(edges.hidden),
        hidden=frozenset(edges.hidden),
    )


def _with_both_ends(edges: Edges, question: EffectQuestion) -> nx.DiGraph:
    """With every arc among the treatment, the target and the causes that closes no cycle.

    Draws from a graph that lacks one would pull its effect towards 0.
    """
    dag = nx.DiGraph(edges.dag)
    ends = question.treatment, question.target
    for tail, head in [ends, *((cause, end) for cause in edges.hidden for end in ends)]:
        if not nx.has_path(dag, head, tail):
            dag.add_edge(tail, head)
    return dag


def _draws(causes: list[Column], dag: nx.DiGraph, study: Study, places: np.ndarray) -> Iterator[list[Covariate]]:
    table = on_own_scales(study.given).table.with_causes(causes)
    variables: dict[Hashable, int] = table.schema.variables
    parents = [sorted(variables[parent] for parent in dag.pred[name]) for name in table.names]
    is_mixed = np.ones(len(table.names), bool)
    rng = generator_of(study.given.recipe.random_state)
    for draws in imputations(table, families_of(table, parents, is_mixed), is_mixed, rng):
        yield [
            Covariate(cause.name, own[places].astype(float), cause.states, cause.has_direction)
            for cause, own in zip(causes, draws, strict=True)
        ]
