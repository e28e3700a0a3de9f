"""The likeliest combination of states for each row's unknown categories, with its unknown measurements integrated.

Each *cluster* of related unknown cells (see `clusters.py`) is filled by itself. One of categories alone goes to
variable elimination. In any other, every combination of states is weighed as a *case* (see `cases.py`).
"""

import numpy as np

from ..._core.constants import NONE
from ..._table.basis import Evidence
from ..nodes.node import Node
from . import answers
from .cases import Cases
from .clusters import Clusters
from .elimination import Elimination
from .integration import integrate
from .outcomes import Query
from .relevance import Part
from .weighting import sampled_log_weights

_DRAWS_A_CASE = 128  # where a link factor leaves no closed form; all cases share them, so few tell them apart


def likeliest_states(nodes: list[Node], evidence: Evidence, is_wanted: np.ndarray, question: Query) -> Evidence:
    """The evidence with the wanted cells filled in. Those of a cluster that is too large, or has a curve, stay unknown.

    `is_wanted` is variable x row, and marks only categories. `question` has no target.
    """
    families = [node.family for node in nodes]
    used = Part.for_likelihood(families, evidence.known | is_wanted).used
    clusters = Clusters.of(nodes, Part(used & ~evidence.known, used))
    has_wanted = np.zeros(len(clusters.rows), bool)  # cluster
    has_wanted[clusters.of_cells[is_wanted]] = True
    states = np.full(evidence.known.shape, NONE)  # variable x row

    is_categorical = has_wanted & (clusters.n_measurements == 0)
    for rows, plan in answers.elimination_plans(nodes, clusters.part(is_categorical), question):
        if plan.cells <= answers.MOST_CELLS:
            _keep_eliminated(plan, evidence, rows, states)

    sizes = clusters.n_configurations * clusters.cells_a_case * np.where(clusters.has_link, _DRAWS_A_CASE, 1)
    is_small = (clusters.n_configurations <= question.n_draws) & (sizes <= answers.MOST_CELLS) & ~clusters.has_curve
    for batch in clusters.batches(has_wanted & ~is_categorical & is_small, sizes):
        _keep_enumerated(nodes, evidence, clusters, batch, question.seed, states)

    is_found = is_wanted & (states != NONE)
    values = [np.where(is_found[v], states[v], given) for v, given in enumerate(evidence.values)]
    return Evidence(values, evidence.known | is_found)


def _keep_eliminated(plan: Elimination, evidence: Evidence, rows: np.ndarray, states: np.ndarray) -> None:
    for variable, found in plan.likeliest(evidence.at(rows)).items():
        states[variable, rows] = found


def _keep_enumerated(
    nodes: list[Node], evidence: Evidence, clusters: Clusters, batch: np.ndarray, seed: int, states: np.ndarray
) -> None:
    network = {node.family.child: node for node in nodes}
    cases = Cases.enumerated(nodes, evidence, clusters, batch)
    if clusters.has_link[batch[0]]:
        log_weights = sampled_log_weights(network, cases, _DRAWS_A_CASE, seed)
    else:
        log_weights = integrate(network, cases).log_weights
    cluster_of_case = np.repeat(np.arange(len(batch)), cases.counts)
    heaviest_first = np.lexsort((-log_weights, cluster_of_case))
    is_best = np.zeros(cases.size, bool)
    is_best[heaviest_first[np.cumsum(cases.counts) - cases.counts]] = True
    for factor in cases.factors:
        if network[factor.child].family.column.is_discrete:
            entries = is_best[factor.cases]
            states[factor.child, factor.rows[entries]] = factor.values[factor.child][entries]
