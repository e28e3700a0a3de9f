"""A network as GraphML."""

import io

import networkx as nx

from .._core.text import distinct_texts
from .._graphs.network import Network


def graphml_text(network: Network) -> str:
    """Many readers refuse a mix of directed and undirected edges, so the attribute `oriented` tells them apart."""
    texts = distinct_texts(network.nodes)
    graph = nx.DiGraph()
    graph.add_nodes_from((text, {"label": text}) for text in texts.values())
    for edge in network.edges:
        strength = {} if edge.strength is None else {"strength": edge.strength}
        graph.add_edge(texts[edge.tail], texts[edge.head], oriented=edge.is_directed, **strength)
    file = io.BytesIO()
    nx.write_graphml(graph, file)
    return file.getvalue().decode()
