"""A table as the flat arrays that searches and fits read, with its schema."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._regression.standardising import Standardised, standardise
from .basis import Basis, ModelColumns
from .column import Column, Encoded
from .kinds import DataKind
from .schema import Schema

StateNames = Mapping[Hashable, Sequence[Any]]

_BLOCK_CELLS = 2**16  # a larger block would not fit the processor's cache
_ALL = slice(None)


@dataclass(frozen=True)
class Table:
    """Variable `v` is `columns[v]`. `values[v]` holds the codes of its states, or its measurements."""

    columns: ModelColumns
    values: list[np.ndarray]  # for each variable: row
    constant: np.ndarray  # variable. False where a second state is declared, since that alone changes a score
    blank: np.ndarray | None = None  # variable x row: the cell is a gap, and holds a stand-in
    fixed: np.ndarray | None = None  # variable x row: an experiment set the cell
    clusters: np.ndarray | None = None  # row: the number of the patient, or other group of rows, that it belongs to
    blocks: np.ndarray | None = None  # row of a series: its patient or its stretch of time, which is resampled whole
    weights: np.ndarray | None = None  # row: its sampling weight, as a frequency
    n_intervals: np.ndarray | None = None  # row: how many its patient has, if they are the intervals of one follow-up
    places: np.ndarray | None = None  # variable: its place among the caller's columns, if that is not its number
    outliers: dict[Hashable, str] = field(default_factory=dict)  # the rows, in words, that dominate a column

    @classmethod
    def of(cls, schema: Schema, values: list[np.ndarray], blank: np.ndarray | None = None) -> "Table":
        columns = ModelColumns.plain(schema)
        return cls(columns, values, _constant(columns, values), blank)

    @property
    def schema(self) -> Schema:
        return self.columns.schema

    @property
    def names(self) -> list[Hashable]:
        return self.schema.names

    @property
    def n_rows(self) -> int:
        return len(self.values[0])

    @property
    def kind(self) -> DataKind:
        """Constant columns take no edge, so they have no say in it."""
        if self.schema.survival is not None:
            return "mixed"
        is_measurement = self.columns.is_measurement[~self.constant]
        if not is_measurement.any():
            return "discrete"
        return "continuous" if is_measurement.all() else "mixed"

    @property
    def has_shapes(self) -> bool:
        """Ordered columns, or measurements whose effects may curve."""
        return any(column.is_ordered or column.basis.knots for column in self.columns)

    @property
    def score_kind(self) -> DataKind:
        """Only the score for mixed tables takes shapes, or allows for clusters in a table's every parameter.

        A time to an event has a score of its own.
        """
        kind = self.without_survival().kind
        return "mixed" if self.has_shapes or (self.clusters is not None and kind == "discrete") else kind

    @property
    def n_clusters(self) -> int:
        return self.n_rows if self.clusters is None else len(np.unique(self.clusters))

    @property
    def belong_together(self) -> np.ndarray | None:
        """Row: the number of its block or its cluster. None if the rows are independent."""
        return self.clusters if self.blocks is None else self.blocks

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def measurements(self) -> np.ndarray:
        """The variables that are measurements and vary."""
        return np.flatnonzero(self.columns.is_measurement & ~self.constant)

    def with_rows(self, rows: np.ndarray) -> "Table":
        """The stand-ins in the gaps follow from these rows alone."""
        table = self._with_masks_at((_ALL, rows))
        values = [whole[rows] for whole in self.values]
        if table.blank is not None:
            values = [with_stand_ins(part[~gaps], gaps) for part, gaps in zip(values, table.blank, strict=True)]
        by_row = {name: getattr(self, name) for name in ("clusters", "blocks", "weights", "n_intervals")}
        kept: dict[str, Any] = {name: own[rows] for name, own in by_row.items() if own is not None}
        return replace(table, values=values, constant=_constant(self.columns, values), **kept)

    def with_variables(self, variables: np.ndarray) -> "Table":
        """With only these variables, in this order."""
        return replace(
            self._with_masks_at(variables),
            columns=self.columns.with_variables(variables),
            values=[self.values[v] for v in variables],
            constant=self.constant[variables],
            places=variables if self.places is None else self.places[variables],
        )

    def with_bases(self, bases: Mapping[int, Basis]) -> "Table":
        """Of these variables. Where that changes a scale, `with_values` must follow."""
        return replace(self, columns=self.columns.with_bases(bases)) if bases else self

    def with_values(self, changes: Mapping[int, np.ndarray]) -> "Table":
        if not changes:
            return self
        values = [changes.get(v, old) for v, old in enumerate(self.values)]
        return replace(self, values=values, constant=_constant(self.columns, values))

    def replacing(self, changes: Mapping[int, Encoded]) -> "Table":
        """Another table, which has other columns in the place of these variables."""
        table = self.with_columns({v: encoded.column for v, encoded in changes.items()})
        return table.with_values({v: encoded.values for v, encoded in changes.items()})

    def with_columns(self, columns: Mapping[int, Column]) -> "Table":
        """With another reading of the same values. That is for the steps that infer a schema."""
        return replace(self, columns=self.columns.with_columns(columns)) if columns else self

    def without_survival(self) -> "Table":
        """With a constant in the place of a time to an event."""
        v = self.schema.survival
        if v is None:
            return self
        return self.replacing({v: Encoded.constant(self.names[v], self.n_rows)})

    @property
    def causes(self) -> np.ndarray:
        """The variables that are hidden causes. They come last."""
        return np.arange(len(self.names) - len(self.schema.causes), len(self.names))

    def without_causes(self) -> "Table":
        return self.with_variables(np.arange(self.causes[0])) if self.schema.causes else self

    def with_causes(self, causes: Sequence[Column]) -> "Table":
        """With these as further variables. They hold 0 until `with_values` gives them draws."""
        zeros = [np.zeros(self.n_rows, float if column.is_measurement else np.uint8) for column in causes]
        blank, fixed = (
            None if own is None else np.pad(own, ((0, len(causes)), (0, 0))) for own in (self.blank, self.fixed)
        )
        places = self.places
        if places is not None:
            places = np.append(places, places.max() + 1 + np.arange(len(causes)))
        return replace(
            self,
            columns=self.columns.with_causes(causes),
            values=[*self.values, *zeros],
            constant=np.pad(self.constant, (0, len(causes))),
            blank=blank,
            fixed=fixed,
            places=places,
        )

    def with_causes_of(self, other: "Table") -> "Table":
        """With those of a table of the same rows, and their draws."""
        if not other.schema.causes:
            return self
        table = self.with_causes(other.schema.causes)
        return table.with_values({v: other.values[u] for v, u in zip(table.causes.tolist(), other.causes, strict=True)})

    def _with_masks_at(self, index: Any) -> "Table":
        blank = None if self.blank is None else self.blank[index]
        fixed = None if self.fixed is None else self.fixed[index]
        return replace(self, blank=blank, fixed=fixed)

    def gaps(self, variables: np.ndarray | slice = _ALL) -> np.ndarray:
        """Variable x row: the blank cells, but for those of a constant or empty column, which keep their stand-ins."""
        if self.blank is None:
            return np.zeros((len(self.constant[variables]), self.n_rows), bool)
        blank = self.blank[variables]
        keeps_stand_ins = self.constant[variables] | blank.all(axis=1)
        return blank & ~keeps_stand_ins[:, None]

    def observed(self, variable: int) -> np.ndarray:
        """The variable's values without its gaps, unless it has nothing else."""
        if self.blank is None or self.blank[variable].all():
            return self.values[variable]
        return self.values[variable][~self.blank[variable]]

    def weights_by_variable(self) -> list[np.ndarray]:
        """For a fit. Each of a patient's intervals adds time at risk, but for any other variable she counts once."""
        of_time = self.row_weights
        of_others = of_time if self.n_intervals is None else of_time / self.n_intervals
        return [of_time if column.follow_up else of_others for column in self.columns]

    def observed_weights(self, variable: int) -> np.ndarray:
        """Those of the rows that `observed` gives."""
        if self.blank is None or self.blank[variable].all():
            return self.row_weights
        return self.row_weights[~self.blank[variable]]

    def names_of(self, variables: Iterable[int]) -> list[Hashable]:
        """In the order of the caller's columns."""
        place_of = None if self.places is None else self.places.__getitem__
        return [self.names[v] for v in sorted(variables, key=place_of)]

    def measurement_blocks(self) -> Iterator[tuple[np.ndarray, Standardised]]:
        """The measurements that vary, some at a time: their variables, and their values with the stand-ins."""
        measurements = self.measurements
        block_size = 1 + _BLOCK_CELLS // self.n_rows
        for first in range(0, len(measurements), block_size):
            variables = measurements[first : first + block_size]
            yield variables, standardise(np.array([self.values[v] for v in variables]))

    def standardised_with_gaps(self, variables: np.ndarray) -> np.ndarray:
        """Variable x row, for some measurements: NaN in the gaps, and the rest at mean 0 and deviation 1."""
        raw = np.array([self.values[v] for v in variables])
        if self.blank is None:
            return standardise(raw).values
        gaps = self.gaps(variables)
        values = standardise(raw, weights=~gaps).values
        values[gaps] = np.nan
        return values

    def standardised(self) -> "Table":
        values = list(self.values)
        for variables, block in self.measurement_blocks():
            for v, standard_values in zip(variables, block.values, strict=True):
                values[v] = standard_values
        return replace(self, values=values)

    def to_frame(self, names: Sequence[Hashable]) -> pd.DataFrame:
        """The table for pgmpy's own objects, with state codes as labels, since pgmpy sorts labels."""
        is_number = self.columns.is_measurement & ~self.constant
        cells = {v: values if is_number[v] else pd.Categorical(values) for v, values in enumerate(self.values)}
        return pd.DataFrame(cells).set_axis(pd.Index(names, tupleize_cols=False), axis=1)


def with_stand_ins(known_values: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
    """A whole column from its known values, with their median or the first state in the gaps."""
    has_median = known_values.dtype == float and len(known_values) > 0
    values = np.full(len(is_blank), np.median(known_values) if has_median else 0, known_values.dtype)
    values[~is_blank] = known_values
    return values


def _constant(columns: ModelColumns, values: list[np.ndarray]) -> np.ndarray:
    constant = columns.n_states == 1
    for v in np.flatnonzero(columns.is_measurement):
        has_equal_ends = values[v][0] == values[v][-1]  # this alone clears nearly every column
        constant[v] = has_equal_ends and values[v].min() == values[v].max()
    return constant
