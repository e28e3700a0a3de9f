"""A DataFrame, checked and typed once, as the flat arrays that kernels read."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from .._core.messages import advice, listed, require_columns, warn
from .plausibility import outlying_rows, refuse_matrix, warn_of_counts

MAX_COLUMNS = 10_000
MAX_STATES = 1_000
MANY_STATES = 20
MISSING_POLICIES = ("error", "drop", "category")
MISSING_STATE = "(missing)"
IDENTIFIER_STATE = "(identifier)"
_FEWEST_IDENTIFIERS = 4  # two or three rows differ by chance

Kind = Literal["discrete", "continuous", "mixed"]
StateNames = Mapping[Hashable, Sequence[Any]]


@dataclass(frozen=True)
class Table:
    """Variable `v` is column `names[v]`: state codes if `states[v]` is a list, else floats."""

    names: list[Hashable]
    columns: list[np.ndarray]
    states: list[list[Any] | None]
    constant: np.ndarray  # not where a second state is declared, since that alone changes a score
    is_resample: bool = False  # repeated rows fit exactly by chance, which is no fault of the data
    outliers: dict[Hashable, str] = field(default_factory=dict)  # the rows, in words, that dominate a column

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def kind(self) -> Kind:
        """Constant columns take no edge, so they have no say in the kind."""
        continuous = {states is None for states, flat in zip(self.states, self.constant, strict=True) if not flat}
        return "mixed" if len(continuous) == 2 else "continuous" if True in continuous else "discrete"

    def with_rows(self, rows: np.ndarray) -> "Table":
        return replace(_table(self.names, [column[rows] for column in self.columns], self.states), is_resample=True)

    def standardised(self) -> tuple["Table", np.ndarray]:
        """The table with each measurement at mean 0 and deviation 1, and the logarithm of each divisor."""
        columns, log_scales = list(self.columns), np.zeros(len(self.names))
        for v in (v for v, states in enumerate(self.states) if states is None and not self.constant[v]):
            spread = np.ptp(columns[v])
            within_range = (columns[v] - columns[v].mean()) / spread  # squares of the raw values may overflow
            deviation = within_range.std()
            columns[v], log_scales[v] = within_range / deviation, np.log(spread * deviation)
        return replace(self, columns=columns), log_scales

    def to_frame(self, names: Sequence[Hashable]) -> pd.DataFrame:
        """The table for pgmpy's own objects, with state codes as labels, since pgmpy sorts labels."""
        columns = [
            column if states is None and not constant else pd.Categorical(column)
            for column, states, constant in zip(self.columns, self.states, self.constant, strict=True)
        ]
        return pd.DataFrame(dict(enumerate(columns))).set_axis(pd.Index(names, tupleize_cols=False), axis=1)


def as_frame(data: Any) -> Any:
    """An array's columns are named x0, x1 and so on."""
    return pd.DataFrame(data).add_prefix("x") if isinstance(data, np.ndarray) and data.ndim == 2 else data


def check_frame(data: object) -> None:
    if not isinstance(data, pd.DataFrame):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}".removeprefix("builtins.")
        remedy = " Convert it with .to_pandas()." if hasattr(data, "to_pandas") else ""
        if sparse.issparse(data):
            remedy = " Make a sparse matrix dense with .toarray()."
        raise TypeError(f"data must be a pandas DataFrame with a column for each variable, not {kind}.{remedy}")
    if not 1 <= data.shape[1] <= MAX_COLUMNS:
        raise ValueError(f"The data has {data.shape[1]:,} columns. Select between 1 and {MAX_COLUMNS:,}.")
    if data.columns.has_duplicates:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise ValueError(f"Duplicate column names: {listed(repeated)}. Rename or drop the repeats.")
    if any(types.is_scalar(name) and pd.isna(name) for name in data.columns):
        raise ValueError("A column's name is missing (None or NaN). Give it a name.")
    if len(data) < 2:
        raise ValueError(f"The data has {'one sample' if len(data) else 'no rows'}. Learning needs at least 2 rows.")


def encode(
    data: pd.DataFrame,
    state_names: StateNames | None = None,
    missing: str = "error",
    read_as: Kind = "mixed",
    continuous: Collection[Hashable] = (),
) -> Table:
    """Type and encode every column. `read_as` is the kind of data that the chosen score or test takes."""
    check_frame(data)
    refuse_matrix(data)
    state_names = {} if state_names is None else state_names
    if not isinstance(state_names, Mapping) or not all(map(types.is_list_like, state_names.values())):
        raise TypeError('state_names must map column names to lists of states, such as {"ward": [1, 2, 3]}.')
    require_columns("state_names", state_names, data.columns)
    data = _apply_missing_policy(data, missing)
    columns, states = [], list[list[Any] | None]()
    labels: list[Any] | None
    doubts: dict[str, list[Hashable]] = {doubt: [] for doubt in _doubts()}
    for name, series in data.items():
        declared = state_names.get(name)
        series = _with_plain_numbers(series) if declared is None else series.infer_objects()
        is_numbers_as_text = declared is None and _is_numbers_as_text(series)
        if is_numbers_as_text:
            doubts["text"].append(name)
        if declared is None and not (is_numbers_as_text and read_as == "continuous") and _is_identifier(series):
            values, labels = np.zeros(len(series), np.uint8), [IDENTIFIER_STATE]
            doubts["identifier"] += [] if is_numbers_as_text else [name]
        else:
            values, labels = _encode_column(name, series, declared, "continuous" if name in continuous else read_as)
            if labels and declared is None and not is_numbers_as_text and _may_not_be_categories(series, len(labels)):
                doubts["many"].append(name)
        columns.append(values)
        states.append(labels)
    for doubt, names in doubts.items():
        if names:
            warn(f"Columns {listed(names)} {_doubts()[doubt]}")
    table = _table(list(data.columns), columns, states)
    warn_of_counts(data, {name: its and len(its) for name, its in zip(data, table.states, strict=True)})  # type: ignore[misc]
    return replace(table, outliers=_outliers(table, data.index))


