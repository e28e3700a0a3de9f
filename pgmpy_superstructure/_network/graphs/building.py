"""A pgmpy graph from edges that were written down in some other way: in a file, a frame or an ADMG."""

import re
from collections.abc import Hashable, Iterable

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG

from ..._core.messages import listed, listed_arcs, option
from ..._core.notices import InputError
from ..._core.pgmpy_api import Arc, mark_latents, with_open_edges
from .diagram import add_shared_causes
from .marked import CAUSE, CAUSE_OR_CONFOUNDED, CONFOUNDED, OPEN

_RELATIONS = (CAUSE, CAUSE_OR_CONFOUNDED, CONFOUNDED, OPEN)
_ENDS = (("from", "to"), ("source", "target"), ("parent", "child"), ("cause", "effect"), ("node1", "node2"))
_OTHER_WORDS = {"directed": CAUSE, "undirected": OPEN, "bidirected": CONFOUNDED}  # such as Gephi's
_TRUTHS = {"true": True, "1": True, "1.0": True, "yes": True, "false": False, "0": False, "0.0": False, "no": False}


def require_acyclic(graph: nx.DiGraph, subject: str) -> None:
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError(f"{subject} has the cycle {listed_arcs(nx.find_cycle(graph))}. Remove one of these arcs.")


def graph_with(
    nodes: Iterable[Hashable], edges: Iterable[tuple[Hashable, Hashable, str]], latents: Iterable[Hashable] = ()
) -> nx.DiGraph:
    """A DAG or, if an edge is open, a PDAG. Each edge has its relation. One that is given both ways is open."""
    edges = list(edges)
    if loops := [tail for tail, head, _ in edges if tail == head]:
        raise InputError(f"The network joins {listed(loops)} to itself. Remove that edge.")
    arcs = dict.fromkeys((tail, head) for tail, head, relation in edges if relation != CONFOUNDED)
    open_arcs = {(tail, head) for tail, head, relation in edges if relation == OPEN or (head, tail) in arcs}
    dag = DAG()
    dag.add_nodes_from([*nodes, *(end for edge in edges for end in edge[:2])])
    dag.add_edges_from([arc for arc in arcs if arc not in open_arcs])
    require_acyclic(dag, "The network")
    dag.add_edges_from([arc for arc in arcs if arc in open_arcs])
    graph = with_open_edges(dag, open_arcs) if open_arcs else dag
    mark_latents(graph, latents)
    add_shared_causes(graph, [(one, other) for one, other, relation in edges if relation == CONFOUNDED])
    return graph


def ends_among(labels: Iterable[Hashable]) -> tuple[Hashable, Hashable] | None:
    """The labels that head the two ends in a table of edges, such as From and To."""
    by_word = {_plain(label): label for label in labels}
    return next(((by_word[tail], by_word[head]) for tail, head in _ENDS if {tail, head} <= by_word.keys()), None)


def _plain(label: Hashable) -> str:
    return re.sub(r"[\s_.-]", "", str(label)).lower()


def graph_of_frame(frame: pd.DataFrame) -> nx.DiGraph:
    """Of an adjacency matrix, or of a table of edges such as `analysis.edges`."""
    is_square = len(frame) == len(frame.columns)
    if is_square and set(frame.index) == set(frame.columns):
        return _of_adjacency(frame.loc[frame.columns])
    if ends_among(frame.columns):
        return graph_of_edge_table(frame)
    if is_square and frame.index.equals(pd.RangeIndex(len(frame))):
        return _of_adjacency(frame)
    raise InputError(
        "A frame that is a network must be an adjacency matrix, with the same names along its rows and its columns, or "
        f"have the columns 'from' and 'to'. This one has {len(frame):,} rows, and the columns {listed(frame.columns)}."
    )


