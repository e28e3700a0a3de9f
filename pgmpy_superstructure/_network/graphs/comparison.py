"""How a network differs from a reference."""

from dataclasses import dataclass

from ..._core.pgmpy_api import Arc
from .marked import Edge, Network


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare_networks` found. Each list holds pairs of names, with the tail first where an edge has one.

    Attributes
    ----------
    shared : list
        In both, and directed alike or undirected in both.
    missing : list
        Only in the reference.
    extra : list
        Only in the network.
    reversed : list
        In both, but directed the other way, or in just one of them. As the network has them.
    """

    shared: list[Arc]
    missing: list[Arc]
    extra: list[Arc]
    reversed: list[Arc]

    @classmethod
    def of(cls, network: Network, reference: Network) -> "Comparison":
        unmatched = {edge.ends: edge for edge in reference.edges}
        comparison = cls([], [], [], [])
        for edge in network.edges:
            match = unmatched.pop(edge.ends, None)
            if match is None:
                comparison.extra.append(edge.pair)
            elif _direction(match) == _direction(edge):
                comparison.shared.append(edge.pair)
            else:
                comparison.reversed.append(edge.pair)
        comparison.missing.extend(edge.pair for edge in unmatched.values())
        return comparison

    @property
    def shd(self) -> int:
        """The structural Hamming distance: the edges that are missing, extra or reversed."""
        return len(self.missing) + len(self.extra) + len(self.reversed)

    def __repr__(self) -> str:
        return (
            f"<Comparison: SHD {self.shd:,}; {len(self.shared):,} edges shared, {len(self.missing):,} missing, "
            f"{len(self.extra):,} extra, {len(self.reversed):,} reversed>"
        )


def _direction(edge: Edge) -> Arc | None:
    return edge.pair if edge.is_directed else None
