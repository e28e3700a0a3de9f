"""Give a network parameters, so that it can predict and answer questions."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import pandas as pd

from ._core.notices import InputError
from ._core.seeds import RandomState, generator_of
from ._network.fitted import FittedNetwork
from ._network.fitting.fit import fit_parameters
from ._network.fitting.series import fit_series
from ._network.graphs.sources import as_given_graph
from ._table.checks.frames import as_frame, check_frame
from ._table.counts import expanded_if_frequencies
from ._table.inference.declared import Kinds, check_kinds
from ._table.interventions import Experiment
from ._table.missing_codes import read_missing_codes
from ._table.time.clock import with_time_column
from ._table.totals import without_totals

__all__ = ["FittedNetwork", "fit_network"]


def fit_network(
    network: Any,
    data: pd.DataFrame,
    *,
    equivalent_sample_size: float = 1,
    kinds: Kinds | None = None,
    missing_codes: Mapping[Hashable, Any] | None = None,
    weights: Hashable = None,
    time: Hashable = None,
    groups: Hashable = None,
    interventions: pd.DataFrame | None = None,
    random_state: RandomState = 0,
) -> FittedNetwork:
    """Fit a network of categories, ordered columns and measurements. Gaps are allowed, and handled by EM.

    Parameters
    ----------
    network : network
        Whatever `plot_network` takes. Latent nodes and bidirected edges are hidden causes; see docs/own-graph.md.
        Columns keep the kinds, states, bins and scales that they were learned with, and a blank that was a state stays
        one. For another graph they are read as under "auto".
    data : pandas.DataFrame
        The rows to fit. They need not be those that the network was learned from.
    equivalent_sample_size : float
        The weight of the prior, in rows, which keeps probabilities off 0 and 1. A combination of parents with few rows
        leans on the table with one parent less. With 0 it is maximum likelihood.
    kinds : dict, optional
        Overrides the reading of some columns, as in `estimate`: "category", "ordered" or "measurement".
    missing_codes : dict, optional
        The values that mean a gap in some columns, as in `estimate`. By default those that the network was learned
        with, and any that are found among measurements.
    weights : a column, optional
        The rows' sampling weights. By default those that the network was learned with.
    time, groups : a column, optional
        For a graph with earlier values, which are the nodes `(column, -lag)`: the time, and what names each series. By
        default those that the network was learned with. See docs/time.md.
    interventions : pandas.DataFrame, optional
        True where an experiment set the value. Such a cell is left out of its own variable's fit. By default those
        that the network was learned with.
    random_state : int, NumPy Generator or RandomState, or None
        Seeds the draws that EM makes where it cannot sum over the gaps exactly.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy.base import DAG
    >>> data = pd.DataFrame({"ward": ["a", "a", "b", "b"] * 10, "icu": [0, 1, 0, 0] * 10})
    >>> fit_network(DAG([("ward", "icu")]), data).query("icu", given={"ward": "a"}).round(2).tolist()
    [0.5, 0.5]
    """
    smoothing = equivalent_sample_size
    if not isinstance(smoothing, Real) or not 0 <= smoothing <= 1e6:
        raise InputError(f"equivalent_sample_size must be a number from 0 to 1,000,000, not {smoothing!r}.")
    check_kinds(kinds)
    rng = generator_of(random_state)
    data = as_frame(data)
    check_frame(data)
    graph = as_given_graph(network)._replace(missing_codes=read_missing_codes(missing_codes))
    graph = graph._replace(given_time=time, given_groups=groups)
    if graph.time is None and groups is not None:
        raise InputError("groups names the series of a network with earlier values. Give their time, or leave it out.")
    data = with_time_column(without_totals(data), graph.time)
    if graph.time is None:
        data = expanded_if_frequencies(data, graph.dag)
    table = graph.for_rows(data, weights).read(data, kinds or {}, interventions)
    experiment = None if table.fixed is None else Experiment.of(data.loc[:, table.names], table.fixed)
    if graph.time is None:
        parameters = fit_parameters(graph.dag, graph.origin, graph.undecided, table, float(smoothing), rng)
    else:
        series = graph.series(table, data, graph.was_auto, rng)
        parameters = fit_series(graph.dag, graph.origin, graph.undecided, series, float(smoothing), rng)
    return FittedNetwork(parameters, graph.origin, experiment)
