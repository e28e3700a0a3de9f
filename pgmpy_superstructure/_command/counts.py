"""Turn a frequency table into the rows that it stands for."""

import numpy as np
import pandas as pd

from .._core.messages import require_columns
from .._core.notices import InputError
from .._io.reading.limits import require_cells
from .._table.kinds import is_text

MAX_TOTAL = 10_000_000


def expanded(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    require_columns("--counts", [column], frame.columns)
    counts = pd.to_numeric(frame[column].astype(object), errors="coerce").astype(float)
    with np.errstate(invalid="ignore"):
        faulty = frame.loc[~((counts >= 0) & (counts % 1 == 0)), column]
    if len(faulty):
        cell = "no value" if pd.isna(faulty.iloc[0]) else repr(str(faulty.iloc[0]))
        raise InputError(
            f"{frame.index.name} {faulty.index[0]} has {cell} in column {column!r}, and --counts takes whole numbers "
            "from 0. Correct it: shares and weights do not say how much evidence there is."
        )
    total = counts.sum()
    if not 2 <= total <= MAX_TOTAL:
        raise InputError(f"the counts in {column!r} add up to {total:,.0f}. --counts takes 2 to {MAX_TOTAL:,} in all.")
    require_cells(int(total) * (frame.shape[1] - 1))
    rest = frame.drop(columns=column)
    texts = [name for name in rest if rest[name].dtype == object and is_text(rest[name])]
    rest = rest.astype(dict.fromkeys(texts, "category"))  # each row of such a table may well have its own label
    return rest.iloc[np.repeat(np.arange(len(frame)), counts.astype(int))]
