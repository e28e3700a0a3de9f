"""Draw a network with Graphviz."""

from numbers import Integral
from typing import Any

import graphviz

from ._core.messages import require, require_columns
from ._core.notices import InputError
from ._core.options import is_number
from ._network.graphs.confidence import Confidence
from ._network.graphs.dot import draw, require_drawable
from ._network.graphs.marked import Network, require_nodes, with_strengths
from ._network.graphs.result import Result
from ._network.graphs.sources import as_cpdag, as_network, graph_of
from ._table.headers import one_or_several

__all__ = ["plot_network"]


def plot_network(
    network: Any, *, around: Any = None, depth: int | None = None, strengths: Any = None, reference: Any = None
) -> graphviz.Digraph:
    """Draw a network. The drawing shows itself in Jupyter, and `.render(outfile="network.svg")` saves it.

    Parameters
    ----------
    network : network
        An `Analysis`, a learner that has been run (ours or pgmpy's), its `result_`, the outcome of `bootstrap`, a
        `FittedNetwork`, an adjacency frame, or a pgmpy DAG, PDAG, ADMG or model.
        What was learned has no arrow where the data leave the direction open, and an analysis has the arrows and signs
        of its report. A DAG or model keeps all its arrows.
    around : a column or a list of them, optional
        Draw only these, and what lies near them.
    depth : int, optional
        How many edges away from those. By default 1, which gives their neighbours.
    strengths : Confidence or pandas.DataFrame, optional
        Sets the width of each edge. It is the outcome of `bootstrap`, or has the columns `from`, `to` and `strength`.
    reference : network, optional
        Another network, such as the true one. The drawing then colours the differences between the two CPDAGs, which
        keep the directions that the constraints of either fix. A PDAG is compared as it is.

    Raises
    ------
    InputError
        If there are over 500 variables or 1,000 edges to draw.

    Examples
    --------
    >>> from pgmpy.base import DAG
    >>> plot_network(DAG([("smoking", "pressure"), ("age", "pressure")]))
    <Drawing: 3 variables, 2 edges>
    """
    require("depth", depth, depth is None or (is_number(depth, Integral) and depth >= 0), "a whole number from 0")
    if around is None:
        if depth is not None:
            raise InputError("depth says how far to draw around some columns. Name those with around.")
        require_drawable(graph_of(network), "network")
        if reference is not None:
            require_drawable(graph_of(reference, "reference"), "reference")
    if reference is None:
        shown = as_network(network)
        compared = None
    else:
        shown = as_cpdag(network, "network", reference)
        compared = as_cpdag(reference, "reference", network)
        require_nodes("reference", compared.nodes, shown)
    if strengths is None and isinstance(network, Confidence):
        strengths = network
    if strengths is not None:
        shown = with_strengths(shown, strengths)
    if around is not None:
        shown, compared = _part(shown, compared, around, 1 if depth is None else depth)
    drawing = draw(shown, compared)
    size = f"<Drawing: {len(shown.folded().nodes):,} variables, {len(shown.edges):,} edges>"
    drawing.caption = repr(network) if isinstance(network, Result | Confidence) and around is None else size
    return drawing


def _part(network: Network, reference: Network | None, around: Any, depth: int) -> tuple[Network, Network | None]:
    """A variable is near if either network has it near."""
    centres = one_or_several("around", around)
    require_columns("around", centres, network.folded().nodes)
    both = network._replace(edges=[*network.edges, *(reference.edges if reference else ())])
    near = both.around(centres, depth).folded().nodes
    part = network.around(near, 0)
    require_drawable(part, "part")
    return part, reference and reference.around(near, 0)
