"""Which cells an experiment set, from --randomised and --interventions."""

import pandas as pd

from .._core.messages import listed, require_columns
from .._core.notices import InputError
from .._io.reading.delimited import tidy_name
from .._io.reading.formats import read_table
from .._table.headers import match_by_case
from .console import concerning
from .flags import Settings

_WORDS = dict.fromkeys(("true", "t", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "f", "no", "0", "0.0"), False)


def read_experiments(settings: Settings, frame: pd.DataFrame) -> pd.DataFrame | None:
    randomised = list(map(tidy_name, settings.randomised or ()))
    require_columns("--randomised", randomised, frame.columns)
    cells = pd.DataFrame(index=frame.index)
    if settings.interventions:
        with concerning(f"--interventions {settings.interventions}"):
            table = read_table(settings.interventions, encoding=settings.encoding, may_have_one_column=True)
            cells = _marks(table, frame)
    return cells.assign(**dict.fromkeys(randomised, True)) if randomised or settings.interventions else None


def _marks(table: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns=match_by_case(table.columns, frame.columns).names)
    require_columns("the header", table.columns, frame.columns)
    if len(table) != len(frame):
        raise InputError(
            f"the file has {len(table):,} rows, and the data {len(frame):,}. Give a row for each, in the same order. "
            "An empty row is skipped, so write FALSE where nothing was set."
        )
    marks = {
        name: cells.astype(object).map(lambda cell: _WORDS.get(str(cell).lower())) for name, cells in table.items()
    }
    for name, cells in marks.items():
        odd = table.loc[cells.isna(), name]
        if len(odd):
            found = "nothing" if pd.isna(odd.iloc[0]) else listed([str(odd.iloc[0])[:40]])
            raise InputError(f"{table.index.name} {odd.index[0]} has {found} in column {name!r}. Write TRUE or FALSE.")
    return pd.DataFrame(marks).astype(bool).set_axis(frame.index)
