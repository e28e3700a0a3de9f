"""Numbers that are the codes of many sites, batches or other states. No curve in them could absorb their shifts."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special, stats

from ..._core.messages import advice, listed
from ..._core.notices import notify
from ..._regression.bases import WIDTHS, spline_terms
from ..associations import MOST_COLUMNS, evenly_spaced, is_small_enough
from ..basis import knots_of
from ..clusters import with_clusters
from ..column import Encoded
from ..runs import runs_of_traits
from ..table import Table, with_stand_ins
from .identifiers import is_named_as_measure
from .states import encode_column

_MOST_BATCHES = 200  # a regression can take no more states
_FEWEST_ROWS_A_BATCH = 5
_LEAST_SHARE = 0.05  # of some column's variance, that the batches explain beyond a curve and beyond chance
_FALSE_ALARM = 1e-4  # the chance that a column which acts by a curve passes for batches
_LEAST_SHARE_USED = 0.5  # of the codes that there is room for
_N_HEAPS = 4  # the commonest codes are all multiples of 5 in only one table of 625


def with_numbered_batches(
    table: Table, data: pd.DataFrame, roots: Collection[Hashable], settled: Collection[Hashable]
) -> Table:
    """Such columns as categories, unless they are `settled`. `data` is what the table was encoded from."""
    may_be_any = is_small_enough(table)
    coded = []
    for v in table.measurements.tolist():
        name = table.names[v]
        if name not in settled and (name in roots or may_be_any) and _holds_codes(table, v, name in roots):
            coded.append(v)
    if coded and table.clusters is None and (runs := runs_of_traits(table)):
        # A patient's age seems to shift her other traits, if each of her visits counts. So count her only once.
        in_runs = with_clusters(table, runs.numbers)
        coded = [v for v in coded if table.names[v] in roots or _holds_codes(in_runs, v, is_root=False)]
    for v in coded:
        name = table.names[v]
        column, codes = encode_column(name, data[name].dropna().astype("category"), None, "mixed")
        codes = with_stand_ins(codes, table.gaps(np.array([v]))[0])
        table = table.replacing({v: Encoded(replace(column, clustering=table.schema[v].clustering), codes)})
        table = replace(table, outliers={other: rows for other, rows in table.outliers.items() if other != name})
    if coded:
        notify(
            "numbers_as_codes",
            f"Columns {listed(table.names_of(coded))} are read as the codes of batches or other states, since other "
            "columns shift from each of their numbers to the next.",
            f"If one is a measurement, say so with {advice('kinds', '--continuous')}.",
            columns=table.names_of(coded),
        )
    return with_clusters(table, table.clusters) if coded and table.clusters is not None else table


def _holds_codes(table: Table, v: int, is_root: bool) -> bool:
    """For a root, one column that shifts is enough. Any other must be numbered as codes are, and mostly shift."""
    values = table.observed(v)
    if (values % 1).any():
        return False
    if not is_root and (is_named_as_measure(table.names[v]) or not _are_numbered_as_codes(values)):
        return False
    by_shifts, by_curve = _explained_shares(table, v)
    is_shifted = by_shifts > np.maximum(_LEAST_SHARE, by_curve)
    return bool(is_shifted.any() and (is_root or by_shifts.sum() > by_curve.sum()))


def _are_numbered_as_codes(values: np.ndarray) -> bool:
    """Such as 1, 2, 4 or 100, 110, 130. Not the beds of some hospitals, nor amounts that heap at round numbers.

    Those who give a round number often differ from the rest, so other columns shift there too.
    """
    rising, counts = np.unique(values, return_counts=True)
    steps = np.diff(rising)
    if len(steps) == 0 or len(steps) * steps.min() < _LEAST_SHARE_USED * steps.sum():
        return False
    commonest = rising[np.argsort(-counts, kind="stable")[:_N_HEAPS]]
    return bool((commonest % (5 * steps.min())).any())


def _explained_shares(table: Table, coded: int) -> np.ndarray:
    """2 x other column: the share of its variance that the numbers clearly explain beyond a curve, and the curve's."""
    rows = evenly_spaced(np.flatnonzero(~table.gaps(np.array([coded]))[0]))
    batches = np.unique(table.values[coded][rows], return_inverse=True)[1]
    sizes = np.bincount(batches)
    places = stats.rankdata(batches) / len(rows)
    knots = knots_of(places)
    if not knots or not WIDTHS[-1] + 1 < len(sizes) <= min(_MOST_BATCHES, len(rows) / _FEWEST_ROWS_A_BATCH):
        return np.zeros((2, 0))
    curve = np.column_stack([np.ones(len(rows)), *spline_terms(places, knots, WIDTHS[-1])])
    n_further = len(sizes) - curve.shape[1]
    others = [v for v in np.flatnonzero(~table.without_survival().constant)[:MOST_COLUMNS].tolist() if v != coded]
    shares = np.zeros((2, len(others)))
    for at, v in enumerate(others):
        ranks = stats.rankdata(table.values[v][rows])
        total = np.square(ranks - ranks.mean()).sum()
        n_spare = len(rows) / table.schema.design_effects(np.array(coded), np.array(v)) - len(sizes)
        if total == 0 or n_spare < 1:
            continue
        about_curve = np.square(ranks - curve @ np.linalg.lstsq(curve, ranks)[0]).sum()
        within = np.square(ranks - (np.bincount(batches, ranks) / sizes)[batches]).sum()
        by_chance = within / n_spare
        least_ratio = special.fdtri(n_further, n_spare, 1 - _FALSE_ALARM / len(others))
        is_clear = about_curve - within > least_ratio * n_further * by_chance
        shares[0, at] = is_clear * (about_curve - within - n_further * by_chance) / total
        shares[1, at] = (total - about_curve - WIDTHS[-1] * by_chance) / total
    return shares
