"""Every form, and the one rule by which a family gets its form: the best BIC, as in the score "bic-mixed"."""

from typing import Any

import numpy as np

from .competing import CompetingNode
from .family import Family, Values
from .grouped import GroupedNode
from .hazard import HazardNode
from .linear import LinearNode
from .logistic import LogisticNode
from .node import Node
from .ordered import OrderedNode
from .table import TableNode

FORMS: list[type[Node]] = [OrderedNode, LogisticNode, TableNode, LinearNode, GroupedNode, HazardNode, CompetingNode]
"""Where several do equally well, or none suits the rows, the earlier one is taken."""


def possible_forms(family: Family, is_mixed: bool) -> list[type[Node]]:
    """Outside a mixed network, only those that pgmpy has too."""
    forms = [form for form in FORMS if form.takes(family)]
    plain_forms = [form for form in forms if form.is_plain]
    return forms if is_mixed or not plain_forms else plain_forms


def fit_node(
    family: Family, values: Values, weights: np.ndarray, smoothing: float, is_mixed: bool, design_effect: float = 1.0
) -> Node:
    """In the form and the shapes that the score prefers for these rows. `family` has no shapes yet.

    With sampling weights, it takes a weight of `design_effect` to give the evidence of one row.
    """
    evidence = weights / design_effect
    forms = possible_forms(family, is_mixed)
    choices = [(form, shaped) for form in forms for shaped in form.shapings(family, values, evidence)]
    rivals = [(form, shaped) for form, shaped in choices if form.suits(shaped, evidence.sum())] or choices[:1]
    bics = [form.bic(shaped, values, evidence) for form, shaped in rivals] if len(rivals) > 1 else [0.0]
    form, shaped = rivals[int(np.argmax(bics))]
    return form.fit(shaped, values, weights, smoothing)


def restored_node(family: Family, stored: dict[str, Any]) -> Node:
    """Raises ValueError, or KeyError, unless the stored parameters suit the family."""
    for form in FORMS:
        if form.stored_key in stored and form.takes(family):
            return form.restored(family, stored)
    raise ValueError(f"{family.column.name!r} has no parameters that suit it and its parents")
