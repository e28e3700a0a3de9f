"""What the rest of the package may know about a named score."""

from collections.abc import Callable
from typing import NamedTuple

from .._data.kinds import DataKind
from .._data.table import Table
from .protocols import LocalScore


class ScoreEntry(NamedTuple):
    name: str
    kind: DataKind  # of the data that it takes; "mixed" takes any
    build: Callable[[Table, float], LocalScore]  # from the table and the equivalent sample size
    pgmpy_class: type | None = None  # objects of exactly this class are built like the name, on their own data
    takes_sample_size: bool = False
    default_test: str | None = None  # MMPC's on a mixed table, in place of pgmpy's
    differing_class: type | None = None  # pgmpy's class of this name, where that computes something else
