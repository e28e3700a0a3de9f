"""COS and PERM as pgmpy `StructureEstimator` subclasses."""

import warnings
from collections.abc import Hashable, Iterator
from functools import cached_property, partial
from typing import Any, ClassVar

import pandas as pd
from pgmpy.base import DAG, PDAG

from ._core.options import Options, takes_options
from ._learn import pipeline
from ._learn.recipe import Recipe
from ._network.graphs.result import Result
from ._table.checks.frames import check_frame, without_arrow_types
from ._table.table import StateNames

with warnings.catch_warnings():  # the notice is about pgmpy's old scores, which are not used here
    warnings.simplefilter("ignore", FutureWarning)
    from pgmpy.estimators import StructureEstimator

__all__ = ["COS", "PERM"]


class _Estimator(StructureEstimator):
    _learner: ClassVar[str]
    result_: Result

    def __init__(self, data: pd.DataFrame, state_names: StateNames | None = None) -> None:
        check_frame(data)
        super().__init__()  # given the data, it would copy it into 64-bit columns
        self.data = without_arrow_types(data)
        self.variables = list(data.columns)
        self._declared_states = state_names
        self._options = Options()

    @cached_property
    def state_names(self) -> dict[Hashable, list[Any]]:
        observed = {name: pd.factorize(series, sort=True)[1].tolist() for name, series in self.data.items()}
        return observed | {name: list(states) for name, states in (self._declared_states or {}).items()}

    @takes_options()
    def estimate(self, scoring_method: Any = Options.scoring_method, **options: Any) -> DAG | PDAG:
        """Learn a network from the table, and keep its score and what was proved in `result_`.

        This gives one graph, in which every edge has a direction, even where the data cannot tell. To see how far to
        trust each edge and arrow, to estimate a treatment's effect or to predict a column, call
        `pgmpy_superstructure.analyze`, which takes the same options but for `return_type`.

        Without a time limit, the graph depends only on the input and the seed: not on the threads, nor on the order of
        the columns, unless `method` is "swap". An option that cannot matter beside the others gives a notice.

        Parameters
        ----------
        **options

        Returns
        -------
        pgmpy.base.DAG or pgmpy.base.PDAG
            The network. It remembers how its columns were read, so `fit_network` needs none of these options.

        Examples
        --------
        >>> import numpy as np
        >>> import pandas as pd
        >>> from pgmpy_superstructure import PERM
        >>> rng = np.random.default_rng(0)
        >>> smoker, asbestos = rng.random((2, 2000)) < 0.3
        >>> cancer = rng.random(2000) < 0.05 + 0.3 * smoker + 0.4 * asbestos
        >>> learner = PERM(pd.DataFrame({"smoker": smoker, "asbestos": asbestos, "cancer": cancer}))
        >>> sorted(learner.estimate().edges)
        [('asbestos', 'cancer'), ('smoker', 'cancer')]
        >>> dag = learner.estimate("bic", roots=["smoker"], max_indegree=2)
        >>> learner.result_.scoring_method
        'bic-d'
        """
        self._options = Options(scoring_method, **options)  # kept for `bootstrap`
        if isinstance(self._options.super_structure, Iterator):
            self._options.super_structure = list(self._options.super_structure)
        self.__dict__.pop("result_", None)  # so that it is never an earlier call's
        keep_result = partial(setattr, self, "result_")
        recipe = Recipe.checked(self._learner, self._options, state_names=self._declared_states)
        pipeline.learn(self.data, recipe, keep_result)
        return pipeline.returned_graph(self.result_, recipe.return_type)


class COS(_Estimator):
    """Learn the best network within a super-structure of allowed edges, with a proof or a bound.

    This is constrained optimal search, as a pgmpy `StructureEstimator`. Call `estimate`, and then read what was proved
    in `result_`. After Ctrl-C it raises `KeyboardInterrupt`, and `result_` holds the best graph so far and its bound.

    The `method` of `estimate` is "dp", dynamic programming over connected subsets (Perrier, Imoto and Miyano,
    Algorithm 1); "ilp", cutting planes; or "auto", which chooses for each independent part.

    Parameters
    ----------
    data : pandas.DataFrame
        A column for each variable. docs/columns.md says how each is read. An identifier is no node.
    state_names : dict, optional
        All the states of a column, where some do not occur in the data.

    Examples
    --------
    >>> import pandas as pd
    >>> learner = COS(pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30}))
    >>> learner.estimate().number_of_edges(), learner.result_.is_optimal
    (1, True)
    """

    _learner = "cos"


class PERM(_Estimator):
    """Learn a network by a search over orderings of the variables, which scales to thousands of columns.

    This is a pgmpy `StructureEstimator`. Call `estimate`, and then read the score in `result_`.

    In an ordering, each variable takes its best parents among its earlier neighbours in the super-structure. The
    `method` of `estimate` is "auto", an iterated search by insertions, or "swap", steepest ascent by swaps (Perrier,
    Imoto and Miyano, Algorithm 2).

    Parameters
    ----------
    data : pandas.DataFrame
        A column for each variable. docs/columns.md says how each is read. An identifier is no node.
    state_names : dict, optional
        All the states of a column, where some do not occur in the data.

    Examples
    --------
    >>> import pandas as pd
    >>> PERM(pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})).estimate().number_of_edges()
    1
    """

    _learner = "perm"
