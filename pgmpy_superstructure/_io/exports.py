"""Networks as files for other programs: BIF, GraphML and bnlearn's model string."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import count
from pathlib import PurePath
from typing import Any

import networkx as nx
import pandas as pd
from pgmpy.models import LinearGaussianBayesianNetwork
from pgmpy.readwrite import BIFWriter

from .._core.messages import listed
from .._core.notices import InputError
from .._core.text import csv_text, distinct_texts, printable
from .._network.graphs.diagram import shared_causes_in
from .._network.graphs.marked import Network
from .._network.pgmpy_models import checked_cpds, relabelled

_SPELLED_OUT = {"<=": "le", ">=": "ge", "≤": "le", "≥": "ge", "<": "lt", ">": "gt", "+": "plus", "%": "pct"}

_MARKS = "[]|:"


def bif_files(model: Any, file_name: str) -> dict[str, str]:
    """The texts of a BIF file with names that both pgmpy and bnlearn can read, and of its table of changed names."""
    if isinstance(model, LinearGaussianBayesianNetwork):
        raise InputError("BIF holds only discrete models. Use save_model for a linear Gaussian one.")
    cpds = checked_cpds(model)
    # pgmpy's reader ignores the letter case of variables.
    names = dict(zip(model, _distinct(list(model), _variable_name, str.lower), strict=True))
    states = {}
    changes = []
    for (node, name), cpd in zip(names.items(), cpds, strict=True):
        states[name] = _distinct(cpd.state_names[node], _state_name, str)
        if name != str(node):
            changes.append((printable(node), "", name, ""))
        for state, written in zip(cpd.state_names[node], states[name], strict=True):
            if written != str(state):
                changes.append((printable(node), printable(state), name, written))
    return {
        file_name: str(BIFWriter(relabelled(cpds, names, states))),
        f"{PurePath(file_name).stem}-renamed.csv": csv_text(
            ["variable", "state", "bif_variable", "bif_state"], changes
        ),
    }


def _ascii(text: str, allowed: str) -> str:
    for sign, word in _SPELLED_OUT.items():
        text = text.replace(sign, word)
    unaccented = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return "_".join(re.findall(f"[{allowed}]+", unaccented))


def _variable_name(text: str) -> str:
    # pgmpy's reader takes the "table1" of "stable1" for a keyword and a number.
    return re.sub("(table|default)(?=[0-9eE])", r"\1_", _ascii(text, "A-Za-z0-9_")) or "X"


def _state_name(text: str) -> str:
    return _ascii(text, "A-Za-z0-9_.-") or "state"


def _distinct(labels: list[Hashable], rewrite: Callable[[str], str], key: Callable[[str], str]) -> list[str]:
    """Each label rewritten, and numbered where two would have the same key. Those that need no change choose first."""
    wanted = [rewrite(str(label)) for label in labels]
    reserved = set(map(key, wanted))
    taken = set()
    for at in sorted(range(len(labels)), key=lambda at: wanted[at] != str(labels[at])):
        if key(wanted[at]) in taken:
            numbered = (f"{wanted[at]}_{number}" for number in count(2))
            wanted[at] = next(name for name in numbered if key(name) not in reserved)
            reserved.add(key(wanted[at]))
        taken.add(key(wanted[at]))
    return wanted


def graphml_text(network: Network, edges: pd.DataFrame | None = None) -> str:
    """Many readers refuse a mix of directed and undirected edges, so the attribute `oriented` tells them apart.

    `edges` has a row for each edge, `from` its tail `to` its head. Its other columns become attributes too. Of series,
    each column is one node, and two may have an edge for each `lag`.
    """
    network = network.folded()
    texts = distinct_texts(network.nodes)
    has_lags = any(edge.lag for edge in network.edges)
    graph = nx.MultiDiGraph() if has_lags else nx.DiGraph()
    graph.add_nodes_from((text, {"label": text}) for text in texts.values())
    graph.add_nodes_from((texts[name] for name in network.hidden), hidden=True)
    rows = [] if edges is None else edges.to_dict("records")
    further = {(row.pop("from"), row.pop("to"), row["lag"]): row for row in rows}
    for number, edge in enumerate(network.edges):
        attributes: dict[str, Any] = {"oriented": edge.is_directed}
        attributes |= {"relation": edge.relation} if edge.relation else {}
        attributes |= {} if edge.strength is None else {"strength": edge.strength}
        attributes |= {"key": number, "lag": edge.lag} if has_lags else {}  # the key becomes the edge's id
        graph.add_edge(texts[edge.tail], texts[edge.head], **attributes | further.get((*edge.pair, edge.lag), {}))
    file = io.BytesIO()
    nx.write_graphml(graph, file, named_key_ids=True)
    # GraphML's numbers are Java's, which has no other spelling of it.
    return re.sub(r'(<data key="(?!label)\w+">)nan<', r"\1NaN<", file.getvalue().decode())


def model_string(dag: nx.DiGraph) -> str:
    """Such as [A][B][C|A:B], which bnlearn's model2network reads. Parents come before their children.

    The format has no escapes, so a name that would need one is an error.
    """
    if shared := shared_causes_in(dag):
        raise InputError(f"A model string cannot hold the bidirected edges {listed(shared)}. Export to .graphml.")
    texts = {name: str(name) for name in dag}
    n_uses = Counter(texts.values())
    unfit = [name for name, text in texts.items() if n_uses[text] > 1 or not _can_hold(text)]
    if unfit:
        raise InputError(
            f"A model string cannot hold the names {listed(unfit)}. Each must be one line of text, unlike the others, "
            f"with none of the marks {' '.join(_MARKS)}. Rename these columns, or export to .graphml."
        )
    families = []
    for child in nx.topological_sort(dag):
        parents = ":".join(texts[parent] for parent in dag.pred[child])
        families.append(f"[{texts[child]}|{parents}]" if parents else f"[{texts[child]}]")
    return "".join(families) + "\n"


def _can_hold(text: str) -> bool:
    return bool(text) and text.isprintable() and set(text).isdisjoint(_MARKS)
