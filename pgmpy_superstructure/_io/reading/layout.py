"""Find the table among a file's rows: below titles and notes, under its header, and above totals and footnotes."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from ..._core.messages import listed
from ..._core.notices import InputError, notify
from ..._table.missing_codes import is_missing_word
from .delimited import SAMPLE_ROWS, Row, no_table, tidy_name
from .request import ReadingFlags

_MOST_ROWS_ABOVE = 100  # the header
_MOST_FURTHER_HEADERS = 8
_MOST_ROWS_BELOW = 20  # the table
_MOST_JUDGED_COLUMNS = 100
_FEWEST_ROWS_OF_A_PATTERN = 5
_LEAST_SHARE_OF_NUMBERS = 0.8  # in a column of numbers
_NUMBER_OR_DATE = re.compile(r"\W{0,3}[0-9][0-9\W]*([eET][0-9\W]+Z?)?")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(?P<fraction>[.,][0-9]+)?")
_SUMMARY = re.compile(
    r"((grand|sub|overall|column)\W?)?(totals?|summe|gesamt|totale|mean|average|avg|median|std\.? ?dev\w*|variance"
    r"|m(in|ax)imum|overall|(?P<short>sum|sd|sem?|iqr|range|min|max|count|n|all))( ?\(.*\))?:?",
    re.IGNORECASE,
)
_PROSE = re.compile(r"[*#†].*|[-=_`]{3,}|.*:|(?=.*[^\W\d]{2}).*\s.*", re.DOTALL)


class Layout(NamedTuple):
    header: Row
    labels: list[str]  # for each cell of a row; blank where the header has none
    rows: Iterator[Row]  # the observations


def find_layout(rows: Iterator[Row], request: ReadingFlags) -> Layout:
    """`rows` start at any `header_line`."""
    first_rows = list(islice(rows, SAMPLE_ROWS))
    if not first_rows:
        raise no_table(request.header_line or 1)
    if request.no_header:
        sample = _without_titles(first_rows)
        header = Row(sample[0].line, [f"V{number}" for number in range(1, len(sample[0].cells) + 1)])
    else:
        header, *sample = first_rows[0 if request.header_line else _place_of_header(first_rows) :]
        sample = _without_further_headers(sample)
    if len(header.cells) == 1 and request.separator:
        raise InputError(
            f"--separator {request.separator} leaves one column. Give the character that is between the cells."
        )
    if not sample:
        raise InputError(f"there are no rows below the header on line {header.line}.")

    patterns = _Patterns(sample, without=header)
    body: Iterator[Row] = chain(sample, rows)
    if not (request.no_header or request.header_line or request.only):
        _refuse_header_of_data(header, patterns)
    if not request.no_header and not patterns.is_like_data(header):  # it recurs where files were joined end to end
        body = (row for row in body if row.cells != header.cells)
    labels = _labels(header, sample)
    return Layout(header, labels, _of_one_width(_without_footer(body, patterns), len(labels), header))


class _Patterns:
    """What each column's cells are like in some rows: numbers, or labels that recur."""

    def __init__(self, rows: list[Row], without: Row | None = None) -> None:
        """Repeats of the row that is to be judged are left out, since a header may recur."""
        rows = [row for row in rows if without is None or row.cells != without.cells]
        self.width = Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0
        whole_rows = [row.cells for row in rows if len(row.cells) == self.width]
        self.n_rows = len(whole_rows)
        columns = [[cell.strip() for cell in column] for column in zip(*whole_rows, strict=True)]
        self.used = [place for place, column in enumerate(columns) if any(column)]
        self.counts = [Counter(filter(_is_filled, column)) for column in columns[:_MOST_JUDGED_COLUMNS]]
        self.holds_numbers = [
            sum(n for cell, n in counts.items() if _NUMBER_OR_DATE.fullmatch(cell))
            > _LEAST_SHARE_OF_NUMBERS * counts.total()
            for counts in self.counts
        ]

    def _aligned(self, row: Row) -> list[str]:
        """A header has no cell above the row names that R writes, nor above a delimiter that ends each row."""
        if len(row.cells) != self.width - 1:
            return row.cells
        if self.width - 1 not in self.used:
            return [*row.cells, ""]
        return ["", *row.cells] if len(self.counts[0]) >= self.n_rows - 1 else row.cells

    def cells_of(self, row: Row) -> Iterator[tuple[int, str]]:
        """The filled ones, each with its column."""
        cells = enumerate(map(str.strip, self._aligned(row)[: len(self.counts)]))
        return ((place, cell) for place, cell in cells if _is_filled(cell))

    def votes(self, row: Row) -> tuple[float, float]:
        """How many of the row's cells fit their columns, and how many do not. A new label counts for half."""
        fitting = misfitting = 0.0
        for place, cell in self.cells_of(row):
            counts = self.counts[place]
            if counts[cell] > 1 or (self.holds_numbers[place] and _NUMBER_OR_DATE.fullmatch(cell)):
                fitting += 1
            elif self.holds_numbers[place]:
                misfitting += 1
            elif cell not in counts and 0 < _FEWEST_ROWS_OF_A_PATTERN * len(counts) <= counts.total():
                misfitting += 0.5
        return fitting, misfitting

    def is_like_data(self, row: Row) -> bool:
        fitting, misfitting = self.votes(row)
        return fitting >= max(1, misfitting)

    def could_head(self, row: Row) -> bool:
        """It has a name of its own for each column that is in use. The first may hold row names."""
        cells = self._aligned(row)
        if len(cells) != self.width or len(self.used) < 2:
            return False
        names = [cells[place].strip() for place in self.used]
        return all(names[1:]) and len(set(names)) == len(names) > 1 + (not names[0])


