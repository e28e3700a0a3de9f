"""What the `missing` option does with blank cells."""

import pandas as pd

from .._core.messages import advice, listed, setting
from .._core.notices import InputError
from .plausibility import warn_of_shared_gaps

MISSING_POLICIES = ("error", "drop", "category", "keep")


def rows_to_learn_from(data: pd.DataFrame, missing: str) -> pd.DataFrame:
    """All rows, or under "drop" the complete ones."""
    blank = data.isna().to_numpy()  # row x column
    if not blank.any():
        return data
    empty = data.columns[blank.all(axis=0)].tolist()
    if empty:
        raise InputError(
            f"Columns {listed(empty)} hold only missing values. {advice('Drop them', 'Leave them out with --ignore')}."
        )
    if missing == "category":
        warn_of_shared_gaps(blank, list(data.columns))
    if missing in ("category", "keep"):
        return data

    is_complete = ~blank.any(axis=1)
    with_gaps = listed(data.columns[blank.any(axis=0)].tolist())
    if missing == "error":
        raise InputError(
            f"Columns {with_gaps} have missing values{advice(' (NaN)', '')}. "
            f"Pass {setting('missing', 'keep')} to learn from every row, "
            f"{setting('missing', 'drop')} to keep the {is_complete.sum():,} complete rows of {len(data):,}, "
            f"or {setting('missing', 'category')} to make a blank a state of its own."
        )
    if is_complete.sum() < 2:
        raise InputError(
            f"{setting('missing', 'drop')} leaves {is_complete.sum()} rows, because of the gaps in {with_gaps}. "
            f"Drop the emptiest columns, or pass {setting('missing', 'keep')}."
        )
    return data.loc[is_complete]
