"""model.json: a fitted network, whether it is ours or pgmpy's. docs/reference/formats.md describes the fields."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import networkx as nx
import numpy as np

from ..._core.notices import InputError
from ..._network.fitting.families import graph_of
from ..._network.graphs.diagram import Diagram
from ..._network.graphs.equivalence import compelled_arcs
from ..._network.nodes.choice import restored_node
from ..._network.nodes.family import Family
from ..._network.nodes.node import MOST_WATCHED_GROUPS
from ..._network.parameters import MissedEffect, Parameters
from ..._table.basis import ModelColumns
from ..._table.missing_codes import MissingCodes
from ..._table.scales import Scale
from ..._table.schema import Schema
from ..exports import bif_files
from ..folder import publish
from .codec import Document, Format, Place, as_fields, checked, require
from .columns import StoredColumn
from .labels import label_from_json, stored_label
from .timeline import StoredTimeline, restored_timeline

MODEL_FILE = "model.json"


class _StoredFamily(Document):
    """An entry of `nodes` has these fields, those of its column, and the parameters of its form."""

    parents: list[Place]
    widths: list[int] | None = None
    seen_groups: list[Place] | None = None
    unscaled: dict[str, Any] | None = None
    tier: int | None = None

    def restored(self, columns: ModelColumns, child: int) -> Family:
        name = columns[child].name
        require(len({child, *self.parents}) > len(self.parents), f"{name!r} is its own parent, or has one twice")
        require(max(self.parents, default=0) < len(columns), f"a parent of {name!r} is no variable")
        family = Family.of(columns, child, self.parents)
        if self.widths is None:
            return family
        require(len(self.widths) == len(self.parents), f"{name!r} needs a width for each parent")
        for parent, width in zip(self.parents, self.widths, strict=True):
            is_possible = width in (family.width_of(parent), *columns[parent].widths)
            require(is_possible, f"a parent of {name!r} cannot have the width {width}")
            family = family.with_width(parent, width)
        return family

    def unseen_groups(self, family: Family) -> np.ndarray:
        are_groups = max(self.seen_groups or [0]) < family.n_groups <= MOST_WATCHED_GROUPS
        require(are_groups, f"the seen_groups of {family.column.name!r} are not groups of its parents")
        is_unseen = np.ones(family.n_groups, bool)
        is_unseen[self.seen_groups] = False
        return is_unseen


class _StoredMissedEffect(Document):
    treatment: Place
    target: Place
    words: str


class _StoredCodes(Document):
    column: Any
    codes: list[float | str]


class _StoredDiagram(Document):
    directed: list[tuple[Place, Place]]
    bidirected: list[tuple[Place, Place]]


class _StoredModel(Document):
    kind: Literal["discrete", "linear-gaussian", "mixed"]  # for other programs; it follows from the nodes
    roles: dict[str, list[Place]]
    nodes: list[dict[str, Any]]
    open_arcs: list[tuple[Place, Place]]
    learned: bool
    missed_effect: _StoredMissedEffect | None = None
    missing_codes: list[_StoredCodes] = msgspec.field(default_factory=list)
    na: list[str] = msgspec.field(default_factory=list)
    confounded: list[tuple[Place, Place]] = msgspec.field(default_factory=list)
    timeline: StoredTimeline | None = None
    diagram: _StoredDiagram | None = None


def _to_version_2(model: dict[str, Any]) -> None:
    """Version 1 does not say what fixed a direction, so only the graph's own shape is trusted."""
    graph = graph_of([checked(node, _StoredFamily).parents for node in model["nodes"]])
    require(nx.is_directed_acyclic_graph(graph), "it has a cycle")
    model["open_arcs"] = sorted(set(graph.edges) - compelled_arcs(graph))


def _to_version_3(model: dict[str, Any]) -> None:
    """A measurement's range follows from its scale, if it has one."""
    for node in model["nodes"]:
        if "scale" in node:
            raw, scores = node["scale"]
            node["span"] = [raw[0], float(Scale(np.array(raw), np.array(scores)).backward(np.zeros(()))), raw[-1]]


def _to_version_4(model: dict[str, Any]) -> None:
    """Where a file does not say, the graph counts as learned, since that needs more caution."""
    model.setdefault("learned", True)


def _to_version_5(model: dict[str, Any]) -> None:
    """A follow-up had a log-rank score for each code. Those of the censored rows are the events expected of them."""
    for node in model["nodes"]:
        if (follow_up := node.get("follow_up")) and "scores" in follow_up:
            scores = follow_up.pop("scores")
            n_steps = len(scores) // 2
            follow_up["expected"] = [*scores[n_steps + 1 :], scores[n_steps]]


def _to_version_6(model: dict[str, Any]) -> None:
    """No earlier model has a diagram."""


_FORMAT = Format(
    "pgmpy-superstructure model",
    _StoredModel,
    [_to_version_2, _to_version_3, _to_version_4, _to_version_5, _to_version_6],
    "is damaged, or is not from save_model ({cause}). Save the model again.",
)


