"""What one graph says should be adjusted for: the columns that follow from neither the treatment nor the target.

That set holds every parent of the treatment, so it closes all back doors. It also holds causes of the target whose
edges were too weak to be found. And it does not depend on whether the graph has an arc between the two.
"""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import networkx as nx

# Why a column is left out.
MEDIATOR = "lies between the treatment and the target"
AFTER_TARGET = "follows from the target"
AFTER_TREATMENT = "follows from the treatment"
NO_CONFOUNDER = "cannot have affected the treatment, and may follow from it"

Omissions = dict[Hashable, str]
"""The columns that are not adjusted for, each with the reason."""


class EffectOptions(NamedTuple):
    """What the caller asked of an effect, beyond its treatment and its target."""

    reference: Mapping[Hashable, Any] = {}  # by column: the state that the others are compared with
    by: Hashable = None
    among: str | None = None


class EffectQuestion(NamedTuple):
    treatment: Hashable
    target: Hashable
    # What the user's knowledge says of the other columns. No graph overrules it.
    earlier: frozenset[Hashable]  # they come before the treatment
    later: frozenset[Hashable]  # they cannot cause it, so to adjust for one could only add bias
    unsettled: frozenset[Hashable]  # they may be its cause or its effect
    after_target: frozenset[Hashable]  # those of the later ones that come after the target too
    after_treatment: frozenset[Hashable]  # those that a tier puts after it
    nodes: frozenset[Hashable]  # all that the network has, which an identifier is not
    is_randomised: bool  # or else nothing in the table can cause the treatment
    among: str | None  # whose effect was asked for
    hidden: frozenset[Hashable] = frozenset()  # the nodes that are no columns
    omitted: Omissions | None = None  # by the user's own graph, which leaves nothing unsettled


def omissions(question: EffectQuestion, dag: nx.DiGraph) -> Omissions:
    """A search obeys tiers arc by arc, so a path through a column in no tier may still lead to an earlier one."""
    treatment, target = question.treatment, question.target
    possible = dag.subgraph(name for name in dag if name not in question.earlier)
    after_treatment = nx.descendants(possible, treatment)
    reasons = dict.fromkeys(question.later, NO_CONFOUNDER)
    reasons |= dict.fromkeys(after_treatment, AFTER_TREATMENT)
    reasons |= dict.fromkeys(after_treatment & nx.ancestors(possible, target), MEDIATOR)
    reasons |= dict.fromkeys(nx.descendants(possible, target), AFTER_TARGET)
    return {name: reason for name, reason in reasons.items() if name not in (treatment, target)}
