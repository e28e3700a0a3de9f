"""The flags --root COLUMN and --tier A,B,..., which say what comes first."""

import csv
from collections import Counter
from collections.abc import Collection

from .._core.messages import listed, require_columns
from .._core.notices import InputError
from .reading.delimited import tidy_name


def read_roots(items: list[str], columns: Collection[str], ignored: Collection[str]) -> list[str]:
    roots = [tidy_name(item) for item in items]
    require_used("--root", roots, columns, ignored)
    return roots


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
