"""Store fitted models, and write networks for other programs."""

from os import PathLike
from pathlib import Path
from typing import Any

from pgmpy.base import DAG, PDAG
from pgmpy.models import DynamicBayesianNetwork

from ._core.notices import InputError
from ._io.exports import bif_files, graphml_text, model_string
from ._io.folder import publish
from ._io.reading.networks import network_in
from ._io.stored.model import MODEL_FILE, model_text, read_model
from ._network.dynamic import as_pgmpy
from ._network.fitted import FittedNetwork
from ._network.graphs.dot import draw
from ._network.graphs.sources import Reported, as_given_graph, as_network, unwrapped
from ._network.parameters import Parameters
from ._network.pgmpy_models import Model

__all__ = ["export_network", "load_model", "read_network", "save_model"]


def save_model(model: FittedNetwork | Model, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Store a FittedNetwork, DiscreteBayesianNetwork or LinearGaussianBayesianNetwork as `folder`/model.json.

    The folder is created if need be. A model that this package stored there is replaced, whole or not at all. Any
    other file of that name, or one that was edited, is an error without `overwrite`.
    """
    parameters = model._parameters if isinstance(model, FittedNetwork) else Parameters.of_pgmpy(model)
    publish(Path(folder), {MODEL_FILE: model_text(parameters)}, overwrite)


def load_model(folder: str | PathLike[str], *, approximate: bool = False) -> Model | DynamicBayesianNetwork:
    """A stored model as pgmpy's, with its exact names, states and parameters. `FittedNetwork.load` reads any model.

    `approximate` is as in `FittedNetwork.to_pgmpy`.
    """
    return as_pgmpy(read_model(Path(folder)), approximate)


def read_network(path: str | PathLike[str], *, encoding: str | None = None) -> DAG | PDAG:
    """Read a network that another program wrote, or that was typed in a spreadsheet.

    The file holds BIF, dagitty's text, a bnlearn model string, GraphML, or CSV: a row for each edge, or an adjacency
    matrix. BIF gives a model with its probabilities. An edge with no direction gives a PDAG. A bidirected edge becomes
    a latent parent of its two ends. See docs/own-graph.md.
    """
    try:
        return network_in(Path(path), encoding)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def export_network(network: Any, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a file for other programs, in the format that the suffix of `path` names.

    ``.graphml`` and ``.dot`` take whatever `plot_network` takes, of any size. ``.bif`` takes a fitted discrete model,
    and comes with ``<name>-renamed.csv``, which lists the names and states that BIF forced to change. ``.txt`` is
    bnlearn's model string, which directs every edge.

    A file that this package did not write, or that was edited since, is replaced only with `overwrite`.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    network = unwrapped(network)
    if suffix == ".bif":
        model = network.model if isinstance(network, Reported) else network
        texts = bif_files(model._parameters.to_pgmpy() if isinstance(model, FittedNetwork) else model, path.name)
    elif suffix in (".graphml", ".dot"):
        graph = as_network(network)
        edges = network.edges if isinstance(network, Reported) else None
        texts = {path.name: draw(graph).source if suffix == ".dot" else graphml_text(graph, edges)}
    elif suffix == ".txt":
        texts = {path.name: model_string(as_given_graph(network).dag)}
    else:
        raise InputError(
            f"The name {path.name!r} gives no known format. End it in .graphml, .dot or .bif, or in .txt for bnlearn."
        )
    publish(path.parent, texts, overwrite)
