"""A root that numbers many sites or batches. It reads as a measurement, whose curve could not absorb their shifts."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special, stats

from .._core.messages import advice
from .._core.notices import notify
from .associations import MOST_COLUMNS, evenly_spaced
from .bases import WIDTHS, knots_of, spline_terms
from .cells import encode_column
from .table import Table, with_stand_ins

_MOST_BATCHES = 200  # a regression can take no more states
_FEWEST_ROWS_A_BATCH = 5
_LEAST_SHARE = 0.05  # of some column's variance, that the batches explain beyond a curve and beyond chance
_FALSE_ALARM = 1e-4  # the chance that a root which acts by a curve passes for batches


def with_numbered_batches(table: Table, data: pd.DataFrame, roots: Collection[Hashable]) -> Table:
    """Such roots as categories. `data` is what the table was encoded from."""
    for name in roots:
        v = table.schema.variables.get(name)
        if (
            v is None
            or not table.schema[v].is_measurement
            or (table.observed(v) % 1).any()
            or not _has_shifts(table, v)
        ):
            continue
        cells = data[name].dropna()
        column, codes = encode_column(name, cells.astype("category"), None, "mixed")
        codes = with_stand_ins(codes, table.gaps(np.array([v]))[0])
        table = table.replacing({v: (column._replace(clustering=table.schema[v].clustering), codes)})
        table = replace(table, outliers={other: rows for other, rows in table.outliers.items() if other != name})
        notify(
            "root_as_batches",
            f"The root {name!r} is read as {column.n_states} batches, since other columns shift from each of its "
            f"numbers to the next.",
            f"If it is a measurement, say so with {advice('kinds', '--continuous')}.",
            columns=[name],
        )
    return table


def _has_shifts(table: Table, root: int) -> bool:
    """Whether some column differs between the root's values far more than a curve explains."""
    rows = evenly_spaced(np.flatnonzero(~table.gaps(np.array([root]))[0]))
    batches = np.unique(table.values[root][rows], return_inverse=True)[1]
    sizes = np.bincount(batches)
    places = stats.rankdata(batches) / len(rows)
    knots = knots_of(places)
    if not knots or not WIDTHS[-1] + 1 < len(sizes) <= min(_MOST_BATCHES, len(rows) / _FEWEST_ROWS_A_BATCH):
        return False
    curve = np.column_stack([np.ones(len(rows)), *spline_terms(places, knots, WIDTHS[-1])])
    n_further = len(sizes) - curve.shape[1]
    others = [v for v in np.flatnonzero(~table.without_survival().constant)[:MOST_COLUMNS].tolist() if v != root]
    for v in others:
        ranks = stats.rankdata(table.values[v][rows])
        total = np.square(ranks - ranks.mean()).sum()
        about_curve = np.square(ranks - curve @ np.linalg.lstsq(curve, ranks)[0]).sum()
        within = np.square(ranks - (np.bincount(batches, ranks) / sizes)[batches]).sum()
        by_chance = within / (len(rows) - len(sizes)) * table.schema.design_effects(np.array(root), np.array(v))
        excess = about_curve - within - n_further * by_chance
        is_clear = about_curve - within > by_chance * special.chdtri(n_further, _FALSE_ALARM / len(others))
        if is_clear and excess > max(_LEAST_SHARE * total, total - about_curve):
            return True
    return False
