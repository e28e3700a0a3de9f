"""What an action does in a network whose diagram has hidden causes that no column measures (Tian and Pearl 2002).

Such a network gives each variable its pillow as parents. To set a variable then tells nothing of its hidden causes, so
the rest of its district goes by the value that it would have had. That takes in both the back door and the front door.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import cast

import networkx as nx
import numpy as np

from ..._core.messages import listed
from ..._core.notices import InputError
from ..graphs.diagram import Diagram
from ..nodes.choice import fit_node
from ..nodes.family import Family
from ..parameters import Parameters


def for_actions(
    parameters: Parameters, acted: list[int], asked: list[int], draw: Callable[[], Mapping[int, np.ndarray]]
) -> Parameters:
    """A network with no diagram, in which the arcs that these actions do not pass are marked as confounded.

    Only the ancestors of the question count. A pillow that reached beyond them is fitted anew, to draws.
    """
    diagram = cast(Diagram, parameters.diagram)
    relevant = diagram.with_ancestors([*acted, *asked])
    pillows = diagram.pillows(v for v in nx.topological_sort(parameters.graph) if v in relevant)
    confounded = list(parameters.confounded)
    for v in acted:
        district = diagram.district(v, relevant)
        for child in sorted(district.intersection(diagram.directed.succ[v]).difference(acted)):
            if (v, child) not in parameters.inert_arcs:
                raise _not_identified(parameters, v, child, relevant, asked)
        confounded += [(v, member) for member in district if v in pillows[member]]

    changed = [v for v, pillow in pillows.items() if pillow != set(parameters.graph.pred[v])]
    nodes = parameters.nodes
    if changed:
        nodes, draws = list(nodes), draw()
        for v in changed:
            family = Family.of(parameters.columns, v, sorted(pillows[v]))
            nodes[v] = fit_node(family, draws, np.ones(len(draws[v])), 1, is_mixed=parameters.kind == "mixed")
    unseen = {v: groups for v, groups in parameters.unseen.items() if v not in changed}
    return replace(parameters, nodes=nodes, unseen=unseen, confounded=confounded, diagram=None)


def _not_identified(
    parameters: Parameters, acted: int, child: int, relevant: Collection[int], asked: list[int]
) -> InputError:
    names = parameters.schema.names
    path = nx.shortest_path(cast(Diagram, parameters.diagram).bidirected.subgraph(relevant), acted, child)
    pairs = ", and ".join(f"{names[one]!r} and {names[other]!r} share one" for one, other in pairwise(path))
    return InputError(
        f"This network cannot tell what setting {names[acted]!r} does to {listed(names[v] for v in asked)}. Its effect "
        f"on {names[child]!r} is mixed up with hidden causes: {pairs}. Add a column that holds such a cause, or ask "
        f"what follows from seeing {names[acted]!r}."
    )
