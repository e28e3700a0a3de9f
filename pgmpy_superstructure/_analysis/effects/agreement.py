"""One answer to one question: what the network's `do` says of a treatment must agree with its estimated effect."""

import networkx as nx
import numpy as np

from ..._core.messages import listed
from ..._core.pgmpy_api import Arc
from ..._network.asking import DRAWS_A_QUERY
from ..._network.fitted import FittedNetwork
from ..._table.column import MISSING_STATE
from ..._table.edge_matrices import pair_matrix
from ..edges.reported import Edges
from ..predictor.features import state_numbers
from ..study import Study
from .estimation import TreatmentEffect
from .study import EffectStudy

# The two may differ by the larger of these.
_SHARE_OF_INTERVAL = 0.25  # about a standard error
_SHARE_OF_ESTIMATE = 0.1  # with many rows, the forms of the two models alone differ by more than a standard error
_DRAWS_FOR_EACH_OBSERVED_ROW = 20  # where the network must sample. Its error is then a small part of the estimate's


def arcs_to_keep(edges: Edges, effect_study: EffectStudy, effect: TreatmentEffect) -> list[Arc]:
    """Into the target: from the treatment, and from the confounders that matter, as far as the constraints allow."""
    table, recipe, dag = edges.given.table, edges.given.recipe, edges.dag
    question = effect_study.question
    y = table.schema.variables[question.target]
    may_be_parent = edges.given.constraints.allowed[y]
    if recipe.named_super_structure is None:
        pairs = pair_matrix("super_structure", recipe.super_structure, table.names)
        may_be_parent = may_be_parent & (pairs[y] | pairs[:, y])
    effects = nx.descendants(dag, question.target)
    parents = [question.treatment, *(name for name in effect.needed if name not in effects)]
    parents = [name for name in parents if may_be_parent[table.schema.variables[name]]]
    new = [(name, question.target) for name in parents if not dag.has_edge(name, question.target)]
    return new if recipe.max_indegree is None else new[: recipe.max_indegree - dag.in_degree(question.target)]


def held_to_effect(
    model: FittedNetwork, study: Study, effect_study: EffectStudy, effect: TreatmentEffect
) -> FittedNetwork:
    """The model as it is or, if it gives another effect, one that refuses to give any."""
    question = effect_study.question
    first, *others = (_figure(model, study, effect_study, level) for level in effect_study.rows.treatment.labels())
    for figure, estimate, row in zip(others, effect.for_network, effect.table.itertuples(), strict=False):
        tolerance = max(_SHARE_OF_INTERVAL * (row.high - row.low), _SHARE_OF_ESTIMATE * abs(estimate))
        if abs(figure - first - estimate) > tolerance:
            beyond = [name for name, share in effect.frequencies.items() if share and name not in question.nodes]
            cause = f", which allows for {listed([*beyond, *effect.dropout])}," if beyond or effect.dropout else ""
            words = f"Its arcs give {figure - first:.3g}, and the estimate{cause} is {estimate:.3g}."
            return model._with_missed_effect(question.treatment, question.target, words)
    return model


def _figure(model: FittedNetwork, study: Study, effect_study: EffectStudy, level: object) -> float:
    """The mean, the risk or the restricted mean, if all rows had this level."""
    name = effect_study.question.target
    target = effect_study.rows.target
    column = model._columns[model._schema.variables[name]]
    n_draws = min(DRAWS_A_QUERY, _DRAWS_FOR_EACH_OBSERVED_ROW * effect_study.rows.n_rows)
    figures = model._after_action(name, {effect_study.question.treatment: level}, n_draws)
    if target.follow_up:
        return figures @ target.follow_up.means()
    if column.is_quantity:
        return figures[0]
    if target.variable.labels:
        numbers = np.array(
            [np.nan if state == MISSING_STATE else target.variable.labels.index(state) for state in column.states]
        )
    else:
        numbers = state_numbers(column, study.raw[name])
    return np.average(numbers[~np.isnan(numbers)], weights=figures[~np.isnan(numbers)])