def _doubts() -> dict[str, str]:
    return {
        "identifier": "hold a different text in every row, as identifiers do, so they take no edge. "
        + advice("Drop them.", "Leave them out with --ignore."),
        "text": f"hold over {MANY_STATES} numbers as text, which is not read as measurements. "
        'Convert them with pandas.to_numeric. If they are categories, .astype("category") says so.',
        "many": f"have over {MANY_STATES} distinct values and are read as categories. "
        + advice(
            "Drop identifiers. Bin measurements, or make them floats to model them as continuous. "
            'If they are categories, .astype("category") says so.',
            "Leave out identifiers with --ignore, and bin measurements with --bins or name them with --continuous. "
            "If they are categories, --categorical says so.",
        ),
    }


def _outliers(table: Table, index: pd.Index) -> dict[Hashable, str]:
    """Warns too: such a row can make or break any number of edges."""
    found: dict[Hashable, str] = {}
    columns_of: dict[str, list[Hashable]] = {}
    for name, column, states, is_constant in zip(table.names, table.columns, table.states, table.constant, strict=True):
        if states is None and not is_constant and len(rows := outlying_rows(column)):
            labels = index[rows].unique().tolist()
            found[name] = f"{advice('row', str(index.name or 'row'))}{'s' * (len(labels) > 1)} {listed(labels)}"
            columns_of.setdefault(found[name], []).append(name)
    if found:
        places = [f"{rows} in {listed(names)}" for rows, names in columns_of.items()]
        warn(
            f"Most of a column's variance comes from {'; '.join(places[:5])}{' and more' * (len(places) > 5)}. "
            "That can decide the graph. Correct such a value or, if it is a code for a missing one, "
            + advice("replace it with NaN.", "name it with --na.")
        )
    return found


def _table(names: list[Hashable], columns: list[np.ndarray], states: list[list[Any] | None]) -> Table:
    constant = [c.min() == c.max() if s is None else len(s) == 1 for c, s in zip(columns, states, strict=True)]
    return Table(names, columns, states, np.array(constant))


def _apply_missing_policy(data: pd.DataFrame, missing: str) -> pd.DataFrame:
    blank = data.isna().to_numpy()
    if not blank.any():
        return data
    counts = dict(zip(data.columns, blank.sum(axis=0).tolist(), strict=True))
    if empty := [name for name, count in counts.items() if count == len(data)]:
        raise ValueError(f"Columns {listed(empty)} hold only missing values. Drop them.")
    if missing == "category":
        return data
    complete = ~blank.any(axis=1)
    gaps = listed(name for name, count in counts.items() if count)
    if missing == "error":
        raise ValueError(
            f"Columns {gaps} have missing values{advice(' (NaN)', '')}. Impute them, or pass "
            f'missing="drop" to keep the {complete.sum():,} complete rows of {len(data):,}, '
            'or missing="category" to make a blank a state of its own.'
        )
    if complete.sum() < 2:
        raise ValueError(
            f'missing="drop" leaves {complete.sum()} rows, because of the gaps in {gaps}. '
            'Drop the emptiest columns, impute, or pass missing="category".'
        )
    return data.loc[complete]


def _encode_column(
    name: Hashable, series: pd.Series, declared: Sequence[Any] | None, read_as: Kind
) -> tuple[np.ndarray, list[Any] | None]:
    if series.dtype.kind in "mMc":
        cause = "Complex data not supported: convert" if series.dtype.kind == "c" else "Convert"
        raise ValueError(f"Column {name!r} has type {series.dtype}. {cause} it to numbers or categories, or drop it.")
    if read_as == "continuous":
        if declared is not None or not (types.is_numeric_dtype(series) or series.nunique() == 1):
            raise ValueError(
                f"Column {name!r} holds categories, but the chosen score or test is for continuous data. "
                'Convert or drop the column, or choose one for mixed data, such as the score "bic-cg".'
            )
        return _as_floats(name, series if types.is_numeric_dtype(series) else series.isna().astype(float)), None
    if types.is_float_dtype(series):
        if np.isinf(series).any():
            raise ValueError(f"Column {name!r} holds infinite values. Replace them or drop those rows.")
        if declared is None and not _few_values(series, whole=read_as == "mixed"):
            if read_as == "mixed":
                return _as_floats(name, series), None
            raise ValueError(
                f"Column {name!r} is continuous, but the chosen score or test is for categories. Bin the column "
                '(pandas.qcut), mark it with .astype("category"), or choose a score such as "bic-g" or "bic-cg".'
            )
    return _as_codes(name, series, declared)