def _of_adjacency(frame: pd.DataFrame) -> nx.DiGraph:
    """A row's variable is the parent, as in pgmpy and bnlearn."""
    names = list(frame.columns)
    if not frame.columns.is_unique:
        raise InputError(f"The adjacency matrix repeats {listed(frame.columns[frame.columns.duplicated()])}.")
    weights = frame.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if np.isnan(weights).any():
        tail, head = np.argwhere(np.isnan(weights))[0]
        raise InputError(
            f"The adjacency matrix has no number from {names[tail]!r} to {names[head]!r}. Give 1 or 0. For a pgmpy "
            "graph, networkx's to_pandas_adjacency does so with weight=None."
        )
    is_unclear = (weights * weights.T != 0) & (weights != weights.T)
    if is_unclear.any():
        tail, head = np.argwhere(is_unclear)[0]
        raise InputError(
            f"The adjacency matrix has {weights[tail, head]:g} from {names[tail]!r} to {names[head]!r}, and "
            f"{weights[head, tail]:g} back, which programs read in different ways. Give 1 in the parent's row and 0 in "
            "the child's, or 1 in both for an edge with no direction."
        )
    return graph_with(names, [(names[tail], names[head], CAUSE) for tail, head in np.argwhere(weights)])


def graph_of_edge_table(
    table: pd.DataFrame, nodes: Iterable[Hashable] = (), latents: Iterable[Hashable] = ()
) -> nx.DiGraph:
    """It may have `relation`, `is_directed` and `lag`. A row with just one end names a variable that has no edge."""
    tails, heads = (table[label] for label in ends_among(table.columns) or ())
    labels = set(map(_plain, table.columns))
    if "constraint" in labels:
        raise InputError(f"These rows are constraints, and no network. Give them as {option('expert_knowledge')}.")
    if {"strength", "direction"} <= labels and "isdirected" not in labels:
        raise InputError(
            "These rows are the strengths from a bootstrap, which list every edge that it ever found. Give its "
            "consensus or averaged network, or keep the rows that you believe and remove the column of directions."
        )
    details = table.rename(columns=_plain).to_dict("records")
    nodes = list(nodes)
    edges = []
    for tail, head, row in zip(tails, heads, details, strict=True):
        ends = [end for end in (tail, head) if not _is_blank(end)]
        nodes += ends
        if len(ends) == 2 and pd.to_numeric(row.get("weight"), errors="coerce") != 0:
            lag = _lag((tail, head), row.get("lag"))
            edges.append(((tail, -lag) if lag else tail, head, _relation((tail, head), row)))
    return graph_with(nodes, edges, latents)


def _is_blank(cell: object) -> bool:
    return not isinstance(cell, tuple) and (pd.isna(cell) or cell == "")


def _lag(arc: Arc, cell: object) -> int:
    lag = 0 if _is_blank(cell) else pd.to_numeric(cell, errors="coerce")
    if not (lag >= 0 and lag % 1 == 0):
        raise InputError(f"The edge {listed_arcs([arc])} has the lag {cell!r}. Give a whole number of steps from 0.")
    return int(lag)


def _relation(arc: Arc, row: dict[Hashable, object]) -> str:
    relation, kind, is_directed = (
        "" if _is_blank(row.get(label)) else str(row[label]).strip().lower()
        for label in ("relation", "type", "isdirected")
    )
    relation = _OTHER_WORDS.get(relation or kind, relation)
    if relation not in ("", *_RELATIONS):
        raise InputError(
            f"The edge {listed_arcs([arc])} has the relation {relation!r}. Give one of {listed(_RELATIONS)} or, if "
            "every edge is an arrow, give that column another name."
        )
    if is_directed not in ("", *_TRUTHS):
        raise InputError(f"The edge {listed_arcs([arc])} has {is_directed!r} for is_directed. Give TRUE or FALSE.")
    if relation and is_directed and _TRUTHS[is_directed] != (relation in (CAUSE, CAUSE_OR_CONFOUNDED)):
        raise InputError(
            f"The edge {listed_arcs([arc])} has the relation {relation!r}, but is_directed is {is_directed}. Make the "
            "two agree, or remove one of these columns."
        )
    return relation or (CAUSE if _TRUTHS.get(is_directed, True) else OPEN)