def _is_filled(cell: str) -> bool:
    return bool(cell) and not is_missing_word(cell)


def _n_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _is_comment(row: Row) -> bool:
    return row.cells[0].lstrip().startswith("#")


def _place_of_header(rows: list[Row]) -> int:
    """The first row above the data that could head them. A comment counts only if no other row does."""
    place = commented = None
    for at, row in enumerate(rows[:_MOST_ROWS_ABOVE]):
        if _n_filled(row) < 2:
            continue
        patterns = _Patterns(rows[at + 1 :], without=row)
        fitting, misfitting = patterns.votes(row)
        could_head = patterns.could_head(row) and misfitting > fitting
        if could_head and _is_set_apart(rows[at:]):
            continue
        if could_head and not _is_comment(row):
            place = at
            break
        if could_head and commented is None:
            commented = at
        if fitting >= max(1, misfitting) and not _is_comment(row) and _n_filled(row) >= len(patterns.used):
            break  # the data have begun
    if place is None:
        place = _place_below_titles(rows) if commented is None else commented
    if place:
        notify("header_line", f"Line {rows[place].line} is taken as the header.", "--header-line changes that.")
    return place


def _is_set_apart(rows: list[Row]) -> bool:
    """Whether an empty line parts the first from another that could head the data, and that has none below it."""
    if len(rows) < 3 or rows[1].line == rows[0].line + 1 or rows[2].line > rows[1].line + 1:
        return False
    patterns = _Patterns(rows[2:], without=rows[1])
    has_own_lines = not any("\n" in cell for cell in rows[0].cells)
    return has_own_lines and patterns.could_head(rows[1]) and not patterns.is_like_data(rows[1])


def _place_below_titles(rows: list[Row]) -> int:
    """For rows that do not show which of them is the header: the first with several cells."""
    start = _n_titles(rows)
    if start and len(rows[start].cells) == len(rows[start - 1].cells) == 2:
        raise InputError(
            f"line {rows[start - 1].line} is either a title or a header with a blank name. "
            "Name both columns, or give the header's line with --header-line."
        )
    return start


def _n_titles(rows: list[Row]) -> int:
    return next((at for at, row in enumerate(rows) if _n_filled(row) > 1), 0)


def _without_titles(rows: list[Row]) -> list[Row]:
    """In a file with no header, where a first row may have gaps."""
    start = _n_titles(rows)
    return rows if len(rows[0].cells) == len(rows[start].cells) else rows[start:]


