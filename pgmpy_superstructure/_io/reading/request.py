"""What the flags say about how to read a table."""

from collections.abc import Collection
from typing import NamedTuple

from ..._core.messages import listed, require_columns
from ..._core.notices import InputError
from ..._table.checks.frames import MAX_COLUMNS
from ..._table.headers import match_by_case


class ReadingFlags(NamedTuple):
    encoding: str | None = None  # by default it is found from the file
    na: Collection[str] | None = None  # what means missing. By default NA does, but not in a typed file
    decimal: str | None = None
    header_line: int | None = None
    no_header: bool = False
    separator: str | None = None
    sheet: str | None = None
    transpose: bool | None = None  # None refuses a table that plainly has its variables in rows
    ignore: Collection[str] = ()  # these are left out unchecked
    categorical: Collection[str] = ()  # these keep their labels as written
    continuous: Collection[str] = ()  # these are numbers, whatever labels their values have
    only: Collection[str] | None = None  # all others are ignored. These may be absent, or in another letter case
    may_have_one_column: bool = False

    @property
    def checks_orientation(self) -> bool:
        return self.transpose is None and self.only is None

    def applied_to(self, labels: list[str]) -> tuple[list[str], "ReadingFlags"]:
        """A header's labels as the columns will be named, and the request with names that all are among them."""
        if self.only is None:
            self._check_names(labels)
            return labels, self
        matches = match_by_case(labels, self.only)
        if matches.doubts:
            raise InputError(matches.doubts[0])
        labels = [str(matches.names.get(label, label)) for label in labels]
        present = set(labels).intersection(self.only)
        if not present:
            raise InputError(f"the header has none of the columns {listed(self.only)}.")
        return labels, self._replace(
            ignore=set(labels) - present - {""},
            categorical=present.intersection(self.categorical),
            continuous=present.intersection(self.continuous),
        )

    def _check_names(self, labels: list[str]) -> None:
        names = list(filter(None, labels))
        require_columns("--ignore", self.ignore, names)
        require_columns("--categorical", self.categorical, names)
        require_columns("--continuous", self.continuous, names)
        n_kept = len(set(names).difference(self.ignore))
        if self.ignore and not n_kept:
            raise InputError("--ignore leaves no column. Keep those to learn from.")
        if n_kept > MAX_COLUMNS:
            raise InputError(
                f"the file has {n_kept:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Select fewer, and check that each row is an observation."
            )
