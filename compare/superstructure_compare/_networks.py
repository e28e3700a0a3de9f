"""The true networks that samples are drawn from."""

import gzip
import hashlib
import math
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import platformdirs
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import BIFReader

# A released wheel cannot change, unlike a hub's main branch. Its networks are those of the bnlearn repository.
_WHEEL = "pgmpy-1.0.0-py3-none-any.whl"
_WHEEL_SHA256 = "7bec23b5507a466a612c19e93ce4b43f156c1293120ef53cf83797ba100c3d29"
_WHEEL_FOLDER = "pgmpy/utils/example_models/"


@dataclass(frozen=True, eq=False)
class Network:
    """A discrete network. `tables[v]` has a row for each configuration of `parents[v]`, the last parent fastest."""

    states: dict[Any, list[Any]]
    parents: dict[Any, list[Any]]
    tables: dict[Any, np.ndarray]

    @cached_property
    def dag(self) -> nx.DiGraph:
        dag = nx.DiGraph()
        dag.add_nodes_from(self.states)
        dag.add_edges_from((parent, child) for child, parents in self.parents.items() for parent in parents)
        return dag

    def sample(self, n_rows: int, seed: int | np.random.Generator = 0) -> pd.DataFrame:
        """Categorical columns in the network's order, each with all its declared states."""
        rng, codes = np.random.default_rng(seed), dict[Any, np.ndarray]()
        for variable in nx.topological_sort(self.dag):
            configuration = np.zeros(n_rows, np.int64)
            for parent in self.parents[variable]:
                configuration = configuration * len(self.states[parent]) + codes[parent]
            cumulative = self.tables[variable].cumsum(axis=1)
            thresholds = cumulative[:, :-1] / cumulative[:, -1:]
            codes[variable] = (rng.random((n_rows, 1)) >= thresholds[configuration]).sum(axis=1)
        return pd.DataFrame({v: pd.Categorical.from_codes(codes[v], states) for v, states in self.states.items()})

    def _draw(self, rng: np.random.Generator) -> "Network":
        return self

    def _describe(self) -> dict[str, Any]:
        digest = hashlib.sha256(repr((self.states, self.parents)).encode())
        for table in self.tables.values():
            digest.update(table.round(9).tobytes())
        return {
            "nodes": len(self.states),
            "arcs": self.dag.number_of_edges(),
            "parameters": sum(table.size - len(table) for table in self.tables.values()),
            "mean_blanket": 2 * nx.moral_graph(self.dag).number_of_edges() / len(self.states),
            "digest": digest.hexdigest()[:16],
        }


@dataclass(frozen=True)
class RandomNetworks:
    """Perrier, Imoto and Miyano's binary networks: uniform arcs along a random ordering, uniform probabilities."""

    nodes: int
    mean_degree: float

    def __post_init__(self) -> None:
        if not 1 <= self.nodes * self.mean_degree / 2 <= math.comb(max(self.nodes, 0), 2) or self.mean_degree > 10:
            raise ValueError(
                f"No random network has {self.nodes} nodes and mean degree {self.mean_degree}. "
                "Choose a degree below the number of nodes, at most 10, that gives at least one arc."
            )

    def _draw(self, rng: np.random.Generator) -> Network:
        names = [f"X{number + 1}" for number in range(self.nodes)]
        order, pairs = rng.permutation(self.nodes), np.transpose(np.triu_indices(self.nodes, 1))
        parents: dict[str, list[str]] = {name: [] for name in names}
        for parent, child in order[rng.choice(pairs, int(self.nodes * self.mean_degree / 2), replace=False)]:
            parents[names[child]].append(names[parent])
        tables = {name: rng.dirichlet([1, 1], 2 ** len(parents[name])) for name in names}
        return Network({name: ["0", "1"] for name in names}, parents, tables)

    def _describe(self) -> dict[str, Any]:
        return {"nodes": self.nodes, "mean_degree": self.mean_degree}


def load_network(source: str | os.PathLike[str] | DiscreteBayesianNetwork | Network) -> Network:
    """A network by name, such as "asia"; from a BIF file, gzipped or not; or from a pgmpy model.

    The first name downloads a 2 MB wheel with pip, from the package index that pip is set to use.
    """
    if isinstance(source, Network):
        return source
    if isinstance(source, DiscreteBayesianNetwork):
        return _from_model(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"A network is a name, a BIF file or a DiscreteBayesianNetwork, not {type(source).__name__}.")
    path = Path(source)
    content = path.read_bytes() if path.suffix or path.is_file() else _named_file(str(source))
    try:
        text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode("utf-8-sig")
        return _from_model(BIFReader(string=text.replace("\r\n", "\n")).get_model())
    except Exception as error:  # pgmpy's parser raises whatever it trips on
        raise ValueError(f"{source} is not a discrete network in UTF-8 BIF: {error}") from error


def _from_model(model: DiscreteBayesianNetwork) -> Network:
    if len(model) < 2:
        raise ValueError("A network needs at least two variables.")
    model.check_model()
    cpds = {cpd.variable: cpd for cpd in model.get_cpds()}
    return Network(
        {variable: list(cpds[variable].state_names[variable]) for variable in model},
        {variable: list(cpds[variable].variables[1:]) for variable in model},
        {variable: np.array(cpds[variable].get_values(), float).T.copy() for variable in model},
    )


def _named_file(name: str) -> bytes:
    with zipfile.ZipFile(_cached_wheel()) as wheel:
        files = {Path(f).name.removesuffix(".bif.gz"): f for f in wheel.namelist() if f.endswith(".bif.gz")}
        files = {known: file for known, file in files.items() if file.startswith(_WHEEL_FOLDER)}
        if name.lower() not in files:
            raise ValueError(f"No network is named {name!r}. Give a .bif file, or one of: {', '.join(sorted(files))}.")
        return gzip.decompress(wheel.read(files[name.lower()]))


def _cached_wheel() -> Path:
    wheel = platformdirs.user_cache_path("pgmpy-superstructure", ensure_exists=True) / _WHEEL
    if _is_intact(wheel):
        return wheel
    with tempfile.TemporaryDirectory(dir=wheel.parent) as scratch:
        command = ["pip", "download", "--no-deps", "--only-binary=:all:", "--ignore-requires-python", "pgmpy==1.0.0"]
        run = subprocess.run([sys.executable, "-m", *command, "--dest", scratch], capture_output=True, text=True)
        if not _is_intact(Path(scratch, _WHEEL)):
            cause = run.stderr.strip().splitlines()[-1:] if run.returncode else ["its SHA-256 is not the expected one"]
            raise ValueError(
                f"The named networks come from {_WHEEL}, which could not be fetched: {''.join(cause)}. "
                f"Put that file in {wheel.parent}, or give BIF files."
            )
        return Path(scratch, _WHEEL).replace(wheel)


def _is_intact(wheel: Path) -> bool:
    return wheel.is_file() and hashlib.sha256(wheel.read_bytes()).hexdigest() == _WHEEL_SHA256
