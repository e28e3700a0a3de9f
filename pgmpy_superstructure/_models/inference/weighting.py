"""Likelihood weighting: draw the hidden variables from their parents, and weigh each draw by the known ones."""

from collections.abc import Iterator

import numpy as np

from ..._data.schema import Evidence
from ..nodes import Node
from .relevance import Relevance, alike

_DRAWS_AT_ONCE = 2**18


def weighted_draws(
    nodes: list[Node], evidence: Evidence, relevance: Relevance, target: int | None, n_draws: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Some rows at a time: their numbers, and row x draw of the target and of the log weights.

    All rows share their random numbers, so that a row's answer does not depend on the others.
    """
    uniforms: dict[int, np.ndarray] = {}
    for group in alike(np.vstack([relevance.hidden, relevance.used])):
        hidden, used = relevance.hidden[:, group[0]], [it for it in nodes if relevance.used[it.family.child, group[0]]]
        for rows in np.array_split(group, min(len(group), 1 + len(group) * n_draws // _DRAWS_AT_ONCE)):
            values = {v: evidence.values[v][rows, None] for node in used for v in node.family.members}
            logs = np.zeros((len(rows), n_draws))
            for node in used:
                if not hidden[v := node.family.child]:
                    logs += node.log_density(values)
                    continue
                if v not in uniforms:  # one in each stratum
                    uniforms[v] = (np.random.default_rng([seed, v]).permutation(n_draws) + 0.5) / n_draws
                values[v] = node.sample(values, uniforms[v])
            yield rows, np.broadcast_to(0 if target is None else values[target], logs.shape), logs
