"""Judge a network: by its score, by its independences, against another network, or on rows that it never saw."""

from collections.abc import Callable, Hashable
from numbers import Integral
from typing import Any

import pandas as pd

from ._analysis.checks.implications import Checks, require_checkable
from ._analysis.effects.adjustment import EffectOptions
from ._analysis.study import Study
from ._analysis.usable import UsableColumns
from ._analysis.validation import held_out
from ._analysis.validation.graph_scores import GraphScore
from ._core.messages import listed, require
from ._core.notices import InputError, InputTypeError
from ._core.options import DECLARATIONS, Options, is_number, require_known, takes_options
from ._core.runtime import Runtime
from ._core.seeds import RandomState, generator_of
from ._learn.bootstrap import recipe_of
from ._learn.drawn import with_network
from ._learn.input import cleaned
from ._learn.recipe import Recipe
from ._network.graphs.comparison import Comparison
from ._network.graphs.given import GivenGraph
from ._network.graphs.sources import as_cpdag, as_given_graph
from ._scores.registry import BIC
from ._scores.selection import check_score
from ._table.checks.frames import as_frame, check_frame
from ._table.counts import expanded_if_frequencies
from ._table.inference.declared import check_kinds
from ._table.missing_codes import read_missing_codes
from ._table.time.clock import with_time_column
from ._table.totals import without_totals

__all__ = ["arc_strengths", "check_network", "compare_networks", "cross_validate", "score_network"]


def score_network(network: Any, data: pd.DataFrame, scoring_method: Any = "bic") -> float:
    """The network's score on a table with no gaps. Higher is better.

    Parameters
    ----------
    network : network
        Whatever `plot_network` takes.
        A PDAG is scored by one of its DAGs. Columns that the network lacks are left out, with a warning.
    data : pandas.DataFrame
        The rows to score it on.
    scoring_method : str or score object
        As in `estimate`. By default plain BIC for the data's type, whatever the network was learned with.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy.base import DAG
    >>> data = pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})
    >>> round(score_network(DAG([("ward", "icu")]), data), 1)
    -110.1
    """
    with Runtime() as runtime:
        return _graph_score(network, data, scoring_method, runtime, takes_gaps=False).total()


def arc_strengths(network: Any, data: pd.DataFrame, scoring_method: Any = "bic") -> pd.DataFrame:
    """A row for each arc, strongest first: `from`, `to`, and the `gain` that the score loses without it.

    An arc with a negative gain does not earn its place. The parameters are those of `score_network`, but the table
    may have gaps: an arc is weighed on the rows that have its child and all that child's parents.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy.base import DAG
    >>> data = pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})
    >>> arc_strengths(DAG([("ward", "icu")]), data).round(1)
       from   to  gain
    0  ward  icu  52.8
    """
    with Runtime() as runtime:
        return _graph_score(network, data, scoring_method, runtime, takes_gaps=True).gains()


def _graph_score(
    network: Any, data: pd.DataFrame, scoring_method: Any, runtime: Runtime, takes_gaps: bool
) -> GraphScore:
    scoring_method = BIC if scoring_method is None else scoring_method
    check_score(scoring_method)
    data = as_frame(data)
    check_frame(data)
    graph = as_given_graph(network)
    data = with_time_column(data, graph.time)
    if isinstance(scoring_method, str):  # an object holds its own rows
        data = expanded_if_frequencies(without_totals(data), graph.dag)
    return GraphScore(graph, data, scoring_method, runtime, takes_gaps and isinstance(scoring_method, str))


_OPTIONS_OF_READING = (
    "kinds",
    "survival",
    "entry",
    "censoring",
    "weights",
    "groups",
    "time",
    "max_lag",
    "missing",
    "missing_codes",
    "interventions",
    "show_progress",
)


