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
        """Learn a network from the table, and keep its score and what was proved in `result_`.

        This gives one graph, in which every edge has a direction, even where the data cannot tell. To see how far to
        trust each edge and arrow, to estimate a treatment's effect or to predict a column, call
        `pgmpy_superstructure.analyze`, which takes the same options but for `return_type`.

        Without a time limit, the graph depends only on the input and the seed: not on the threads, nor on the order of
        the columns, unless `method` is "swap". An option that cannot matter beside the others gives a notice.

        Parameters
        ----------
        scoring_method : str or score object
            "auto" chooses the score and prior that recover graphs best, and "bic" is plain BIC for the data's type.
            Or pass any object with `local_score`, or one of these names, which docs/scores.md compares:

            - For categories: "bic-d", "aic-d", "ll-d", "bdeu", "bdeu-averaged", "bds", "k2" and "qnml".
            - For measurements: "bic-g", "aic-g", "ll-g" and "bge".
            - For both: "bic-mixed", "bic-cg", "aic-cg" and "ll-cg".
        structure_prior : str or dict, optional
            "sparse" charges for each arc, and "uniform" does not. The default is "sparse" under "auto", and otherwise
            "uniform". A dict maps (parent, child) to that arc's probability, and leaves the other arcs at the default.
        equivalent_sample_size : float
            The prior's weight in "bdeu" and "bds".
        super_structure : str, networkx graph or iterable of pairs
            The edges that the network may use: "adaptive" (found while searching), "mmpc", "complete", or your own.
            Direction is ignored, and an empty list allows no edge.
        ci_test : str or test object, optional
            MMPC's test: "mi", "g_sq", "chi_square", "fisher_z", "wilks", another of pgmpy's names, or a callable like
            pgmpy's tests. The default is "mi" for categories, "fisher_z" for measurements, and "pillai" for both, or
            "wilks" under "auto" and "bic-mixed". With "adaptive", setting this or the next two makes MMPC's edges the
            starting point.
        significance_level : float
            The level of MMPC's tests. A higher one keeps more edges.
        max_cond_vars : int, optional
            The most variables that MMPC conditions on.
        max_indegree : int, optional
            The most parents that a variable may have.
        expert_knowledge : pgmpy.causal_discovery.ExpertKnowledge, optional
            Its `required_edges`, `forbidden_edges`, `temporal_order` and `search_space` hold in every returned graph.
            See docs/knowledge.md.
        roots : list, optional
            Columns that nothing in the table causes, such as `["age", "sex"]`. They may be related to one another, by
            edges with no direction, and get no other parents.
        method : str
            The search. Beside "auto", COS has "dp" and "ilp", and PERM has "swap". See docs/algorithms.md.
        refine : bool
            Finish with hill climbing, which may leave the super-structure: the paper's COS+ and PERM+.
        kinds : dict, optional
            Maps a column to "category", "ordered" or "measurement", in place of the kind that it would be read as.
            See docs/columns.md.
        survival : tuple, optional
            The two columns of a censored time, as in `("time", "status")`, and perhaps the event's code as a third
            item. They become one node, named after the time, with no children. See docs/survival.md.
        groups : a column, optional
            Rows that share its value, such as a patient's visits, are not independent. It is no node. The default is
            an identifier that repeats, if there is one. See docs/groups.md.
        missing : str
            What to do with gaps: "keep" learns from every row, "error" refuses them, "drop" leaves their rows out, and
            "category" makes a blank a state. See docs/gaps.md.
        interventions : pandas.DataFrame, optional
            True where an experiment set the value. It has some of the data's columns, and is matched by its index.
        time_limit : float, optional
            Seconds for the whole call. Then the best graph so far is returned, with a notice. Compiling is not
            interrupted.
        return_type : str
            "dag" or "pdag". A "pdag" leaves an edge undirected if neither the data nor your knowledge orients it.
        n_jobs : int
            The number of threads, or -1 for all cores.
        random_state : int, NumPy Generator or RandomState, or None
            The seed, or what to draw it from. None draws a fresh one.
        show_progress : bool
            Show a bar for each stage that takes over a second.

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
        if isinstance(super_structure, Iterator):
            super_structure = list(super_structure)
        self._options = options_among(locals())  # kept for `bootstrap`
        self.__dict__.pop("result_", None)  # so that it is never an earlier call's
        keep_result = partial(setattr, self, "result_")
        recipe = Recipe.checked(self._learner, self._options, state_names=self._declared_states)
        pipeline.learn(self.data, recipe, keep_result)
        return pipeline.returned_graph(self.result_, return_type)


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
