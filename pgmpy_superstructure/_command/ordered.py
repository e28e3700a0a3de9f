"""The flag --ordered COLUMN[=LOW,...,HIGH]."""

import csv
from typing import NamedTuple

import pandas as pd

from .._core.messages import listed, require_columns
from .._core.notices import InputError
from .._data.column import Column
from .assignments import split_assignment
from .reading.delimited import tidy_name


class Ordered(NamedTuple):
    name: str
    labels: list[str]  # lowest first; none if the column's own numbers give the order

    @classmethod
    def of(cls, item: str, names: pd.Index) -> "Ordered":
        """A label with a comma goes in double quotes."""
        if tidy_name(item) in names or "=" not in item:
            return cls(tidy_name(item), [])
        name, text = split_assignment(item, names)
        labels = [label.strip() for label in next(csv.reader([text], skipinitialspace=True), [])]
        if len(labels) < 2 or "" in labels or len(set(labels)) < len(labels):
            raise InputError(f"--ordered {item} must list two or more labels, each once, as in {name}=low,medium,high.")
        return cls(name, labels)

    def arranged(self, cells: pd.Series) -> pd.Series:
        """As an ordered Categorical. Numbers stay numbers, and a label that never occurs is left out."""
        found = cells.dropna().unique().tolist()
        places = Column(self.name, "ordered", tuple(self.labels)).encode(pd.Series(found, dtype=object))
        if places.unknown_labels:
            raise InputError(
                f"--ordered does not list {listed(places.unknown_labels)}, which column {self.name!r} holds. "
                "Add each in its place or, if it means missing, name it with --na."
            )
        in_order = [found[at] for at in places.values.argsort(kind="stable")]
        return cells.astype(object).astype(pd.CategoricalDtype(in_order, ordered=True))


def with_orders(frame: pd.DataFrame, items: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """A new frame, in which the listed labels are in their order. And the names of all columns that the flag names."""
    columns = [Ordered.of(item, frame.columns) for item in items]
    names = [column.name for column in columns]
    require_columns("--ordered", names, frame.columns)
    repeated = {name for name in names if names.count(name) > 1}
    if repeated:
        raise InputError(f"--ordered names {listed(sorted(repeated))} twice. Give each column once.")
    frame = frame.copy(deep=False)
    for column in columns:
        if column.labels:
            frame[column.name] = column.arranged(frame[column.name])
    return frame, names
