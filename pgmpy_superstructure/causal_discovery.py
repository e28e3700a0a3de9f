"""COS and PERM in scikit-learn's style, like the learners of `pgmpy.causal_discovery`."""

import copy
import functools
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.metrics import get_metrics
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from ._core.notices import InputError, InputTypeError
from ._core.options import DECLARATIONS, Options, require_known, takes_options
from ._core.pgmpy_api import arcs_of
from ._learn import pipeline
from ._learn.recipe import Recipe
from ._network.graphs.result import Result
from ._scores.objects import OBJECT_OPTIONS, detached, on_rows
from ._table.checks.frames import as_frame, check_frame
from ._table.edge_matrices import pair_matrix

__all__ = ["COS", "PERM"]


class _Estimator(Options, BaseEstimator):
    _learner: ClassVar[str]

    @takes_options()
    def __init__(self, scoring_method: Any = Options.scoring_method, **options: Any) -> None:
        super().__init__(scoring_method, **options)

    def fit(self, X: pd.DataFrame | np.ndarray, y: None = None) -> Self:
        """Learn a network from `X`. An array's columns are named x0, x1 and so on. `y` is there for pipelines.

        A score or test object that holds other rows stands for its settings: one like it is built on `X`, or it is
        refused if that cannot be done.
        """
        if isinstance(self.super_structure, Iterator):
            raise InputTypeError("super_structure is an iterator, which one fit would use up. Pass list(...) of it.")
        if isinstance(X, np.ndarray) and (X.ndim != 2 or not X.size):
            check_array(X, dtype=None)  # raises in the words that scikit-learn's users know
        data = as_frame(X)
        options = Options(**self.get_params(deep=False))
        check_frame(data)
        rows = data.dropna() if self.missing == "drop" else data
        for option in OBJECT_OPTIONS:
            setattr(options, option, on_rows(option, getattr(self, option), rows))
        pipeline.learn(data, Recipe.checked(self._learner, options), functools.partial(self._keep, data.columns))
        return self

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, but `scoring_method__name` and `ci_test__name` change a copy of the object."""
        require_known((name.partition("__")[0] for name in params), DECLARATIONS)
        for option in OBJECT_OPTIONS:
            if any(name.startswith(f"{option}__") for name in params):
                params[option] = detached(params.get(option, getattr(self, option)))
        return super().set_params(**params)

    def _keep(self, columns: pd.Index, result: Result) -> None:
        self.result_ = result
        self.causal_graph_ = pipeline.returned_graph(self.result_, self.return_type)
        nodes = columns[[name in result.dag for name in columns]]
        given = set(columns)
        if others := [name for name in result.dag if name not in given]:  # hidden causes and earlier values
            nodes = pd.Index([*nodes, *others], tupleize_cols=False)
        directed, both_ways = arcs_of(self.causal_graph_)
        arcs = pair_matrix("causal_graph_", directed + both_ways, list(nodes))
        self.adjacency_matrix_ = pd.DataFrame(arcs.astype(int), index=nodes, columns=nodes)
        self.causal_order_ = list(nx.topological_sort(result.dag))
        self.n_features_in_ = len(columns)
        self.feature_names_in_ = columns.to_numpy(dtype=object, copy=True)

    def score(
        self, X: pd.DataFrame | np.ndarray | None = None, true_graph: Any = None, metric: Any = None, *, y: Any = None
    ) -> Any:
        """Rate the network against data or a known graph, by a name or object of `pgmpy.metrics`.

        The defaults are those of pgmpy's learners: the correlation score for `X`, SHD for `true_graph`.
        A target, which pipelines pass as `y` or in the place of `true_graph`, has no bearing on a structure.
        """
        check_is_fitted(self, "result_")
        if X is not None and not isinstance(true_graph, nx.Graph):
            true_graph = None
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} features "
                "as input. Pass the columns that it was fitted on."
            )
        if (X is None) == (true_graph is None):
            raise InputError("Pass either X or true_graph.")
        if isinstance(metric, str | None):
            metric = _metric_named(metric, needs="requires_data" if true_graph is None else "requires_true_graph")
        dag = self.result_.dag
        if dag.latents and X is not None:
            raise InputError(
                "pgmpy's metrics need a column for each node, which a hidden cause lacks. Use cross_validate."
            )
        among_columns = dag.subgraph(name for name in dag if name not in dag.latents).copy() if dag.latents else dag
        return metric.evaluate(true_graph if X is None else as_frame(X), among_columns)

    def __sklearn_clone__(self) -> Self:
        """Score and test objects hold data, so scikit-learn cannot rebuild them. Clones share only that data."""
        options = {
            name: detached(value) if name in OBJECT_OPTIONS else copy.deepcopy(value)
            for name, value in self.get_params(deep=False).items()
        }
        return type(self)(**options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.allow_nan = self.missing != "error"
        return tags


def _metric_named(name: str | None, needs: str) -> Any:
    """Among pgmpy's metrics that have this tag; with no name, its default."""
    wanted = {"is_default": True} if name is None else {"name": name}
    found = get_metrics(**{needs: True}, **wanted)
    if not found:
        names = ", ".join(repr(metric.get_class_tag("name")) for metric in get_metrics(**{needs: True}))
        raise InputError(f"metric={name!r} is not known for these arguments. Choose one of: {names}.")
    return found[0]()


class COS(_Estimator):
    """`pgmpy_superstructure.COS` in scikit-learn's style: the constructor takes the options of its `estimate`.

    It can be cloned and pickled. It passes scikit-learn's `check_estimator`, but for the name of the second argument
    of `score`, which is pgmpy's. `fit` sets the attributes.

    Attributes
    ----------
    causal_graph_ : pgmpy.base.DAG or pgmpy.base.PDAG
        The network, as `return_type` asks for it.
    adjacency_matrix_ : pandas.DataFrame
        It has a 1 where an arc leads from the row's variable to the column's.
    causal_order_ : list
        The variables in an order that has each after its parents in `result_.dag`. Other orders may fit as well.
    result_ : Result
        The score, and what was proved.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : numpy.ndarray
        Their names.

    Examples
    --------
    >>> import pandas as pd
    >>> COS("bdeu").fit(pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})).result_.is_optimal
    True
    """

    _learner = "cos"


class PERM(_Estimator):
    """`pgmpy_superstructure.PERM` in scikit-learn's style: the constructor takes the options of its `estimate`.

    It can be cloned and pickled. It passes scikit-learn's `check_estimator`, but for the name of the second argument
    of `score`, which is pgmpy's. `fit` sets the attributes.

    Attributes
    ----------
    causal_graph_ : pgmpy.base.DAG or pgmpy.base.PDAG
        The network, as `return_type` asks for it.
    adjacency_matrix_ : pandas.DataFrame
        It has a 1 where an arc leads from the row's variable to the column's.
    causal_order_ : list
        The variables in an order that has each after its parents in `result_.dag`. Other orders may fit as well.
    result_ : Result
        The score, and what was proved.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : numpy.ndarray
        Their names.

    Examples
    --------
    >>> import pandas as pd
    >>> PERM().fit(pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})).causal_graph_.number_of_edges()
    1
    """

    _learner = "perm"
