"""A table of one measure, laid out for a paper: a block for each network, with a column for each size."""

from typing import Any, NamedTuple

import pandas as pd

from .columns import COLUMNS, MISSING
from .document import Table
from .paired import BETTER, WORSE

STAR = "*"
DAGGER = "\N{DAGGER}"


class Entry(NamedTuple):
    """Each part is text, and may be empty."""

    mean: str = ""
    deviation: str = ""
    mark: str = ""
    runs: str = ""  # if they are fewer than another method's
    is_best: bool = False


class Block(NamedTuple):
    network: str
    sizes: list[str]
    rows: dict[str, list[Entry]]  # by method


def blocks_of(table: Table) -> list[Block]:
    """All are padded to the same width."""
    frame = table.frame
    width = frame.groupby("network")["n_samples"].nunique().max()
    most_runs = frame["runs"].max()
    blocks = []
    for network, own in frame.groupby("network", sort=False):
        sizes = [f"{n_rows:,} rows" for n_rows in own["n_samples"].unique()]
        n_spare = width - len(sizes)
        rows = {
            method: [_entry(cell, table.compact_metric, most_runs) for cell in cells.itertuples()] + [Entry()] * n_spare
            for method, cells in own.groupby("method", sort=False)
        }
        blocks.append(Block(network, sizes + [""] * n_spare, rows))
    return blocks


def _entry(cell: Any, metric: str, most_runs: int) -> Entry:
    if not cell.runs:
        return Entry(MISSING)
    show = COLUMNS[metric].show
    return Entry(
        mean=show(cell.mean),
        deviation="" if pd.isna(cell.sd) else show(cell.sd),
        mark={BETTER: STAR, WORSE: DAGGER}.get(cell.outcome, ""),
        runs=str(cell.runs) if cell.runs < most_runs else "",
        is_best=cell.is_best,
    )
