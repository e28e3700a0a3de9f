"""What the explorer's script is told of a network, and how that goes into a page and comes out again.

docs/reference/formats.md describes the fields.
"""

import base64
import hashlib
import json
import re
from collections.abc import Hashable, Mapping
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from ..._core.pgmpy_api import Arc
from ..._core.text import distinct_texts, printable
from ..._network.fitted import FittedNetwork
from ..._network.graphs.marked import CAUSE, OPEN, Network

View = dict[str, Any]

_VERSION = 1
_SCRIPTS = ("elements", "layers", "forces", "drawing", "relation", "constraints", "beliefs", "panel", "controls")
_EMBEDDED = re.compile(r'<script type="application/json" id="network-view">(.*?)</script>', re.DOTALL)


def view_of(network: Network, details: Mapping[Arc, View] = {}, target: Hashable = None) -> View:
    """With one node for each column. `details` has what else is known of some edges."""
    folded = network.folded()
    texts = distinct_texts(folded.nodes)
    places = {name: place for place, name in enumerate(folded.nodes)}
    edges = [
        {
            "tail": places[edge.tail],
            "head": places[edge.head],
            "lag": edge.lag,
            "relation": edge.relation or (CAUSE if edge.is_directed else OPEN),
            "strength": edge.strength,
            "sign": edge.sign,
        }
        | details.get(unfolded.pair, {})
        for edge, unfolded in zip(folded.edges, network.edges, strict=True)
    ]
    nodes = [{"name": texts[name], "isHidden": name in network.hidden} for name in folded.nodes]
    return {"version": _VERSION, "nodes": nodes, "edges": edges, "target": places.get(target), "constraints": []}


def digest_of(model: FittedNetwork) -> str:
    """Of its names and arcs, by which a report can be told to be of this model."""
    schema = model._schema
    families = [(printable(schema.names[node.family.child]), node.family.parents) for node in model._parameters.nodes]
    return hashlib.sha256(json.dumps(families, default=int).encode()).hexdigest()


def view_in(report: str) -> View | None:
    """None if the page has none that this release reads."""
    embedded = _EMBEDDED.search(report)
    try:
        view = json.loads(embedded[1]) if embedded else {}
    except ValueError:
        return None
    return view if isinstance(view, dict) and view.get("version") == _VERSION else None


class Explorer(NamedTuple):
    """The parts of a page."""

    view: Markup
    script: Markup
    policy: str  # lets no other script run, and lets the page reach nothing but its own server

    @classmethod
    def of(cls, view: View) -> "Explorer":
        script = "\n".join((files(__package__) / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
        script = script.encode("ascii", "backslashreplace").decode()  # so that its digest survives any recoding
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
        policy += "; connect-src 'self'" if "variables" in view else ""
        return cls(htmlsafe_json_dumps(view, allow_nan=False, separators=(",", ":")), Markup(script), policy)
