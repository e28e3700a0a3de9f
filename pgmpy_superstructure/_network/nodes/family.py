"""A variable with its parents."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._regression.bases import FREE, STRAIGHT
from ..._table.basis import ModelColumn, ModelColumns

Values = Any
"""A list or a dict of arrays, by variable: state codes or measurements, in any shapes that broadcast together."""


class AtRows(dict):
    """The columns at these rows, gathered when first asked for."""

    def __init__(self, columns: list[np.ndarray], rows: np.ndarray) -> None:
        self._columns = columns
        self._rows = rows

    def __missing__(self, variable: int) -> np.ndarray:
        return self.setdefault(variable, self._columns[variable][self._rows])


@dataclass(frozen=True, eq=False)
class Family:
    """A regression gives each parent a *shape*: so many of its terms, or a free effect for each of its states.

    A discrete parent with no trend counts as a category. A *group* is one combination of the states of those.
    """

    child: int
    column: ModelColumn  # the child's
    parent_columns: dict[int, ModelColumn]  # by variable
    widths: Mapping[int, int] = field(default_factory=dict)  # by parent, for those with a trend or a curve

    @classmethod
    def of(cls, columns: ModelColumns, child: int, parents: Iterable[int]) -> "Family":
        return cls(child, columns[child], {parent: columns[parent] for parent in parents})

    def with_only(self, parents: Iterable[int]) -> "Family":
        """And with no shapes."""
        return Family(self.child, self.column, {parent: self.parent_columns[parent] for parent in parents})

    def renumbered(self, numbers: Mapping[int, int]) -> "Family":
        """With other numbers for some of its members. A node's parameters fit it as before."""
        columns = {numbers.get(parent, parent): column for parent, column in self.parent_columns.items()}
        widths = {numbers.get(parent, parent): width for parent, width in self.widths.items()}
        return Family(numbers.get(self.child, self.child), self.column, columns, widths)

    def with_width(self, parent: int, width: int) -> "Family":
        widths = {other: own for other, own in self.widths.items() if other != parent}
        if width != _plain_width(self.parent_columns[parent]):
            widths[parent] = width
        return replace(self, widths=widths)

    @cached_property
    def straight(self) -> "Family":
        """With the fewest terms: a slope for each measurement and for each ordered parent's trend."""
        return replace(
            self, widths={parent: STRAIGHT for parent, column in self.parent_columns.items() if column.basis.trend}
        )

    def width_of(self, parent: int) -> int:
        return self.widths.get(parent, _plain_width(self.parent_columns[parent]))

    def n_terms_of(self, parent: int) -> int:
        width = self.width_of(parent)
        return self.parent_columns[parent].n_states - 1 if width == FREE else width

    @cached_property
    def n_shaped(self) -> int:
        """The parents that could be straight, and are not."""
        return sum(self.width_of(parent) != self.straight.width_of(parent) for parent in self.parents)

    @cached_property
    def parents(self) -> tuple[int, ...]:
        return tuple(self.parent_columns)

    @cached_property
    def members(self) -> tuple[int, ...]:
        return (*self.parents, self.child)

    @cached_property
    def measurements(self) -> list[int]:
        """The parents that are measurements."""
        return [parent for parent, column in self.parent_columns.items() if column.is_measurement]

    @cached_property
    def categories(self) -> list[int]:
        """The parents that make the groups."""
        return [parent for parent in self.parents if self.width_of(parent) == FREE]

    @cached_property
    def curved(self) -> list[int]:
        """The measurements whose effects are not straight."""
        return [parent for parent in self.measurements if parent in self.widths]

    @property
    def measured_members(self) -> list[int]:
        return [*self.measurements, self.child] if self.column.is_measurement else self.measurements

    @property
    def n_states(self) -> int:
        """Of the child."""
        return self.column.n_states

    @cached_property
    def category_sizes(self) -> list[int]:
        return [self.parent_columns[parent].n_states for parent in self.categories]

    @property
    def n_groups(self) -> int:
        return math.prod(self.category_sizes)

    @cached_property
    def n_terms(self) -> int:
        """Of a regression on main effects, with its intercept."""
        return 1 + sum(map(self.n_terms_of, self.parents))

    def groups(self, values: Values) -> np.ndarray:
        """The number of each row's group, with the last parent changing fastest."""
        group: Any = np.zeros((), np.intp)
        for parent, size in zip(self.categories, self.category_sizes, strict=True):
            group = group * size + values[parent]
        return group


def _plain_width(column: ModelColumn) -> int:
    return STRAIGHT if column.is_measurement else FREE
