"""A variable with its parents."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._data.column import Column
from .._data.schema import Schema

Values = Any
"""A list or a dict of arrays, by variable: state codes or measurements, in any shapes that broadcast together."""


@dataclass(frozen=True, eq=False)
class Family:
    """A *group* is one combination of the states of the categorical parents."""

    child: int
    column: Column  # the child's
    parent_columns: dict[int, Column]  # by variable

    @classmethod
    def of(cls, schema: Schema, child: int, parents: Iterable[int]) -> "Family":
        return cls(child, schema[child], {parent: schema[parent] for parent in parents})

    def with_only(self, parents: Iterable[int]) -> "Family":
        return Family(self.child, self.column, {parent: self.parent_columns[parent] for parent in parents})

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
        """The parents that are categories."""
        return [parent for parent, column in self.parent_columns.items() if column.is_category]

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
        return 1 + sum(column.n_terms for column in self.parent_columns.values())

    def groups(self, values: Values) -> np.ndarray:
        """The number of each row's group, with the last parent changing fastest."""
        group: Any = np.zeros((), np.intp)
        for parent, size in zip(self.categories, self.category_sizes, strict=True):
            group = group * size + values[parent]
        return group
