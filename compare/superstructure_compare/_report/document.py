"""What a report is made of. All text here is plain; each output format escapes it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    is_warning: bool = False  # it qualifies every other finding, so it comes first


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its files. `columns.py` has the heading and format of each column."""

    name: str
    title: str
    frame: pd.DataFrame
    note: str = ""
    compact_metric: str = ""  # if set, the frame holds this measure's cells, and `compact.py` lays them out


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    draw: Callable[[], Figure]
    note: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    introduction: str
    findings: list[Finding] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    is_folded: bool = False


def frame_of(rows: Iterable[dict[str, Any]], columns: str) -> pd.DataFrame:
    """The space-separated columns of the rows. They are there even if no row is."""
    return pd.DataFrame(list(rows), columns=columns.split())


def listed(items: Iterable[Any], most: int = 8) -> str:
    words = list(map(str, items))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
