"""The basis of a column: what a search or a fit takes from its rows, so that it can enter a regression."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.notices import notify
from .._regression.bases import STRAIGHT, WIDTHS, spline_terms, trend_terms
from .bins import AmountBins
from .column import Cells, Column, Span, warn_of_unknown_states
from .disclosure import pooled_quantiles
from .kinds import MANY_STATES
from .scales import Scale
from .schema import Schema

_KNOT_SHARES = (0.05, 0.275, 0.5, 0.725, 0.95)  # of the rows, below each knot of a spline (Harrell 2015)
N_KNOTS = len(_KNOT_SHARES)


def knots_of(values: np.ndarray) -> tuple[float, ...]:
    """Empty where ties leave too few different ones."""
    knots = pooled_quantiles(values, _KNOT_SHARES)
    return tuple(knots.tolist()) if (np.diff(knots) > 0).all() else ()


class Evidence(NamedTuple):
    """New rows, encoded as a model holds them."""

    values: list[np.ndarray]  # for each variable: row. Codes, or measurements on the model's scale; 0 in a gap
    known: np.ndarray  # variable x row

    def at(self, rows: np.ndarray) -> "Evidence":
        return Evidence([values[rows] for values in self.values], self.known[:, rows])


class Basis(NamedTuple):
    """What a search or a fit takes from a column's own rows. With none, the column is held just as it was read."""

    scale: Scale | None = None  # from a skewed measurement to its normal scores
    bins: AmountBins | None = None  # that an amount is cut into
    trend: tuple[float, ...] = ()  # of an ordered column, or of an amount's bins: each state's normal score
    knots: tuple[float, ...] = ()  # of a measurement whose effects may curve, on the model's scale
    span: Span | None = None  # of a measurement in a model, in its own unit
    only_value: float | None = None  # of a constant measurement, which a network of categories holds as one state
    may_have_long_tails: bool = False  # of a measurement in a search under "auto"; see `long_tail_charge`
    has_skewed_noise: bool = False  # likewise: in its own unit, whatever its parents and their groups


@dataclass(frozen=True, eq=False)
class ModelColumn(Column):
    """A column seen through its basis. An amount in bins looks like an ordered column, whose states are their numbers.

    Its `terms` are those through which it enters the regressions of a network.
    """

    basis: Basis = Basis()

    @classmethod
    def of(cls, column: Column, basis: Basis) -> "ModelColumn":
        seen: dict[str, Any] = vars(column) | {"basis": basis, "span": basis.span or column.span}
        if basis.bins:
            seen |= {"kind": "ordered", "states": tuple(range(basis.bins.n_bins))}
        if basis.only_value is not None:
            return cls(column.name, "category", (basis.only_value,), basis=basis)
        return cls(**seen)

    @property
    def n_terms(self) -> int:
        """Its fewest coefficients as a parent in a regression: a slope, or an effect for each state but the first."""
        return self.n_states - 1 if self.is_category else 1

    @property
    def widths(self) -> tuple[int, ...]:
        """How many of its terms it may have as a parent. A category has none, and only free effects."""
        if self.is_measurement:
            return WIDTHS if self.basis.knots else (STRAIGHT,)
        if self.follow_up:
            return (STRAIGHT,)
        if not self.basis.trend:
            return ()
        most_terms = self.n_states - 2 if self.may_be_free else self.n_states - 1
        return tuple(width for width in WIDTHS if width <= max(STRAIGHT, most_terms))

    @property
    def may_be_free(self) -> bool:
        """Whether a regression may pass over this ordered column's order, since its numbers could be mere codes."""
        return self.is_ordered and not self.is_amount and 2 < self.n_states <= MANY_STATES

    def terms(self, values: np.ndarray, width: int) -> list[np.ndarray]:
        """The first terms of some codes, or of measurements on the model's scale."""
        if self.follow_up:
            return [self.follow_up.log_rank_scores(values)]
        if self.is_ordered:
            return [term[values] for term in trend_terms(self.basis.trend).T[:width]]
        return [values] if width == STRAIGHT else spline_terms(values, self.basis.knots, width)

    def encode(self, cells: pd.Series) -> Cells:
        """On the model's scale."""
        read = super().encode(cells)
        if self.basis.bins:
            return read._replace(values=np.where(read.known, self.basis.bins.bin_of(read.values), 0))
        if self.basis.scale:
            return read._replace(values=np.where(read.known, self.basis.scale.forward(read.values), 0.0))
        return read

    def decode(self, values: np.ndarray) -> Any:
        """An amount's bin gives its median."""
        if self.basis.bins:
            return self.basis.bins.value_at(values, 0.5)
        return self.basis.scale.backward(values) if self.basis.scale else super().decode(values)

    def decode_draws(self, values: np.ndarray, rng: np.random.Generator) -> Any:
        """As values that the column can take."""
        if self.basis.bins:
            return self.basis.bins.value_at(values, rng.random(len(values)))
        cells = self.decode(values)
        if self.is_whole:
            is_count = self.span is not None and self.span.least >= 0
            return cells.round().clip(min=0 if is_count else -np.inf)
        return cells


