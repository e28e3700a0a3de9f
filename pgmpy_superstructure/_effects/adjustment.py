"""What one graph says should be adjusted for: the columns that follow from neither the treatment nor the target.

That set holds every parent of the treatment, so it closes all back doors. It also holds causes of the target whose
edges were too weak to be found. And it does not depend on whether the graph has an arc between the two.
"""

from collections.abc import Hashable
from typing import NamedTuple

import networkx as nx

# Why a column is left out.
MEDIATOR = "lies between the treatment and the target"
AFTER_TARGET = "follows from the target"
AFTER_TREATMENT = "follows from the treatment"
NO_CONFOUNDER = "cannot have affected the treatment, and may follow from it"

Omissions = dict[Hashable, str]
"""The columns that are not adjusted for, each with the reason."""


class Question(NamedTuple):
    treatment: Hashable
    target: Hashable
    # The columns that the constraints let follow from the treatment, and not cause it. To adjust for one could not
    # remove any bias, and might add some.
    later: frozenset[Hashable] = frozenset()


def omissions(question: Question, dag: nx.DiGraph) -> Omissions:
    treatment, target, later = question
    after_treatment = nx.descendants(dag, treatment)
    reasons = dict.fromkeys(later, NO_CONFOUNDER)
    reasons |= dict.fromkeys(after_treatment, AFTER_TREATMENT)
    reasons |= dict.fromkeys(after_treatment & nx.ancestors(dag, target), MEDIATOR)
    reasons |= dict.fromkeys(nx.descendants(dag, target), AFTER_TARGET)
    return {name: reason for name, reason in reasons.items() if name not in (treatment, target)}
