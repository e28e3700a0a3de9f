"""Draw a network with Graphviz."""

from typing import Any

import graphviz

from ._network.graphs.confidence import Confidence
from ._network.graphs.dot import draw, require_drawable
from ._network.graphs.marked import require_nodes, with_strengths
from ._network.graphs.result import Result
from ._network.graphs.sources import as_cpdag, as_network, graph_of

__all__ = ["plot_network"]


def plot_network(network: Any, *, strengths: Any = None, reference: Any = None) -> graphviz.Digraph:
    """Draw a network. The drawing shows itself in Jupyter, and `.render(outfile="network.svg")` saves it.

    Parameters
    ----------
    network : network
        A learner that has been run, its `result_`, the outcome of `bootstrap`, a `FittedNetwork`, or a pgmpy DAG, PDAG
        or model.
        What was learned has no arrow where the data leave the direction open. A DAG or model keeps all its arrows.
    strengths : Confidence or pandas.DataFrame, optional
        Sets the width of each edge. It is the outcome of `bootstrap`, or has the columns `from`, `to` and `strength`.
    reference : network, optional
        Another network, such as the true one. The drawing then colours the differences between the two CPDAGs, which
        keep the directions that the constraints of either fix. A PDAG is compared as it is.

    Raises
    ------
    InputError
        If there are over 500 variables or 1,000 edges.

    Examples
    --------
    >>> from pgmpy.base import DAG
    >>> plot_network(DAG([("smoking", "pressure"), ("age", "pressure")]))
    <Drawing: 3 variables, 2 edges>
    """
    require_drawable(graph_of(network), "network")
    if reference is None:
        shown = as_network(network)
        compared = None
    else:
        require_drawable(graph_of(reference, "reference"), "reference")
        shown = as_cpdag(network, "network", reference)
        compared = as_cpdag(reference, "reference", network)
        require_nodes("reference", compared.nodes, shown)
    if strengths is None and isinstance(network, Confidence):
        strengths = network
    drawing = draw(shown if strengths is None else with_strengths(shown, strengths), compared)
    size = f"<Drawing: {len(shown.folded().nodes):,} variables, {len(shown.edges):,} edges>"
    drawing.caption = repr(network) if isinstance(network, Result | Confidence) else size
    return drawing
