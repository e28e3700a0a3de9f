"""Write a graph's arcs as a CSV file, whole or not at all."""

import csv
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

# Spreadsheets run cells that start with these. The apostrophe is here so that the escape can be undone.
_ESCAPED_STARTS = ("=", "+", "-", "@", "'")


def require_writable(path: Path) -> None:
    """Raise now, creating nothing, what `write_edges` would raise after the long work."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder.")
    nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    if not nearest.is_dir():
        raise ValueError(f"{nearest} is not a folder.")
    tempfile.TemporaryFile(dir=nearest).close()


def write_edges(edges: Iterable[tuple[str, str]], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch, path.name)
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["from", "to"])
            writer.writerows(map(_as_spreadsheet_text, edge) for edge in edges)
        draft.replace(path)


def _as_spreadsheet_text(name: str) -> str:
    return f"'{name}" if name.startswith(_ESCAPED_STARTS) else name
