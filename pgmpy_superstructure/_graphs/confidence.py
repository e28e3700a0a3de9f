"""What a bootstrap found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pgmpy.base import DAG

from .._data.constraints import OneWay
from .dot import shown_in_jupyter
from .network import Network, network_of, with_strengths

# From here on, the replicates that point an edge one way lead those that point it the other way by half of all.
CLEAR_DIRECTION = 0.75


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
        also the weaker ones that all rows call for.
    n_replicates : int
    """

    strengths: pd.DataFrame
    threshold: float
    consensus: DAG
    n_replicates: int
    _one_way: OneWay = field(default_factory=OneWay)

    def __repr__(self) -> str:
        return (
            f"<Confidence: {len(self.strengths):,} edges in {self.n_replicates:,} replicates; "
            f"{self.consensus.number_of_edges():,} in the consensus at a threshold of {self.threshold:.3g}>"
        )

    @property
    def _network(self) -> Network:
        clear = self.strengths[self.strengths["direction"] >= CLEAR_DIRECTION]
        return with_strengths(network_of(self.consensus, set(zip(clear["from"], clear["to"], strict=True))), self)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return shown_in_jupyter(self.consensus, lambda: self._network, repr(self), options)
