"""A network from a file. Its text tells the format, since three of them are all saved as .txt."""

import io
import re
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx
import pandas as pd
from pgmpy.readwrite import BIFReader

from ..._core.messages import listed
from ..._core.notices import InputError
from ..._core.text import unescaped_cell
from ..._network.graphs.building import ends_among, graph_of_edge_table, graph_of_frame, graph_with
from ..._network.graphs.marked import CAUSE
from . import dagitty
from .delimited import DELIMITERS, Row, delimited_rows, tidy_name
from .encodings import as_utf8

_FORMATS = "BIF, dagitty's text, a bnlearn model string, GraphML, or CSV rows of FROM,TO"
_FAMILY = r"\[([^\[\]|:]+)(?:\|([^\[\]|]+))?\]"
# As R prints one, or takes one.
_AROUND_A_MODEL_STRING = r"""(?s)^(?:\[1\]\s+|[^"']*model2network\(\s*)?["'](\[.*\])["']\s*\)?$"""
_MOST_BYTES = 10**8


def network_in(path: Path, encoding: str | None = None) -> nx.DiGraph:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"the file has over {_MOST_BYTES:,} bytes, which is too large for a network.")
    text = as_utf8(path.read_bytes(), encoding).decode().strip()
    if re.match(r"<(\?xml|graphml|!--)", text):
        graph = _graphml(text)
    elif re.search(r"^\s*variable\s+\S+\s*\{", text, re.MULTILINE):
        graph = _bif(text)
    elif re.match(r"(strict\s+)?(di)?graph\b[^\n,;]*\{", text):
        raise InputError(f"the file is in Graphviz's DOT language, which is for drawing. Give {_FORMATS}.")
    elif dagitty.START.search(text):
        graph = dagitty.read_dagitty(text)
    elif re.match(rf"{_FAMILY}\s*(\[|$)", bare := re.sub(_AROUND_A_MODEL_STRING, r"\1", text)):
        graph = _model_string(bare)
    else:
        graph = _edge_rows(text)
    if not graph:
        raise InputError(f"the file holds no network. Give {_FORMATS}.")
    return graph


def _bif(text: str) -> nx.DiGraph:
    try:
        return BIFReader(string=f"{text}\n").get_model()
    except (ValueError, LookupError, TypeError, AttributeError) as error:  # pgmpy has no error of its own
        raise InputError(f"the file starts as BIF, but pgmpy cannot read it ({error}).") from None


def _model_string(text: str) -> nx.DiGraph:
    if rest := re.sub(_FAMILY, "", text).strip():
        raise InputError(f"the model string has {rest[:40]!r} outside a part such as [C|A:B]. Correct it.")
    families = [(child.strip(), parents) for child, parents in re.findall(_FAMILY, text)]
    arcs = [(parent.strip(), child, CAUSE) for child, parents in families if parents for parent in parents.split(":")]
    return graph_with([child for child, _ in families], arcs)


def _graphml(text: str) -> nx.DiGraph:
    """A node is called by its name or label if all have their own, since igraph and yEd only number the ids."""
    try:
        graph = nx.read_graphml(io.StringIO(text), force_multigraph=True)
    except (ParseError, nx.NetworkXError, ValueError, KeyError) as error:
        raise InputError(f"the file is no valid GraphML ({error}).") from None
    names = {node: node for node in graph}
    for key in ("label", "name"):
        texts = {node: str(own) for node, own in nx.get_node_attributes(graph, key).items()}
        names = texts if len(set(texts.values())) == len(graph) else names
    rows = [
        (names[tail], names[head], own.get("oriented", graph.is_directed()), own.get("relation"), own.get("lag"))
        for tail, head, own in graph.edges(data=True)
    ]
    table = pd.DataFrame(rows, columns=["from", "to", "is_directed", "relation", "lag"], dtype=object)
    latents = [names[node] for node, is_hidden in nx.get_node_attributes(graph, "hidden").items() if is_hidden]
    return graph_of_edge_table(table, names.values(), latents)


def _edge_rows(text: str) -> nx.DiGraph:
    """A table with a header, which titles may precede; an adjacency matrix; or bare rows of two names."""
    readings = [_rows(text, delimiter) for delimiter in DELIMITERS]
    rows = max(readings, key=lambda rows: (_header_of(rows) is not None, sum(len(row.cells) > 1 for row in rows)))
    if (at := _header_of(rows)) is not None:
        header = rows[at].cells
        if all(len(cells) == len(header) + 1 and cells[0].isdigit() for _, cells in rows[at + 1 :]):
            header = ["", *header]  # R's write.table gives the rows' numbers no heading
        for line, cells in rows[at + 1 :]:
            if any(cells[len(header) :]):
                raise InputError(f"line {line} has more cells than the header. Give each edge its own row.")
        body = [dict(zip(header, cells, strict=False)) for _, cells in rows[at + 1 :]]
        return graph_of_edge_table(pd.DataFrame(body, columns=list(dict.fromkeys(header)), dtype=object))
    names = [cells[0] for _, cells in rows[1:]]
    is_square = len(names) > 1 and all(len(cells) == len(rows) for _, cells in rows[1:])
    if is_square and rows[0].cells[-len(names) :] == names:
        return graph_of_frame(pd.DataFrame([cells[1:] for _, cells in rows[1:]], names, names))
    has_no_row_names = all(len(cells) == len(names) for _, cells in rows)
    if names and has_no_row_names and all({*cells} <= {"0", "1"} for _, cells in rows[1:]):
        return graph_of_frame(pd.DataFrame([cells for _, cells in rows[1:]], columns=rows[0].cells))
    pairs = [Row(line, list(filter(None, cells))) for line, cells in rows]
    for line, cells in pairs:
        if len(cells) != 2:
            raise InputError(
                f"line {line} has {listed(cell[:40] for cell in cells)}, where an edge needs two names. Give "
                f"{_FORMATS}. With the header from,to the file may also have a title, and further columns."
            )
    return graph_with([], [(tail, head, CAUSE) for _, (tail, head) in pairs])


def _rows(text: str, delimiter: str) -> list[Row]:
    rows = delimited_rows(text.encode(), delimiter)
    return [Row(line, [unescaped_cell(tidy_name(cell)) for cell in cells]) for line, cells in rows]


def _header_of(rows: list[Row]) -> int | None:
    """The first row that has two cells, if they head the ends of edges."""
    for at, row in enumerate(rows):
        if ends_among(row.cells):
            return at
        if len(list(filter(None, row.cells))) > 1:
            break
    return None
