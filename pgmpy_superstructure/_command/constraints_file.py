"""Read required arcs, forbidden arcs and tiers, or allowed edges, from a file that was typed in a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import dropwhile, takewhile, zip_longest
from pathlib import Path

from pgmpy.causal_discovery import ExpertKnowledge

from .._core.messages import require_columns
from .._core.notices import InputError, notify
from .._core.pgmpy_api import Knowledge
from .._io.reading.delimited import DELIMITERS, Row, delimited_rows, tidy_name
from .._io.reading.encodings import as_utf8
from .._table.headers import match_by_case

_KEYWORD = re.compile(r"(?P<arc>required|forbidden)|tier[ _]*(?P<tier>[0-9]{1,9})", re.IGNORECASE)
_KEYWORD_START = re.compile(r"requi|forbid|tier", re.IGNORECASE)
_HEADER = ("constraint", "from", "to")
_FORMS = "required,FROM,TO or forbidden,FROM,TO or tier 1,NAME,NAME,..."


@dataclass(frozen=True)
class ConstraintRows:
    required: list[tuple[str, str]]
    forbidden: list[tuple[str, str]]
    tiers: dict[int, list[str]]

    def as_expert_knowledge(self) -> ExpertKnowledge:
        return Knowledge(self.required, self.forbidden, list(self.tiers.values())).as_pgmpy()


def read_constraints(
    path: Path, encoding: str | None, columns: Collection[str], ignored: Collection[str]
) -> ConstraintRows:
    utf8 = as_utf8(path.read_bytes(), encoding)
    readings = (_filled(_by_header(list(delimited_rows(utf8, delimiter)), columns)) for delimiter in DELIMITERS)
    rows = max(readings, key=_plausibility)
    arcs: dict[tuple[str, str], tuple[str, int]] = {}
    tiers: dict[str, tuple[int, int]] = {}
    for line, (first, *cells) in _below_header(rows):
        keyword = _KEYWORD.fullmatch(first)
        if not keyword:
            raise InputError(f"line {line} starts with {first[:40]!r}. Write each row as {_FORMS}")
        before_comment = takewhile(lambda cell: cell in columns or cell in ignored or not cell.startswith("#"), cells)
        names = [_column_name(cell, line, columns, ignored) for cell in before_comment]
        if keyword["arc"]:
            _add_arc(arcs, keyword["arc"].lower(), names, line)
        else:
            _add_to_tier(tiers, int(keyword["tier"]), names, line)
    if not arcs and not tiers:
        raise InputError(f"the file holds no constraint. Write each row as {_FORMS}")

    members = defaultdict(list)
    for name, (tier, _) in tiers.items():
        members[tier].append(name)
    return ConstraintRows(
        [arc for arc, (kind, _) in arcs.items() if kind == "required"],
        [arc for arc, (kind, _) in arcs.items() if kind == "forbidden"],
        dict(sorted(members.items())),
    )


def read_edges(
    path: Path, encoding: str | None, columns: Collection[str], ignored: Collection[str]
) -> list[tuple[str, str]]:
    """Rows of two names, or a table with columns that are headed from and to, such as edges.csv."""
    utf8 = as_utf8(path.read_bytes(), encoding)
    readings = (_filled(delimited_rows(utf8, delimiter)) for delimiter in DELIMITERS)
    rows = max(readings, key=lambda rows: (sum(row.cells[0] in columns for row in rows), _plausibility(rows)))
    if not rows:
        raise InputError("the file holds no edge. Write each row as FROM,TO.")
    if not {"from", "to"} <= set(columns):
        rows = _from_and_to(rows)
    edges = []
    for line, cells in rows:
        if len(cells) != 2 or cells[0] == cells[1]:
            raise InputError(f"line {line} needs two different columns, as in FROM,TO. Give each edge its own row.")
        edges.append((_column_name(cells[0], line, columns, ignored), _column_name(cells[1], line, columns, ignored)))
    return edges


def _from_and_to(rows: list[Row]) -> list[Row]:
    """Where a header has these two words, only the cells below them."""
    for at, row in enumerate(rows):
        labels = [cell.lower() for cell in row.cells]
        if "from" in labels and "to" in labels:
            places = labels.index("from"), labels.index("to")
            return [
                Row(line, [cells[place] for place in places if place < len(cells)]) for line, cells in rows[at + 1 :]
            ]
    return rows


def _by_header(rows: list[Row], columns: Collection[str]) -> list[Row]:
    """Under a header that has them, the constraint, from and to come first, and a column of remarks is passed over."""
    for at, header in enumerate(rows):
        labels = [tidy_name(cell).lower() for cell in header.cells]
        if set(_HEADER).issubset(labels):
            return [*rows[:at], *(Row(line, _in_usual_order(cells, labels, columns)) for line, cells in rows[at:])]
    return rows


def _in_usual_order(cells: list[str], labels: list[str], columns: Collection[str]) -> list[str]:
    pairs = list(zip_longest(labels, map(tidy_name, cells), fillvalue=""))
    further = [cell for label, cell in pairs if not label or (label not in _HEADER and cell in columns)]  # of a tier
    return [*(dict(pairs)[label] for label in _HEADER), *further]


def _filled(rows: Iterable[Row]) -> list[Row]:
    """Without blank cells and comments."""
    rows = (Row(row.line, list(filter(None, map(tidy_name, row.cells)))) for row in rows)
    return [row for row in rows if row.cells and not row.cells[0].startswith("#")]


def _plausibility(rows: list[Row]) -> tuple[int, int]:
    """Names may hold any delimiter, but only the right one sets the keywords apart."""
    return sum(bool(_KEYWORD.fullmatch(row.cells[0])) for row in rows), sum(len(row.cells) > 1 for row in rows)


def _below_header(rows: list[Row]) -> list[Row]:
    """Titles and the header are optional, but a misspelt constraint must not pass for either."""
    body = list(dropwhile(lambda row: len(row.cells) == 1 and not _KEYWORD_START.match(row.cells[0]), rows))
    for title in rows[: len(rows) - len(body)]:
        notify("header_line", f"Line {title.line} of the constraints is taken as a title and skipped.")
    if body and not _KEYWORD.fullmatch(body[0].cells[0]):
        return body[1:] if [cell.lower() for cell in body[0].cells[1:3]] == ["from", "to"] else body
    return body


def _column_name(cell: str, line: int, columns: Collection[str], ignored: Collection[str]) -> str:
    # A name copied from edges.csv may carry its escape.
    name = cell[1:] if cell not in columns and cell.startswith("'") and cell[1:] in columns else cell
    if name not in columns and name not in ignored:
        name = str(match_by_case([name], columns).names.get(name, name))
    if name in ignored:
        raise InputError(f"line {line} names {name!r}, which --ignore leaves out. Remove it from one of the two.")
    if name not in columns:
        require_columns(f"line {line}", [name], columns)
    return name


def _add_arc(arcs: dict[tuple[str, str], tuple[str, int]], kind: str, names: list[str], line: int) -> None:
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(f"line {line} needs two different columns, as in {kind},FROM,TO. Give each arc its own row.")
    earlier_kind, earlier_line = arcs.setdefault((names[0], names[1]), (kind, line))
    if earlier_kind != kind:
        raise InputError(
            f"{names[0]!r} -> {names[1]!r} is {earlier_kind} on line {earlier_line} and {kind} on line {line}. "
            "Remove one."
        )


def _add_to_tier(tiers: dict[str, tuple[int, int]], tier: int, names: list[str], line: int) -> None:
    if not names:
        raise InputError(f"line {line} names no column. List the columns of the tier in the cells to its right.")
    for name in names:
        earlier_tier, earlier_line = tiers.setdefault(name, (tier, line))
        if earlier_tier != tier:
            raise InputError(
                f"{name!r} is in tier {earlier_tier} on line {earlier_line} and in tier {tier} on line {line}. "
                "Remove one."
            )
