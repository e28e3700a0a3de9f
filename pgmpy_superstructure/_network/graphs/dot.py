"""A network in Graphviz's DOT language."""

import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import graphviz
import networkx as nx
from graphviz.quoting import attr_list, quote

from ..._core.notices import InputError
from ..._core.text import distinct_texts
from .comparison import Comparison
from .marked import (
    CAUSE_OR_CONFOUNDED,
    COLLIDER,
    CONFOUNDED,
    EXPERIMENT,
    IMPLIED,
    KNOWLEDGE,
    TIME,
    Edge,
    Network,
    earlier_values,
)

_FONT = "Helvetica,Arial,sans-serif"
_INK = "#3d4650"
_CHARACTERS_PER_LINE = 22  # of a label; longer lines make wide boxes, and shorter ones tall boxes
_LONGEST_LABEL = 100  # in characters; a longer name is cut short
_MOST_EDGES_AT_FULL_EFFORT = 150  # beyond, dot's best layout can take minutes, so it gets a quicker one

# A larger network is refused: its layout would take too long, and nobody could read it.
_MOST_NODES = 500
_MOST_EDGES = 1_000


class _Look(NamedTuple):
    """How one kind of edge is drawn: by its sign, or by how it compares with a reference."""

    meaning: str  # for the legend
    color: str
    style: str
    sample: str  # characters that imitate the line in the legend


# Okabe and Ito's colours, which people with colour blindness can tell apart. The line styles serve print.
_SHARED = _Look("in both", _INK, "solid", "———")
_TURNED = _Look("in both, directed differently", "#0072b2", "solid", "———")
_EXTRA = _Look("not in the reference", "#d55e00", "dashed", "- - - -")
_MISSED = _Look("only in the reference", "#009e73", "dotted", "·······")
_SIGNS = {
    1: _Look("positive: high goes with high", "#0072b2", "solid", "———"),
    -1: _Look("negative: high goes with low", "#d55e00", "dashed", "- - - -"),
    0: _Look("no one clear sign", "#6b7580", "dotted", "·······"),
}
# By what supports the arrow: Graphviz's shape, and the legend's line.
_ARROWHEADS = {
    KNOWLEDGE: ("normal", "Filled arrowhead: from your knowledge"),
    TIME: ("normal", "Filled arrowhead: from the order in time"),
    EXPERIMENT: ("normalnormal", "Double filled arrowhead: from an experiment"),
    COLLIDER: ("onormal", "Hollow arrowhead: from a collider test"),
    IMPLIED: ("vee", "Notched arrowhead: follows from another arrow"),
}
_ARROWTAILS = {
    CAUSE_OR_CONFOUNDED: ("odot", "Ring at the start: a cause, or else both share a hidden one"),
    CONFOUNDED: ("normal", "Arrowheads at both ends: neither causes the other"),
}
_HIDDEN = {"shape": "ellipse", "style": "filled,dashed", "fillcolor": "#ffffff"}


class DotNotFound(graphviz.ExecutableNotFound):
    """Graphviz's error for a missing program, with instructions for installing it."""

    def __str__(self) -> str:
        return (
            "Drawing needs Graphviz's program dot, which is not on the PATH. Install it with "
            "`conda install -c conda-forge graphviz`, `apt install graphviz`, `brew install graphviz` "
            "or `winget install graphviz`."
        )


@contextmanager
def _naming_what_to_install() -> Iterator[None]:
    try:
        yield
    except graphviz.ExecutableNotFound:
        raise DotNotFound(["dot"]) from None