@takes_options(without=[name for name in DECLARATIONS if name not in _OPTIONS_OF_READING])
def check_network(network: Any, data: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """Test the independences that a graph implies. The worst violations come first.

    A row says that the columns `one` and `other` are independent once those in `given` are known. `effect` is their
    partial correlation, and `p` the test's own p-value. `is_violated` allows for the number of tests, and needs an
    effect of at least 0.1. Both figures are NaN where too few rows vary. See docs/own-graph.md.

    Parameters
    ----------
    network : network
        Whatever `plot_network` takes, with up to 200 variables. Latent nodes and bidirected edges are hidden causes.
    data : pandas.DataFrame
        It is read as `analyze` reads it, and may have gaps and other columns.
    **options

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from pgmpy.base import DAG
    >>> data = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1), columns=["a", "b", "c"])
    >>> check_network(DAG([("a", "b"), ("a", "c")]), data)[["one", "other", "given", "is_violated"]]
      one other given  is_violated
    0   c     b  (a,)         True
    """
    data = as_frame(data)
    recipe = with_network(Recipe.checked("perm", Options(**options)), as_given_graph(network), list(data.columns), 0)
    given = UsableColumns(data, recipe, None, None, EffectOptions()).study.given
    require_checkable(given)
    with given.runtime() as runtime:
        return Checks(given, runtime).frame()


def compare_networks(network: Any, reference: Any) -> Comparison:
    """The edges that are `shared`, `missing`, `extra` and `reversed`, and the `shd`, which counts the last three.

    Both are what `plot_network` takes, and are compared as it colours them: as CPDAGs, so that equivalent DAGs do not
    differ. A PDAG is taken as it is, so `PDAG(dag.edges)` compares a DAG arc by arc.

    Examples
    --------
    >>> from pgmpy.base import DAG
    >>> compare_networks(DAG([("a", "b"), ("b", "c")]), DAG([("b", "a"), ("a", "c")]))
    <Comparison: SHD 2; 1 edges shared, 1 missing, 1 extra, 0 reversed>
    """
    own = as_cpdag(network, "network", reference)
    other = as_cpdag(reference, "reference", network)
    only_own = sorted(set(own.nodes).difference(other.nodes), key=repr)
    only_other = sorted(set(other.nodes).difference(own.nodes), key=repr)
    if only_own and only_other:  # one side alone may just lack its unconnected variables
        raise InputError(
            f"Only the network has {listed(only_own)}, and only the reference has {listed(only_other)}. Correct any "
            "misspelt name, or add the others with add_nodes_from."
        )
    return Comparison.of(own, other)


def cross_validate(
    learner_or_network: Any, data: pd.DataFrame, n_folds: int = 5, *, random_state: RandomState = 0, **options: Any
) -> pd.Series:
    """Each fold's mean log-likelihood, under a model that was fitted to the other folds. Higher is better.

    Parameters
    ----------
    learner_or_network
        COS or PERM, as `bootstrap` takes them, or a function from a DataFrame to a network: it learns afresh in each
        fold, even if it has been run. Any other network keeps its graph, and only its parameters are fitted afresh.
    data : pandas.DataFrame
        The rows to split. Rows from an experiment are refused. Of series, the folds are stretches of the later half,
        and each is held against a model of the rows before it.
    n_folds : int
        The number of parts, each of which is held out once.
    random_state : int, NumPy Generator or RandomState, or None
        Seeds the folds, so that two calls with the same seed can be compared fold by fold, and the searches.
    **options
        Options of COS or PERM, in place of its own. A function or a network takes only `kinds`, `groups`, `weights`
        and `missing_codes`.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgmpy_superstructure import PERM
    >>> data = pd.DataFrame({"ward": [1, 2, 3] * 300, "icu": [0, 1, 0] * 300})
    >>> cross_validate(PERM, data, 3).round(1).tolist()
    [-1.1, -1.1, -1.1]
    """
    require("n_folds", n_folds, is_number(n_folds, Integral) and n_folds >= 2, "a whole number from 2")
    rng = generator_of(random_state)
    data = as_frame(data)
    check_frame(data)
    if hasattr(learner_or_network, "_learner"):
        recipe = recipe_of(learner_or_network, options | {"random_state": random_state})
        return held_out.of_learner(Study.of(*cleaned(data, recipe)).in_time(), n_folds, rng)

    require_known(options, ("kinds", "groups", "weights", "missing_codes"))
    check_kinds(options.get("kinds"))
    kinds = options.get("kinds") or {}
    groups, weights = options.get("groups"), options.get("weights")
    codes = read_missing_codes(options.get("missing_codes"))
    data = expanded_if_frequencies(without_totals(data), kinds)
    if callable(learner_or_network):
        return held_out.of_function(_learning(learner_or_network, codes, weights), data, kinds, groups, n_folds, rng)
    graph = as_given_graph(learner_or_network)._replace(missing_codes=codes).for_rows(data, weights)
    if graph.time is not None:
        return held_out.of_series(graph._replace(given_groups=groups), data, kinds, n_folds, rng)
    groups = graph.groups if groups is None else groups
    return held_out.of_graph(graph, data, kinds, groups, n_folds, rng)


def _learning(
    function: Callable[[pd.DataFrame], Any], codes: dict[Hashable, tuple], weights: Hashable
) -> Callable[[pd.DataFrame], GivenGraph]:
    if isinstance(function, type):
        raise InputTypeError(
            f"{function.__name__} is not this package's COS or PERM. Pass a function that runs it on some rows, "
            "such as lambda rows: PC().fit(rows).causal_graph_."
        )
    return lambda rows: as_given_graph(function(rows))._replace(missing_codes=codes).for_rows(rows, weights)
