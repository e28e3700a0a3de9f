"""The stored form of a fitted model. docs/models-and-drawings.md describes it."""

import json
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

from .._models.pgmpy_models import Model, assemble, checked_cpds, table_cpd
from .labels import label_from_json, label_to_json

MODEL_FILE = "model.json"
_FORMAT, _VERSION = "pgmpy-superstructure model", 1


def model_text(model: Model) -> str:
    cpds = checked_cpds(model)
    place = {node: at for at, node in enumerate(model)}
    stored = {
        "format": _FORMAT,
        "version": _VERSION,
        "kind": "discrete" if isinstance(model, DiscreteBayesianNetwork) else "linear-gaussian",
        "roles": {role: sorted(map(place.__getitem__, nodes)) for role, nodes in sorted(model.get_role_dict().items())},
        "nodes": [_stored_node(node, cpd, place) for node, cpd in zip(model, cpds, strict=True)],
    }
    return json.dumps(stored, allow_nan=False) + "\n"


def _stored_node(node: Hashable, cpd: Any, place: dict[Hashable, int]) -> dict[str, Any]:
    def label(value: Hashable) -> Any:
        try:
            return label_to_json(value)
        except TypeError as error:
            raise TypeError(
                f"Variable {node!r} cannot be stored: {error}. Names and states may be text, numbers, booleans, None, "
                "NumPy scalars, pandas Intervals of numbers, or tuples of these. Convert others with str."
            ) from None

    stored = {"name": label(node), "parents": [place[parent] for parent in cpd.variables[1:]]}
    if isinstance(cpd, LinearGaussianCPD):
        return stored | {"beta": np.asarray(cpd.beta, float).tolist(), "std": float(cpd.std)}
    return stored | {"states": list(map(label, cpd.state_names[node])), "table": cpd.get_values().tolist()}


def read_model(path: Path) -> Model:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != _FORMAT:
            raise ValueError(f"its format is {stored['format']!r}")
        if type(stored["version"]) is not int or stored["version"] < 1:
            raise ValueError(f"no release wrote version {stored['version']!r}")
        if stored["version"] <= _VERSION:
            return _model(stored)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{path} is damaged, or is not from save_model ({cause}). Save the model again.") from None
    raise ValueError(
        f"{path} has format version {stored['version']}, and this release reads up to version {_VERSION}. "
        "Upgrade pgmpy-superstructure."
    )


def _model(stored: dict[str, Any]) -> Model:
    nodes = stored["nodes"]
    names = {at: label_from_json(node["name"]) for at, node in enumerate(nodes)}
    if len(set(names.values())) < len(names):
        raise ValueError("two variables have the same name")
    families = [[names[member] for member in (at, *node["parents"])] for at, node in enumerate(nodes)]
    if any(type(parent) is not int for node in nodes for parent in node["parents"]):
        raise ValueError("a parent is not given by its position")
    if any(len(set(family)) < len(family) for family in families):
        raise ValueError("a variable is its own parent, or has one twice")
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
