"""Every form, and the one rule by which a family gets its form: the best BIC, as in the score "bic-mixed"."""

from typing import Any

import numpy as np

from .family import Family, Values
from .grouped import GroupedNode
from .linear import LinearNode
from .logistic import LogisticNode
from .node import Node
from .table import TableNode

FORMS: list[type[Node]] = [LogisticNode, TableNode, LinearNode, GroupedNode]
"""Where several do equally well, or none suits the rows, the earlier one is taken."""


def possible_forms(family: Family, is_mixed: bool) -> list[type[Node]]:
    """Outside a mixed network, only those that pgmpy has too."""
    forms = [form for form in FORMS if form.takes(family)]
    plain_forms = [form for form in forms if form.is_plain]
    return forms if is_mixed or not plain_forms else plain_forms


def fit_node(family: Family, values: Values, weights: np.ndarray, smoothing: float, is_mixed: bool) -> Node:
    """In the form that the score prefers for these rows."""
    forms = possible_forms(family, is_mixed)
    rivals = [form for form in forms if form.suits(family, weights.sum())] or forms[:1]
    best = rivals[0] if len(rivals) == 1 else max(rivals, key=lambda form: form.bic(family, values, weights))
    return best.fit(family, values, weights, smoothing)


def restored_node(family: Family, stored: dict[str, Any]) -> Node:
    """Raises ValueError, or KeyError, unless the stored parameters suit the family."""
    for form in FORMS:
        if form.stored_key in stored and form.takes(family):
            return form.restored(family, stored)
    raise ValueError(f"{family.column.name!r} has no parameters that suit it and its parents")
