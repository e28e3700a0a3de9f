"""The flags that give columns a role or a place: roots, tiers, groups, orders, a time to an event, and experiments."""

import csv
from collections import Counter
from collections.abc import Collection, Container, Hashable
from typing import NamedTuple

import pandas as pd

from .._core.messages import listed, require_columns
from .._core.notices import InputError
from .._io.reading.delimited import tidy_name
from .._io.reading.formats import read_table
from .._table.column import Column
from .._table.headers import match_by_case
from .console import concerning
from .flags import Settings

_WORDS = dict.fromkeys(("true", "t", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "f", "no", "0", "0.0"), False)


def split_assignment(item: str, columns: Container[str]) -> tuple[str, str]:
    """A flag's COLUMN=VALUE. Both the name and the value may hold "=", as in age=<=40.

    So it is split at the first "=" that follows a column's name, or else at the first of all. The item must have one.
    """
    splits = [(tidy_name(item[:at]), item[at + 1 :].strip()) for at, mark in enumerate(item) if mark == "="]
    return max(splits, key=lambda split: split[0] in columns)


def read_columns(
    flag: str, given: str | list[str] | None, columns: Collection[str], ignored: Collection[str]
) -> str | list[str] | None:
    """Of a flag that names a column or, if it is repeatable, several."""
    if given is None:
        return None
    names = list(map(tidy_name, [given] if isinstance(given, str) else given))
    require_used(flag, names, columns, ignored)
    return names[0] if isinstance(given, str) else names


def read_tiers(items: list[str], columns: Collection[str], ignored: Collection[str]) -> list[list[str]]:
    """Earliest first, as the flags were given."""
    tiers = [_members(item, columns) for item in items]
    counts = Counter(name for tier in tiers for name in tier)
    require_used("--tier", counts, columns, ignored)
    repeated = [name for name, count in counts.items() if count > 1]
    if repeated:
        raise InputError(f"--tier lists {listed(repeated)} more than once. Give each column one tier.")
    if len(tiers) == 1:
        raise InputError(
            "One --tier orders nothing, since a column in no tier is free. Add a --tier for the later columns, or "
            "name those that nothing can cause with --root."
        )
    return tiers


def _members(item: str, columns: Collection[str]) -> list[str]:
    """A name with a comma goes in double quotes, unless it is alone."""
    if tidy_name(item) in columns:
        return [tidy_name(item)]
    cells = next(csv.reader([" ".join(item.splitlines())], skipinitialspace=True), [])
    names = [tidy_name(cell) for cell in cells if cell.strip()]
    if not names:
        raise InputError("A --tier names no column. List its columns, as in --tier age,sex.")
    return names


def require_used(flag: str, names: Collection[str], columns: Collection[str], ignored: Collection[str]) -> None:
    left_out = [name for name in names if name in ignored]
    if left_out:
        raise InputError(f"{flag} names {listed(left_out)}, which --ignore leaves out. Remove it from one of the two.")
    require_columns(flag, names, columns)


def require_both(time: str | None, event: str | None) -> None:
    if (time is None) != (event is None):
        raise InputError("--survival-time and --event go together, as in --survival-time days --event status=2.")


def read_survival(
    time: str | None, event: str | None, columns: Collection[str], ignored: Collection[str]
) -> tuple | None:
    if time is None or event is None:
        return None
    time = tidy_name(time)
    require_used("--survival-time", [time], columns, ignored)
    if tidy_name(event) in columns or "=" not in event:
        require_used("--event", [tidy_name(event)], columns, ignored)
        return time, tidy_name(event)
    name, code = split_assignment(event, columns)
    require_used("--event", [name], columns, ignored)
    return time, name, code


def read_codes(items: list[str], columns: Collection[str], ignored: Collection[str]) -> dict[str, list[str]]:
    codes = {}
    for item in items:
        if "=" not in item:
            raise InputError(f"--missing-codes takes COLUMN=CODE,CODE or, for no code, COLUMN=. It is {item!r}.")
        name, text = split_assignment(item, columns)
        codes[name] = [code.strip() for code in text.split(",") if code.strip()]
    require_used("--missing-codes", codes, columns, ignored)
    return codes


def read_references(items: list[str], columns: Collection[str]) -> dict[Hashable, str]:
    for item in items:
        if "=" not in item:
            raise InputError(f"--reference takes COLUMN=STATE, as in drug=placebo. It is {item!r}.")
    return dict(split_assignment(item, columns) for item in items)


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


def read_experiments(settings: Settings, frame: pd.DataFrame) -> pd.DataFrame | None:
    randomised = list(map(tidy_name, settings.randomised or ()))
    require_columns("--randomised", randomised, frame.columns)
    cells = pd.DataFrame(index=frame.index)
    if settings.interventions:
        with concerning(f"--interventions {settings.interventions}"):
            table = read_table(settings.interventions, encoding=settings.encoding, may_have_one_column=True)
            cells = _marks(table, frame)
    return cells.assign(**dict.fromkeys(randomised, True)) if randomised or settings.interventions else None


def _marks(table: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns=match_by_case(table.columns, frame.columns).names)
    require_columns("the header", table.columns, frame.columns)
    if len(table) != len(frame):
        raise InputError(
            f"the file has {len(table):,} rows, and the data {len(frame):,}. Give a row for each, in the same order. "
            "An empty row is skipped, so write FALSE where nothing was set."
        )
    marks = {
        name: cells.astype(object).map(lambda cell: _WORDS.get(str(cell).lower())) for name, cells in table.items()
    }
    for name, cells in marks.items():
        odd = table.loc[cells.isna(), name]
        if len(odd):
            found = "nothing" if pd.isna(odd.iloc[0]) else listed([str(odd.iloc[0])[:40]])
            raise InputError(f"{table.index.name} {odd.index[0]} has {found} in column {name!r}. Write TRUE or FALSE.")
    return pd.DataFrame(marks).astype(bool).set_axis(frame.index)
