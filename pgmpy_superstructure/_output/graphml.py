"""A network as GraphML."""

import io
import re

import networkx as nx
import pandas as pd

from .._core.text import distinct_texts
from .._graphs.network import Network


def graphml_text(network: Network, edges: pd.DataFrame | None = None) -> str:
    """Many readers refuse a mix of directed and undirected edges, so the attribute `oriented` tells them apart.

    `edges` has a row for each edge, `from` its tail `to` its head. Its other columns become attributes too.
    """
    texts = distinct_texts(network.nodes)
    graph = nx.DiGraph()
    graph.add_nodes_from((text, {"label": text}) for text in texts.values())
    for edge in network.edges:
        strength = {} if edge.strength is None else {"strength": edge.strength}
        graph.add_edge(texts[edge.tail], texts[edge.head], oriented=edge.is_directed, **strength)
    for row in [] if edges is None else edges.to_dict("records"):
        graph.edges[texts[row.pop("from")], texts[row.pop("to")]].update(row)
    file = io.BytesIO()
    nx.write_graphml(graph, file, named_key_ids=True)
    # GraphML's numbers are Java's, which has no other spelling of it.
    return re.sub(r'(<data key="(?!label)\w+">)nan<', r"\1NaN<", file.getvalue().decode())
