"""The stored form of a fitted model. docs/reference/formats.md describes it."""

import json
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

import networkx as nx
import numpy as np
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

from .._core.stored import read_versioned
from .._data.schema import Schema
from .._forms.choice import restored_node, stored_node
from .._forms.family import Family
from .._forms.node import MOST_WATCHED_GROUPS
from .._graphs.equivalence import compelled_arcs
from .column_file import restored_column, stored_column, stored_label
from .families import graph_of
from .labels import label_from_json
from .parameters import MissedEffect, Parameters
from .pgmpy_models import Model, assemble, checked_cpds, table_cpd

MODEL_FILE = "model.json"
_FORMAT = "pgmpy-superstructure model"
_VERSION = 4
Read = TypeVar("Read")


def model_text(model: Model) -> str:
    """A pgmpy model is the caller's own, and so is each of its directions."""
    cpds = checked_cpds(model)
    place = {node: at for at, node in enumerate(model)}
    stored = {
        "format": _FORMAT,
        "version": _VERSION,
        "learned": False,
        "open_arcs": [],
        "kind": "discrete" if isinstance(model, DiscreteBayesianNetwork) else "linear-gaussian",
        "roles": {role: sorted(map(place.__getitem__, nodes)) for role, nodes in sorted(model.get_role_dict().items())},
        "nodes": [_stored_cpd(node, cpd, place) for node, cpd in zip(model, cpds, strict=True)],
    }
    return json.dumps(stored, allow_nan=False) + "\n"


def parameters_text(parameters: Parameters) -> str:
    nodes = []
    for v, (column, node) in enumerate(zip(parameters.schema.columns, parameters.nodes, strict=True)):
        stored = {"name": stored_label(column.name, column.name), "parents": list(node.family.parents)}
        stored |= stored_column(column)
        if v in parameters.unseen:
            stored["seen_groups"] = np.flatnonzero(~parameters.unseen[v]).tolist()
        if parameters.unscaled_nodes is not None:
            stored["unscaled"] = parameters.unscaled_nodes[v].stored()
        if v in (parameters.tiers or {}):
            stored["tier"] = (parameters.tiers or {})[v]
        nodes.append(stored | stored_node(node))
    whole = {"format": _FORMAT, "version": _VERSION, "kind": parameters.kind, "roles": {}, "nodes": nodes}
    whole |= {"open_arcs": parameters.open_arcs, "learned": parameters.tiers is not None}
    if parameters.missed_effect:
        whole["missed_effect"] = parameters.missed_effect._asdict()
    return json.dumps(whole, allow_nan=False) + "\n"


def _stored_cpd(node: Hashable, cpd: Any, place: dict[Hashable, int]) -> dict[str, Any]:
    stored = {"name": stored_label(node, node), "parents": [place[parent] for parent in cpd.variables[1:]]}
    if isinstance(cpd, LinearGaussianCPD):
        return stored | {"beta": np.asarray(cpd.beta, float).tolist(), "std": float(cpd.std)}
    return stored | {
        "states": [stored_label(node, state) for state in cpd.state_names[node]],
        "table": cpd.get_values().tolist(),
    }


def read_model(folder: Path, approximate: bool) -> Model:
    """Built directly where that can be done, since only then does it keep its roles."""

    def build(stored: dict[str, Any]) -> Model | Parameters:
        return _model(stored) if _has_pgmpy_form(stored) else _parameters(stored)

    model = _read(folder, build)
    return model.to_pgmpy(approximate) if isinstance(model, Parameters) else model


def _has_pgmpy_form(stored: dict[str, Any]) -> bool:
    are_plain = ("unscaled" not in node and ("table" in node or "beta" in node) for node in stored["nodes"])
    return stored["kind"] != "mixed" and all(are_plain)


def read_parameters(folder: Path) -> Parameters:
    return _read(folder, _parameters)


def _read(folder: Path, build: Callable[[dict[str, Any]], Read]) -> Read:
    path = folder / MODEL_FILE
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no {path}. Pass the folder that save_model, `superstructure analyze` or `superstructure learn` "
            "stored a model in."
        )
    if_damaged = "is damaged, or is not from save_model ({cause}). Save the model again."
    return read_versioned(path, _FORMAT, _VERSION, build, if_damaged)