class ModelColumns:
    """A schema with a basis for each column. Variable `v` is `columns[v]`."""

    def __init__(self, schema: Schema, columns: list[ModelColumn]) -> None:
        self.schema = schema
        self._columns = columns

    @classmethod
    def plain(cls, schema: Schema) -> "ModelColumns":
        """With no bases."""
        no_basis = Basis()
        return cls(schema, [ModelColumn.of(column, no_basis) for column in schema.columns])

    def __len__(self) -> int:
        return len(self._columns)

    def __iter__(self) -> Iterator[ModelColumn]:
        return iter(self._columns)

    def __getitem__(self, variable: int | np.integer) -> ModelColumn:
        return self._columns[variable]

    @cached_property
    def is_measurement(self) -> np.ndarray:
        return np.array([column.is_measurement for column in self], bool)

    @cached_property
    def is_past(self) -> np.ndarray:
        return np.array([column.is_past for column in self], bool)

    @cached_property
    def is_context(self) -> np.ndarray:
        return np.array([column.is_context for column in self], bool)

    @cached_property
    def n_states(self) -> np.ndarray:
        return np.array([column.n_states for column in self], np.int64)

    @cached_property
    def n_terms(self) -> np.ndarray:
        return np.array([column.n_terms for column in self], np.int64)

    def with_bases(self, bases: Mapping[int, Basis]) -> "ModelColumns":
        return ModelColumns(self.schema, self._changed(self.schema, bases))

    def with_columns(self, columns: Mapping[int, Column]) -> "ModelColumns":
        """With another schema, in which these variables are these columns. They have no basis."""
        schema = self.schema.replacing(columns)
        return ModelColumns(schema, self._changed(schema, dict.fromkeys(columns, Basis())))

    def with_variables(self, variables: np.ndarray) -> "ModelColumns":
        return ModelColumns(self.schema.with_variables(variables), [self[v] for v in variables])

    def with_causes(self, causes: Sequence[Column]) -> "ModelColumns":
        schema = replace(self.schema, columns=(*self.schema.columns, *causes))
        return ModelColumns(schema, [*self, *(ModelColumn.of(column, Basis()) for column in causes)])

    def with_schema(self, **changes: Any) -> "ModelColumns":
        """With other roles or another timeline."""
        return ModelColumns(replace(self.schema, **changes), list(self))

    def _changed(self, schema: Schema, bases: Mapping[int, Basis]) -> list[ModelColumn]:
        return [ModelColumn.of(schema[v], bases[v]) if v in bases else column for v, column in enumerate(self)]

    def encode(self, rows: pd.DataFrame, without: int | None = None) -> Evidence:
        """Other columns are passed over. An absent column, a blank and a state that was never seen are all gaps."""
        self.schema.refuse_repeated_names(rows)
        values = [np.zeros(len(rows), float if column.is_measurement else np.intp) for column in self]
        known = np.zeros((len(self), len(rows)), bool)  # variable x row
        for name in rows:
            v = self.schema.variables.get(name)
            if v is None or v == without:
                continue
            follow_up = self[v].follow_up
            if follow_up and follow_up.event not in rows:
                notify(
                    "absent_columns",
                    f"The rows have {name!r} but not {follow_up.event!r}, so the time is taken as a gap.",
                    columns=[follow_up.event],
                )
                continue
            values[v], known[v], unknown_labels = self[v].encode_pair(rows) if follow_up else self[v].encode(rows[name])
            if self[v].n_states > 1:
                warn_of_unknown_states(name, unknown_labels, self[v].states)
        return Evidence(values, known)