def _without_further_headers(rows: list[Row]) -> list[Row]:
    """Such as the units, or the wording of a survey's questions: no cell of theirs is like those below."""
    patterns = _Patterns(rows[min(_MOST_FURTHER_HEADERS, len(rows) // 3) :])
    if patterns.n_rows < _FEWEST_ROWS_OF_A_PATTERN:
        return rows
    lines = []
    for row in rows[:_MOST_FURTHER_HEADERS]:
        fitting, misfitting = patterns.votes(row)
        if fitting or misfitting < 1 or len(row.cells) != patterns.width:
            break
        lines.append(row.line)
    if lines:
        notify(
            "rows_left_out",
            f"{_in_words(lines)} left out as part of the header, since no cell there is like data.",
            "If the names are there, give --header-line.",
        )
    return rows[len(lines) :]


def _in_words(lines: list[int]) -> str:
    return f"Line {lines[0]} is" if len(lines) == 1 else f"Lines {listed(lines)} are"


def _refuse_header_of_data(header: Row, patterns: _Patterns) -> None:
    """Its values would become the names in a report. Columns that are numbered in order, as years are, are fine."""
    cells = dict(patterns.cells_of(header))
    numbers = [_number(cell) for cell in cells.values() if _PLAIN_NUMBER.fullmatch(cell)]
    is_numbering = (
        len(numbers) > 1
        and len({round(b - a, 6) for a, b in pairwise(numbers)}) == 1
        and (len(numbers) > 2 or numbers[1] - numbers[0] == 1)
    )
    if is_numbering and numbers[0] != numbers[1]:
        return
    unlike = [place for place, cell in cells.items() if not _could_be_among(cell, patterns.counts[place])]
    # An identifier or a date in the first row recurs no more than any other.
    are_one_offs = all(max(patterns.counts[place].values(), default=1) == 1 for place in unlike)
    if cells and (not unlike or (are_one_offs and 2 * len(unlike) < len(cells))):
        raise InputError(
            f"line {header.line} looks like a row of data, and not like a header. If the file has none, give "
            f"--no-header. If it is the header, give --header-line {header.line}."
        )


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _could_be_among(cell: str, counts: Counter[str]) -> bool:
    if cell in counts or not _PLAIN_NUMBER.fullmatch(cell):
        return cell in counts
    numbers = [_number(other) for other in counts if _PLAIN_NUMBER.fullmatch(other)]
    if not numbers:
        return False
    reach = 2 * (max(numbers) - min(numbers))
    return min(numbers) - reach <= _number(cell) <= max(numbers) + reach


def _labels(header: Row, sample: list[Row]) -> list[str]:
    labels = list(map(tidy_name, header.cells))
    if any(len(row.cells) != len(labels) + 1 for row in sample):
        return labels
    # Either each row ends in a delimiter, or it starts with a row name, to which R's write.table gives no header cell.
    return ["", *labels] if any(row.cells[-1].strip() for row in sample) else [*labels, ""]


def _without_footer(rows: Iterator[Row], patterns: _Patterns) -> Iterator[Row]:
    last_rows = deque(islice(rows, _MOST_ROWS_BELOW))
    for row in rows:
        yield last_rows.popleft()
        last_rows.append(row)
    nearby = Counter(cell.strip() for row in last_rows for cell in row.cells[:_MOST_JUDGED_COLUMNS])
    footer: list[Row] = []
    while len(last_rows) > 1 and _is_footer(last_rows[-1], patterns, nearby):
        footer.insert(0, last_rows.pop())
    if len(footer) == 1 and _may_be_an_observation(footer[0], patterns):
        last_rows.append(footer.pop())
    if lines := [row.line for row in footer]:
        notify("rows_left_out", f"{_in_words(lines)} left out as totals or notes below the table.")
    yield from last_rows


def _is_footer(row: Row, patterns: _Patterns, nearby: Counter[str]) -> bool:
    """A footnote, or numbers beside a label such as "Total". `nearby` counts the cells of the last rows."""
    cells = [cell.strip() for cell in row.cells[:_MOST_JUDGED_COLUMNS] if _is_filled(cell.strip())]
    words = [cell for cell in cells if not _NUMBER_OR_DATE.fullmatch(cell)]
    recurs = any(nearby[word] > 1 or counts[word] > 1 for word in words for counts in patterns.counts)
    if recurs or not words or patterns.width < 2:
        return False
    if any(map(_SUMMARY.fullmatch, words)):
        return True
    is_sparse = _n_filled(row) == 1 or (len(row.cells) < patterns.width and words == cells)
    return is_sparse and _PROSE.fullmatch(cells[0]) is not None


def _may_be_an_observation(row: Row, patterns: _Patterns) -> bool:
    """Max is a name too, and ALL a diagnosis. Such a row is whole, and has its label in a column of labels."""
    labels = {place: match for place, cell in patterns.cells_of(row) if (match := _SUMMARY.fullmatch(cell))}
    are_states = all(match["short"] and not patterns.holds_numbers[place] for place, match in labels.items())
    return bool(labels) and are_states and _n_filled(row) >= len(patterns.used)


def _of_one_width(rows: Iterator[Row], width: int, header: Row) -> Iterator[Row]:
    for row in rows:
        if len(row.cells) != width:
            raise wrong_width(row.line, row.cells, width, header)
        yield row


def wrong_width(line: int, cells: list[str], width: int, header: Row) -> InputError:
    if any("\n" in cell for cell in cells):
        return InputError(f"line {line} runs on into the next lines: look for an unclosed quote.")
    return InputError(
        f"line {line} has {len(cells)} cell(s), but the header on line {header.line} calls for {width}. Correct the "
        "row, or give the header's line with --header-line."
    )