def _few_values(series: pd.Series, whole: bool) -> bool:
    """Whole numbers turn into floats when a cell is blank; they are categories all the same."""
    if len(np.unique(series.array[: 4 * MANY_STATES].dropna())) > MANY_STATES:
        return False
    values = np.asarray(series.dropna().unique(), dtype=float)
    return len(values) <= MANY_STATES and (not whole or bool((values == np.round(values)).all()))


def _may_not_be_categories(series: pd.Series, n_states: int) -> bool:
    if n_states <= MANY_STATES or isinstance(series.dtype, pd.CategoricalDtype):
        return False
    return types.is_numeric_dtype(series) or n_states > len(series) / 2


def _with_plain_numbers(series: pd.Series) -> pd.Series:
    """Database drivers return numbers as Decimal objects."""
    if series.dtype == object:
        series = series.infer_objects()
    if series.dtype.kind != "O" or isinstance(series.dtype, pd.CategoricalDtype | pd.StringDtype):
        return series
    cells = series.dropna()
    if all(isinstance(cell, Decimal | Real) and not isinstance(cell, bool) for cell in cells):
        if all(isinstance(cell, int | np.integer) for cell in cells):
            return series  # floats would merge long codes
        return series.astype(object).where(series.notna(), np.nan).astype(float)
    return series


def _is_text(series: pd.Series) -> bool:
    values = series.dtype.categories if isinstance(series.dtype, pd.CategoricalDtype) else series
    return types.infer_dtype(values) == "string"


def _is_identifier(series: pd.Series) -> bool:
    """A Categorical is trusted while its states are within the limit."""
    is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
    if (is_categorical and len(series.dtype.categories) <= MAX_STATES) or not _is_text(series):
        return False
    filled = series.dropna()
    return len(filled) >= max(_FEWEST_IDENTIFIERS, len(series) / 2) and filled[:100].is_unique and filled.is_unique


def _is_numbers_as_text(series: pd.Series) -> bool:
    if isinstance(series.dtype, pd.CategoricalDtype) or not _is_text(series):
        return False
    labels = pd.Series(series.dropna().unique())
    return len(labels) > MANY_STATES and bool(pd.to_numeric(labels, errors="coerce").notna().all())


def _as_floats(name: Hashable, series: pd.Series) -> np.ndarray:
    values = series.to_numpy(dtype=float, na_value=np.nan)
    if np.isnan(values).any():
        raise ValueError(
            f'Column {name!r} is continuous, so missing="category" cannot fill its gaps. '
            'Impute or bin it, or pass missing="drop".'
        )
    if np.isinf(values).any():
        raise ValueError(f"Column {name!r} holds infinite values. Replace them or drop those rows.")
    return values


def _factorized(series: pd.Series) -> tuple[np.ndarray, pd.Index]:
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return pd.factorize(series, sort=True)
    codes, categories = series.array.codes, series.dtype.categories  # the same result, several times sooner
    occurs = np.bincount(codes.astype(np.intp) + 1, minlength=len(categories) + 1)[1:] > 0
    return np.append(occurs.cumsum() - 1, -1)[codes], categories[occurs]


def _as_codes(name: Hashable, series: pd.Series, declared: Sequence[Any] | None) -> tuple[np.ndarray, list[Any]]:
    try:
        codes, observed = _factorized(series)
    except TypeError as error:
        raise ValueError(f"Column {name!r} holds values that cannot be states ({error}). Convert or drop it.") from None
    states = observed.tolist()
    if declared is not None:
        declared = list(declared)
        position = {state: code for code, state in enumerate(declared)}
        if len(position) < len(declared):
            raise ValueError(f"state_names lists a state of {name!r} twice. List each once.")
        if unexpected := [state for state in states if state not in position]:
            raise ValueError(f"Column {name!r} holds {listed(unexpected)}, which state_names lacks. Add them there.")
        codes = np.array([position[state] for state in states] + [-1])[codes]
        states = declared
    if codes.min() < 0:
        if MISSING_STATE in states:
            raise ValueError(f"Column {name!r} has both blanks and a state {MISSING_STATE!r}. Rename that state.")
        codes = np.where(codes < 0, len(states), codes)
        states = [*states, MISSING_STATE]
    if len(states) > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {len(states):,} distinct values, and a categorical column may have {MAX_STATES:,}. "
            + advice(
                "Drop it if it is an identifier. Bin a measurement, or make it float to model it as continuous.",
                "Leave out an identifier with --ignore. Name a measurement with --continuous, or bin it with --bins.",
            )
        )
    return codes.astype(np.uint8 if len(states) <= 256 else np.uint16), states