def model_text(parameters: Parameters) -> str:
    missed = parameters.missed_effect
    schema = parameters.schema
    by_column, everywhere = schema.missing_codes.among({*schema.names, *schema.events, *schema.entries})
    document = _StoredModel(
        parameters.kind,
        dict(parameters.pgmpy_roles),
        [_stored_node(parameters, v) for v in range(len(parameters.nodes))],
        parameters.open_arcs,
        learned=parameters.tiers is not None,
        missed_effect=_StoredMissedEffect(*missed) if missed else None,
        missing_codes=[_StoredCodes(stored_label(name, name), list(codes)) for name, codes in by_column.items()],
        na=list(everywhere),
        confounded=list(parameters.confounded),
        timeline=schema.timeline and StoredTimeline.of(schema.timeline, schema),
        diagram=parameters.diagram and _StoredDiagram(*(sorted(graph.edges) for graph in parameters.diagram)),
    )
    return _FORMAT.text(document)


def write_model(parameters: Parameters, path: Path, overwrite: bool) -> None:
    """Into a folder, unless the name is that of a file for pgmpy, whose own `save` takes one."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix == ".bif":
        publish(path.parent, bif_files(parameters.to_pgmpy(), path.name), overwrite)
    elif suffix in (".xmlbif", ".xdsl", ".uai", ".net"):
        raise InputError(f"No {suffix} file can be written. Name a folder, which keeps all of it, or a .bif file.")
    else:
        publish(path, {MODEL_FILE: model_text(parameters)}, overwrite)


def _stored_node(parameters: Parameters, v: int) -> dict[str, Any]:
    node = parameters.nodes[v]
    family = _StoredFamily(
        list(node.family.parents),
        widths=list(map(node.family.width_of, node.family.parents)) if node.family.widths else None,
        seen_groups=np.flatnonzero(~parameters.unseen[v]).tolist() if v in parameters.unseen else None,
        unscaled=None if parameters.unscaled_nodes is None else parameters.unscaled_nodes[v].stored(),
        tier=(parameters.tiers or {}).get(v),
    )
    return as_fields(StoredColumn.of(parameters.columns[v])) | as_fields(family) | node.stored()


def read_model(folder: Path) -> Parameters:
    path = folder / MODEL_FILE
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no {path}. Pass the folder that save_model, `superstructure analyze` or `superstructure learn` "
            "stored a model in."
        )
    return _FORMAT.read(path, _restored)


def _restored(model: _StoredModel) -> Parameters:
    read = [checked(node, StoredColumn).restored() for node in model.nodes]
    by_column = {label_from_json(own.column): tuple(own.codes) for own in model.missing_codes}
    codes = MissingCodes(by_column, tuple(model.na))
    schema = Schema(tuple(column for column, _ in read), missing_codes=codes)
    as_read = ModelColumns.plain(replace(schema, timeline=restored_timeline(model.timeline, schema)))
    columns = as_read.with_bases({v: basis for v, (_, basis) in enumerate(read)})
    stored_families = [checked(node, _StoredFamily) for node in model.nodes]

    nodes = []
    unseen = {}
    unscaled_nodes = []
    for v, stored in enumerate(stored_families):
        family = stored.restored(columns, v)
        nodes.append(restored_node(family, model.nodes[v]))
        if stored.seen_groups is not None:
            unseen[v] = stored.unseen_groups(Family.of(columns, v, stored.parents))
        if stored.unscaled is not None:
            unscaled_nodes.append(restored_node(Family.of(as_read, v, stored.parents), stored.unscaled))
    tiers = {v: stored.tier for v, stored in enumerate(stored_families) if stored.tier is not None}
    missed, diagram = model.missed_effect, model.diagram
    parameters = Parameters(
        columns,
        nodes,
        sorted(set(model.open_arcs)),
        unseen,
        unscaled_nodes or None,
        tiers if model.learned else None,
        MissedEffect(missed.treatment, missed.target, missed.words) if missed else None,
        model.roles,
        sorted(set(model.confounded)),
        None if diagram is None else Diagram.of_edges(range(len(nodes)), diagram.directed, diagram.bidirected),
    )
    _require_a_network(parameters)
    return parameters


def _require_a_network(parameters: Parameters) -> None:
    """What holds between its nodes."""
    schema = parameters.schema
    graph = parameters.graph
    require(len(schema.variables) == len(schema), "two variables have the same name")
    require(nx.is_directed_acyclic_graph(graph), "it has a cycle")
    require(set(parameters.open_arcs) <= set(graph.edges), "an open arc is not in the graph")
    require(set(parameters.confounded) <= set(graph.edges), "a confounded arc is not in the graph")
    if parameters.diagram is not None:
        directed, bidirected = parameters.diagram
        is_within = set(directed.edges) <= set(graph.edges) and len(bidirected) == len(graph)
        require(is_within and bidirected.edges, "its diagram does not go with its graph")
    require(len(schema.causes) < len(schema), "every variable is hidden")
    require(len(parameters.unscaled_nodes or schema.columns) == len(schema), "only some nodes have an unscaled fit")
    times = [v for v, column in enumerate(schema.columns) if column.follow_up]
    require(len(times) <= 1 and not graph.out_edges(times), "it has several times to an event, or one with a child")
    named = [v for members in parameters.pgmpy_roles.values() for v in members]
    if parameters.missed_effect:
        named += [parameters.missed_effect.treatment, parameters.missed_effect.target]
    require(all(v in graph for v in named), "a role or its missed_effect names no variable")
