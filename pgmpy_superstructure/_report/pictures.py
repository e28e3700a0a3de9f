"""The report's drawings of the network, as SVG."""

from collections.abc import Hashable
from typing import NamedTuple

import graphviz
import networkx as nx

from .._core.notices import InputError
from .._network.graphs.dot import draw, require_drawable
from .._network.graphs.marked import Edge, Network

_MOST_IN_ONE = 30  # variables; with more, names become too small on a page
_MOST_IN_A_PART = 14  # fewer, since a part also shows its parents from other parts
_PAGE_INCHES = 9


class Picture(NamedTuple):
    caption: str
    svg: str


def network_pictures(network: Network, target: Hashable) -> list[Picture]:
    """One drawing, or a part for each group of close variables. None if Graphviz is missing or the network is huge."""
    network = network.folded()
    graph = nx.DiGraph(edge[:2] for edge in network.edges)
    try:
        require_drawable(graph, "network")
        if len(graph) <= _MOST_IN_ONE:
            return [Picture("", _svg(network, network.edges, set(graph), target))] if graph else []
        parts = _parts(network)
        pictures = []
        for number, part in enumerate(parts, 1):
            edges = [edge for edge in network.edges if edge.head in part]
            pictures.append(Picture(f"Part {number} of {len(parts)}", _svg(network, edges, part, target)))
        return pictures
    except (InputError, graphviz.ExecutableNotFound, graphviz.CalledProcessError):
        return []


def _parts(network: Network) -> list[set[Hashable]]:
    """Communities are split until they fit, and small ones share a part."""
    number = {name: at for at, name in enumerate(network.nodes)}
    graph = nx.Graph((number[edge.tail], number[edge.head]) for edge in network.edges)
    parts: list[set[int]] = []
    waiting = [set(graph)]
    while waiting:
        group = waiting.pop()
        if len(group) > _MOST_IN_A_PART:
            communities = nx.community.louvain_communities(graph.subgraph(group), seed=0)
            halves = [set(sorted(group)[::2]), set(sorted(group)[1::2])]
            waiting += communities if len(communities) > 1 else halves
            continue
        with_room = [part for part in parts if len(part) + len(group) <= _MOST_IN_A_PART]
        if with_room:
            with_room[0] |= group
        else:
            parts.append(group)
    heads = {number[edge.head] for edge in network.edges}
    return [{network.nodes[v] for v in part} for part in parts if part & heads]


def _svg(network: Network, edges: list[Edge], own: set[Hashable], target: Hashable) -> str:
    """Downwards, or from left to right if that is too wide for a page."""
    ends = {end for edge in edges for end in edge.ends}
    looks = {name: {"style": "rounded,dashed", "fontcolor": "#56616c"} for name in ends - own}
    looks[target] = looks.get(target, {}) | {"fillcolor": "#ffe2a8", "penwidth": "2"}
    drawing = draw(Network([name for name in network.nodes if name in ends], edges, network.hidden & ends), looks=looks)
    svgs = []
    for direction in ("TB", "LR"):
        drawing.graph_attr["rankdir"] = direction
        svgs.append(drawing.pipe(format="svg", encoding="utf-8", quiet=True))
        if _inches(svgs[-1]) <= _PAGE_INCHES:
            break
    return min(svgs, key=_inches)


def _inches(svg: str) -> float:
    return float(svg.partition('<svg width="')[2].partition("pt")[0]) / 72
