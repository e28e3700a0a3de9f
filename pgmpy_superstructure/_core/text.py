"""Users' labels as text that no reader takes for anything else."""

import csv
import io
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

# Spreadsheets run cells that start with these. The apostrophe is here so that the escape can be undone.
_ESCAPED_STARTS = ("=", "+", "-", "@", "'")
# XML cannot hold most of these, and terminals obey them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(label: object) -> str:
    """`str(label)`, with control characters spelled as in Python."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], str(label))


def distinct_texts(names: Iterable[Hashable]) -> dict[Hashable, str]:
    """A text for each name. Names that print alike, such as 1 and "1", are numbered."""
    texts = {name: printable(name) for name in names}
    taken = set(texts.values())
    n_uses = Counter[str]()
    for name, text in texts.items():
        n_uses[text] += 1
        if n_uses[text] == 1:
            continue
        while f"{text} ({n_uses[text]})" in taken:
            n_uses[text] += 1
        texts[name] = f"{text} ({n_uses[text]})"
    return texts


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_spreadsheet_cell, header))
    writer.writerows(map(_spreadsheet_cell, row) for row in rows)
    return text.getvalue()


def _spreadsheet_cell(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_ESCAPED_STARTS) else cell


def unescaped_cell(cell: str) -> str:
    """As it was before `csv_text` wrote it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_ESCAPED_STARTS) else cell