class Drawing(graphviz.Digraph):
    """A Digraph that says what to install when `dot` is missing."""

    caption = "<Drawing>"

    def __repr__(self) -> str:
        return self.caption

    def pipe(self, *args: Any, **kwargs: Any) -> Any:
        with _naming_what_to_install():
            return super().pipe(*args, **kwargs)

    def render(self, *args: Any, **kwargs: Any) -> str:
        with _naming_what_to_install():
            return super().render(*args, **kwargs)

    def _repr_mimebundle_(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        try:
            return super()._repr_mimebundle_(*args, **kwargs)
        except DotNotFound as error:
            return {"text/plain": f"{self.caption}\n{error}"}


def draw(network: Network, reference: Network | None = None, looks: dict[Any, dict] | None = None) -> Drawing:
    """Return a drawing of the network, in which its differences from a reference stand out.

    `looks` holds Graphviz's attributes for some of the variables.
    """
    drawing = Drawing(
        "network",
        # Packing keeps unconnected variables from forming one long row.
        graph_attr={"pack": "12", "nodesep": "0.25", "ranksep": "0.45", "pad": "0.15", "fontname": _FONT},
        node_attr={"shape": "box", "style": "rounded,filled", "fillcolor": "#eef2f6", "color": "#8794a1"},
        edge_attr={"color": _INK, "penwidth": "1.3", "arrowsize": "0.8"},
    )
    drawing.node_attr.update(fontname=_FONT, fontsize="12", height="0.35", margin="0.12,0.05")
    looks = looks or {}
    texts = distinct_texts(network.folded().nodes)
    for name, text in texts.items():
        drawing.node(_literal(text), _label(text), **(_HIDDEN if name in network.hidden else {}) | looks.get(name, {}))

    if reference is None:
        edges = [(edge, _SHARED if edge.sign is None else _SIGNS[edge.sign]) for edge in network.edges]
    else:
        edges = _compare(network, reference)
    nodes = [*network.nodes, *([] if reference is None else reference.nodes)]
    folded = Network(nodes, [edge for edge, _ in edges]).folded()
    for edge, (_, look) in zip(folded.edges, edges, strict=True):
        # Digraph.edge would take what follows a colon for a port.
        tail = quote(_literal(texts[edge.tail]))
        head = quote(_literal(texts[edge.head]))
        drawing.body.append(f"\t{tail} -> {head}{attr_list(kwargs=_edge_attributes(edge, look))}\n")
    if len(edges) > _MOST_EDGES_AT_FULL_EFFORT:
        drawing.graph_attr.update(nslimit="2", mclimit="0.3")
    legend = _legend(folded.edges, is_comparison=reference is not None, has_hidden=bool(network.hidden))
    if legend is not None:
        drawing.graph_attr.update(label=legend, fontsize="10", fontcolor=_INK)
    return drawing


def require_drawable(graph: nx.DiGraph | Network, option: str) -> None:
    """Raise ValueError if the graph is too large to draw. `option` is what the message calls it."""
    arcs = [edge[:2] for edge in graph.edges]
    n_edges = len(set(map(frozenset, arcs)))  # an undirected edge is stored as two arcs
    n_nodes = len(graph.nodes) - len(earlier_values(graph.nodes, (head for _, head in arcs)))
    if n_nodes > _MOST_NODES or n_edges > _MOST_EDGES:
        raise InputError(
            f"The {option} has {n_nodes:,} variables and {n_edges:,} edges, and a drawing may have {_MOST_NODES:,} "
            f"and {_MOST_EDGES:,}. Draw a part of it with plot_network's around, or explore it in the report."
        )


def shown_in_jupyter(graph: nx.DiGraph, network: Callable[[], Network], caption: str, options: dict[str, Any]) -> Any:
    """Return what Jupyter displays: a drawing of `network()`, or only the caption if the graph is too large."""
    try:
        require_drawable(graph, "network")
    except InputError:
        return {"text/plain": caption}
    drawing = draw(network())
    drawing.caption = caption
    return drawing._repr_mimebundle_(**options)


def _label(text: str) -> str:
    """Return a variable's name as a label, shortened and wrapped."""
    if len(text) > _LONGEST_LABEL:
        text = f"{text[:_LONGEST_LABEL]}…"
    lines = textwrap.wrap(text, _CHARACTERS_PER_LINE, break_long_words=False)
    return graphviz.nohtml(r"\n".join(map(_literal, lines)))


def _literal(text: str) -> str:
    """Escape the text, since Graphviz gives meaning to backslashes, to <...> and to entities such as &amp;."""
    return graphviz.escape(re.sub(r"&(?=#?\w*;)", "&amp;", text))


def _compare(network: Network, reference: Network) -> list[tuple[Edge, _Look]]:
    """Return the edges of both networks, each with the look that says how the two differ there."""
    comparison = Comparison.of(network, reference)
    looks = dict.fromkeys(comparison.extra, _EXTRA) | dict.fromkeys(comparison.reversed, _TURNED)
    missing = set(comparison.missing)
    own = [(edge, looks.get(edge.pair, _SHARED)) for edge in network.edges]
    return own + [(edge, _MISSED) for edge in reference.edges if edge.pair in missing]


def _edge_attributes(edge: Edge, look: _Look) -> dict[str, str]:
    attributes = {} if edge.is_directed else {"dir": "none"}
    if edge.support:
        attributes.update(arrowhead=_ARROWHEADS[edge.support][0], arrowsize="1.1")
    if edge.relation in _ARROWTAILS:
        attributes.update(dir="both", arrowtail=_ARROWTAILS[edge.relation][0])
    if edge.lag:
        attributes.update(label=f" {edge.lag}", fontname=_FONT, fontsize="11")
    if look is not _SHARED:
        attributes.update(color=look.color, style=look.style, penwidth="1.8")
    if edge.strength is not None:
        attributes.update(penwidth=f"{0.4 + 3 * edge.strength:.2f}", tooltip=f"strength {edge.strength:.2f}")
    return attributes


def _legend(edges: list[Edge], is_comparison: bool, has_hidden: bool) -> str | None:
    """Return a legend, as one of Graphviz's HTML labels, or None if the drawing needs none."""
    signs = {edge.sign for edge in edges}
    supports = {edge.support for edge in edges}
    looks = [look for sign, look in _SIGNS.items() if sign in signs]
    if is_comparison:
        looks = [_SHARED, _TURNED, _EXTRA, _MISSED]
    lines = [f'<font color="{look.color}"><b>{look.sample}</b>&#160; {look.meaning}</font>' for look in looks]
    lines += [meaning for support, (_, meaning) in _ARROWHEADS.items() if support in supports]
    relations = {edge.relation for edge in edges}
    lines += [meaning for relation, (_, meaning) in _ARROWTAILS.items() if relation in relations]
    if any(edge.lag for edge in edges):
        lines.append("Number: the lag, in steps. An edge with none lies within one step")
    if has_hidden:
        lines.append("Oval: a hidden cause, which no column holds")
    if not all(edge.is_directed or edge.relation == CONFOUNDED for edge in edges):
        lines.append("No arrow: the data leave the direction open")
    if any(edge.strength is not None for edge in edges):
        lines.append("Width: strength, from 0 (hairline) to 1")
    if not lines:
        return None
    rows = "".join(f'<tr><td align="left">{line}</td></tr>' for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="1"><tr><td> </td></tr>{rows}</table>>'
