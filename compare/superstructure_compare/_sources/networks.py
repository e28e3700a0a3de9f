"""Discrete true networks."""

import hashlib
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import networkx as nx
import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class TrueNetwork(ABC):
    """A known network, as `load_network` returns it. `sample(n_rows, seed)` draws a DataFrame from it.

    Attributes
    ----------
    dag : networkx.DiGraph
        The true graph.
    states : dict
        Each variable's states, or None for a measurement.
    """

    states: dict[Any, Any]
    parents: dict[Any, list[Any]]

    @cached_property
    def dag(self) -> nx.DiGraph:
        dag = nx.DiGraph()
        dag.add_nodes_from(self.states)
        dag.add_edges_from((parent, child) for child, parents in self.parents.items() for parent in parents)
        return dag

    @abstractmethod
    def sample(self, n_rows: int, seed: int | np.random.Generator = 0) -> pd.DataFrame: ...

    def _draw(self, rng: np.random.Generator) -> "TrueNetwork":
        return self

    def _describe(self) -> dict[str, Any]:
        return {"nodes": len(self.states), "arcs": self.dag.number_of_edges()}


@dataclass(frozen=True, eq=False)
class Network(TrueNetwork):
    """A discrete network. `tables[v]` has a row for each configuration of `parents[v]`, the last parent fastest."""

    tables: dict[Any, np.ndarray]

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
    common_causes: tuple[int, ...] = ()  # further roots, each with so many children
    _MOST_DEGREE: ClassVar[int] = 10  # tables grow with 2 to the parents

    def __post_init__(self) -> None:
        if (
            not 1 <= self.nodes * self.mean_degree / 2 <= math.comb(max(self.nodes, 0), 2)
            or self.mean_degree > self._MOST_DEGREE
        ):
            raise ValueError(
                f"No random network has {self.nodes} nodes and mean degree {self.mean_degree}. "
                f"Choose a degree below the number of nodes, at most {self._MOST_DEGREE}, that gives at least one arc."
            )

    def _draw(self, rng: np.random.Generator) -> TrueNetwork:
        parents = self._graph(rng)[0]
        tables = {name: rng.dirichlet([1, 1], 2 ** len(its)) for name, its in parents.items()}
        return Network({name: ["0", "1"] for name in parents}, parents, tables)

    def _graph(self, rng: np.random.Generator) -> tuple[dict[str, list[str]], list[str]]:
        """Each variable's parents, and the ordering that they follow."""
        names = [f"X{number + 1}" for number in range(self.nodes)]
        order, pairs = rng.permutation(self.nodes), np.transpose(np.triu_indices(self.nodes, 1))
        parents: dict[str, list[str]] = {name: [] for name in names}
        for parent, child in order[rng.choice(pairs, int(self.nodes * self.mean_degree / 2), replace=False)]:
            parents[names[child]].append(names[parent])
        for cause, n_children in zip(self.names_of_common_causes, self.common_causes, strict=True):
            parents[cause] = []
            for child in rng.permutation(self.nodes)[:n_children]:
                parents[names[child]].append(cause)
        return parents, [*self.names_of_common_causes, *(names[number] for number in order)]

    @property
    def names_of_common_causes(self) -> list[str]:
        return [f"H{number + 1}" for number in range(len(self.common_causes))]

    def _describe(self) -> dict[str, Any]:
        return {"nodes": self.nodes, "mean_degree": self.mean_degree}