def _families(nodes: list[dict[str, Any]]) -> list[list[Hashable]]:
    """Each variable's name, and then its parents'."""
    names = {at: label_from_json(node["name"]) for at, node in enumerate(nodes)}
    if len(set(names.values())) < len(names):
        raise ValueError("two variables have the same name")
    families = [[names[member] for member in (at, *node["parents"])] for at, node in enumerate(nodes)]
    if any(type(parent) is not int for node in nodes for parent in node["parents"]):
        raise ValueError("a parent is not given by its position")
    if any(len(set(family)) < len(family) for family in families):
        raise ValueError("a variable is its own parent, or has one twice")
    return families


def _parameters(stored: dict[str, Any]) -> Parameters:
    if stored["kind"] not in ("discrete", "linear-gaussian", "mixed"):
        raise ValueError(f"its kind is {stored['kind']!r}")
    stored_nodes = stored["nodes"]
    names = [family[0] for family in _families(stored_nodes)]
    schema = Schema(map(restored_column, names, stored_nodes))
    pairs = [(Family.of(schema, v, node["parents"]), node) for v, node in enumerate(stored_nodes)]
    nodes = [restored_node(family, node) for family, node in pairs]
    unseen = {family.child: _unseen(family, node["seen_groups"]) for family, node in pairs if "seen_groups" in node}
    unscaled_nodes = None
    if any("unscaled" in node for node in stored_nodes):
        as_read = Schema(column.as_read() for column in schema.columns)
        unscaled_nodes = [
            restored_node(Family.of(as_read, v, node["parents"]), node["unscaled"])
            for v, node in enumerate(stored_nodes)
        ]
    graph = graph_of([node["parents"] for node in stored_nodes])
    if not nx.is_directed_acyclic_graph(graph):
        raise ValueError("it has a cycle")
    if any(graph.succ[v] for v in schema.events.values()) or len(schema.events) > 1:
        raise ValueError("it has several times to an event, or one with a child")
    return Parameters(schema, nodes, _open_arcs(stored, graph), unseen, unscaled_nodes, _tiers(stored), _missed(stored))


def _missed(stored: dict[str, Any]) -> MissedEffect | None:
    if "missed_effect" not in stored:
        return None
    missed = MissedEffect(**stored["missed_effect"])
    if not all(type(v) is int and 0 <= v < len(stored["nodes"]) for v in (missed.treatment, missed.target)):
        raise ValueError("its missed_effect is not between two of its variables")
    return missed


def _tiers(stored: dict[str, Any]) -> dict[int, int] | None:
    if not stored.get("learned", True):  # an earlier version does not say, and a learned graph needs more caution
        return None
    return {v: int(node["tier"]) for v, node in enumerate(stored["nodes"]) if "tier" in node}


def _open_arcs(stored: dict[str, Any], graph: nx.DiGraph) -> list[tuple[int, int]]:
    if stored["version"] == 1:  # it does not say what fixed a direction, so only the graph's own shape is trusted
        return sorted(set(graph.edges) - compelled_arcs(graph))
    open_arcs = set(map(tuple, stored["open_arcs"]))
    if not open_arcs <= set(graph.edges):
        raise ValueError("an open arc is not in the graph")
    return sorted(open_arcs)


def _unseen(family: Family, seen_groups: list[int]) -> np.ndarray:
    are_groups = all(type(group) is int and 0 <= group < family.n_groups for group in seen_groups)
    if family.n_groups > MOST_WATCHED_GROUPS or not are_groups:
        raise ValueError("a variable's seen_groups are not groups of its parents")
    is_unseen = np.ones(family.n_groups, bool)
    is_unseen[seen_groups] = False
    return is_unseen


def _model(stored: dict[str, Any]) -> Model:
    nodes = stored["nodes"]
    families = _families(nodes)
    names = {at: family[0] for at, family in enumerate(families)}  # not a list, which would take a negative position
    pairs = zip(families, nodes, strict=True)
    if stored["kind"] == "discrete":
        states = {names[at]: list(map(label_from_json, node["states"])) for at, node in enumerate(nodes)}
        model = assemble(DiscreteBayesianNetwork, [table_cpd(family, node["table"], states) for family, node in pairs])
    elif stored["kind"] == "linear-gaussian":
        cpds = [LinearGaussianCPD(family[0], node["beta"], node["std"], family[1:]) for family, node in pairs]
        model = assemble(LinearGaussianBayesianNetwork, cpds)
    else:
        raise ValueError(f"its kind is {stored['kind']!r}")
    for role, members in stored["roles"].items():
        model.with_role(role, [names[member] for member in members], inplace=True)
    checked_cpds(model)
    return model
