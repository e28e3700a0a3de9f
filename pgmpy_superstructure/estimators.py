"""COS and PERM as pgmpy `StructureEstimator` subclasses."""

import warnings
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, ClassVar

import pandas as pd
from pgmpy.base import DAG, PDAG

from ._core.seeds import RandomState
from ._learn import pipeline
from ._learn.options import Options, options_among
from ._learn.recipe import Recipe
from ._network.graphs.result import Result
from ._table.checks.frames import check_frame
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
        self.data = data.copy(deep=False)
        self.variables = list(data.columns)
        self._declared_states = state_names
        self._options = Options()

    @cached_property
    def state_names(self) -> dict[Hashable, list[Any]]:
        observed = {name: pd.factorize(series, sort=True)[1].tolist() for name, series in self.data.items()}
        return observed | {name: list(states) for name, states in (self._declared_states or {}).items()}

    def estimate(
        self,
        scoring_method: Any = "auto",
        *,
        structure_prior: Any = None,
        equivalent_sample_size: float = 10,
        super_structure: Any = "adaptive",
        ci_test: Any = None,
        significance_level: float = 0.05,
        max_cond_vars: int | None = None,
        max_indegree: int | None = None,
        expert_knowledge: Any = None,
        roots: Collection[Hashable] | None = None,
        method: str = "auto",
        refine: bool = False,
        kinds: Mapping[Hashable, str] | None = None,
        survival: tuple | None = None,
        groups: Hashable = None,
        missing: str = "keep",
        interventions: pd.DataFrame | None = None,
        time_limit: float | None = None,
        return_type: str = "dag",
        n_jobs: int | None = -1,
        random_state: RandomState = 0,
        show_progress: bool = True,
    ) -> DAG | PDAG:
        """Learn a network, and keep its score and what was proved in `result_`.

        Parameters
        ----------
        scoring_method : str or score object
            "auto" is the score and prior that recover graphs best, and "bic" is plain BIC for the data's type. Or a
            score's name, or any object with `local_score`.
        structure_prior : {"uniform", "sparse"} or dict, optional
            "sparse" charges for each arc. A dict maps (parent, child) to that arc's probability, and leaves the
            other arcs at the default: "sparse" under "auto", else "uniform".
        equivalent_sample_size : float
            The prior's weight in "bdeu" and "bds".
        super_structure : str, networkx graph or iterable of pairs
            The undirected edges that the network may use: "adaptive" (found while searching), "mmpc",
            "complete", or your own.
        ci_test : str or test object, optional
            MMPC's test: "mi", "wilks", a pgmpy test name, or a callable like pgmpy's tests. With "adaptive", setting
            this or the next two makes MMPC's edges the starting point.
        significance_level : float
            MMPC's level. A higher one keeps more edges.
        max_cond_vars : int, optional
            The most variables that MMPC conditions on.
        max_indegree : int, optional
            The most parents that a variable may have.
        expert_knowledge : pgmpy.causal_discovery.ExpertKnowledge, optional
            Forbidden and required arcs, temporal tiers and a search space. Every returned graph obeys them.
        roots : list, optional
            Columns that nothing in the table causes, such as age and sex. They may be related to one another, by
            edges with no direction.
        method : str
            The search; see the class.
        refine : bool
            Finish with hill climbing, which may leave the super-structure: the paper's COS+ and PERM+.
        kinds : dict, optional
            Maps a column to "category", "ordered" or "measurement", in place of the kind that it would be read as.
        survival : (time, event) or (time, event, code), optional
            Two columns that hold a censored time. They become one node, named after the time, with no children.
        groups : a column, optional
            Rows that share its value, such as a patient's visits, are not independent. It is no node. By default an
            identifier that repeats, if there is one.
        missing : {"keep", "error", "drop", "category"}
            Learn from every row by EM, refuse missing values, drop their rows, or make them a state.
        interventions : pandas.DataFrame, optional
            True where an experiment set the value; for some of the columns, and matched to the rows by its index.
        time_limit : float, optional
            Seconds for the whole call. Then the best graph so far is returned, with a warning.
        return_type : {"dag", "pdag"}
            A "pdag" leaves undirected the edges that neither the data nor `expert_knowledge` and `roots` orient.
        n_jobs : int
            Threads; -1 for all cores. The graph does not depend on it.
        random_state : int, NumPy Generator or RandomState, or None
            The seed, or what to draw it from; None draws a fresh one.
        show_progress : bool
            Show a bar for each stage that takes over a second.

        Returns
        -------
        pgmpy.base.DAG or pgmpy.base.PDAG
        """
        if isinstance(super_structure, Iterator):
            super_structure = list(super_structure)
        self._options = options_among(locals())  # kept for `bootstrap`
        self.__dict__.pop("result_", None)  # so that it is never an earlier call's
        keep_result = partial(setattr, self, "result_")
        recipe = Recipe.checked(self._learner, self._options, state_names=self._declared_states)
        pipeline.learn(self.data, recipe, keep_result)
        return pipeline.returned_graph(self.result_, return_type)


class COS(_Estimator):
    """Constrained optimal search: the best network whose edges lie in a super-structure S.

    It maximises the sum of score(X, Pa(X)) over all DAGs whose skeleton is within S. `method` is "dp", dynamic
    programming over connected subsets (Perrier, Imoto and Miyano, Algorithm 1); "ilp", cutting planes; or "auto",
    which chooses for each independent part. After Ctrl-C, `result_` holds the best graph so far and its bound.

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
    """Search over orderings of the variables, for problems too large to solve exactly.

    An ordering scores the sum, over variables, of the best parent set among earlier neighbours in the
    super-structure. `method` is "auto", an iterated search by insertions, or "swap", steepest ascent by swaps
    (Perrier, Imoto and Miyano, Algorithm 2).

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
