"""What a bootstrap found."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd
from pgmpy.base import DAG

from ..._core.notices import InputError
from ..._table.constraints import OneWay
from .consensus import CLEAR_DIRECTION, NumberedArc, Tally
from .dot import shown_in_jupyter
from .learned import Origin, remember
from .marked import Network, network_of, with_strengths


class Averaging(NamedTuple):
    """All that a consensus is made from, but the threshold."""

    tally: Tally
    max_indegree: int | None
    origin: Origin
    one_way: OneWay

    def consensus(self, threshold: float, searched: list[NumberedArc] | None = None) -> DAG:
        dag = self.tally.consensus(threshold, self.max_indegree, searched)
        dag.remove_nodes_from([cause.name for cause in self.origin.causes if not dag.degree[cause.name]])
        dag.remove_nodes_from([column.name for column in self.origin.schema.columns if column.is_context])
        remember(dag, self.origin._replace(fixed_arcs=self.one_way.among(dag)))
        return dag


@dataclass(frozen=True, eq=False, repr=False)
class Confidence:
    """What `bootstrap` found.

    Attributes
    ----------
    strengths : pandas.DataFrame
        A row for each edge that was ever found, strongest first. `strength` is the share of replicates that have it.
        `direction` is the share of those in which it points from `from` to `to`, an undirected edge counting half.
    threshold : float
        The given or estimated one.
    consensus : pgmpy.base.DAG
        The edges that are stronger than the threshold, or in every replicate. Under "auto" with an estimated threshold,
        a search on all rows settles it, and may add weaker edges or drop some. See docs/methods/confidence.md.
    n_replicates : int
        How often the network was learned.
    """

    strengths: pd.DataFrame
    threshold: float
    consensus: DAG
    n_replicates: int
    _averaging: Averaging

    def at_threshold(self, threshold: float) -> "Confidence":
        """The same replicates, with the consensus that `bootstrap` gives for this `threshold`. Nothing is learned."""
        if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
            raise InputError(f"threshold must be a number from 0 to 1, not {threshold!r}.")
        consensus = self._averaging.consensus(float(threshold))
        return replace(self, strengths=self.strengths.copy(), threshold=float(threshold), consensus=consensus)

    def __repr__(self) -> str:
        return (
            f"<Confidence: {len(self.strengths):,} edges in {self.n_replicates:,} replicates; "
            f"{self.consensus.number_of_edges():,} in the consensus at a threshold of {self.threshold:.3g}>"
        )

    @property
    def _one_way(self) -> OneWay:
        return self._averaging.one_way

    @property
    def _network(self) -> Network:
        clear = self.strengths[self.strengths["direction"] >= CLEAR_DIRECTION]
        return with_strengths(network_of(self.consensus, set(zip(clear["from"], clear["to"], strict=True))), self)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return shown_in_jupyter(self.consensus, lambda: self._network, repr(self), options)
