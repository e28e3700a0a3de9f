"""The stages that are useful alone: a super-structure, and plain hill climbing."""

from typing import Any

import networkx as nx
import pandas as pd

from .._core.messages import require_choice
from .._core.notices import InputError
from .._core.options import Options, takes_options
from .._network.graphs.result import Result
from .._search.mmpc import RULES
from .._table.table import StateNames
from . import pipeline
from .recipe import Recipe


@takes_options(
    without=[
        "super_structure",
        "roots",
        "hidden_causes",
        "refine",
        "survival",
        "entry",
        "censoring",
        "groups",
        "time",
        "max_lag",
        "time_limit",
        "return_type",
    ]
)
def learn_super_structure(
    data: pd.DataFrame,
    method: str = "mmpc",
    *,
    rule: str = "either",
    state_names: StateNames | None = None,
    **options: Any,
) -> nx.Graph:
    """Learn an undirected graph of the edges worth considering.

    The parameters that are not listed here are those of `PERM` and its `estimate`.

    Parameters
    ----------
    method : str
        "mmpc" runs independence tests. "adaptive" runs PERM, and keeps the edges of its graph and the most promising
        others, up to one for each variable. Only "adaptive" takes `structure_prior`, `equivalent_sample_size`,
        `max_indegree` and `random_state`.
    scoring_method : str or score object
        For "mmpc" it only says how the columns are read: as under "auto", or by their types under "bic".
    rule : str
        With "either", MMPC keeps an edge that either end finds. With "both", it keeps only one that both do, as MMHC
        does. No search can restore a missing edge, while a spare one only costs time.

    Examples
    --------
    >>> import pandas as pd
    >>> list(learn_super_structure(pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})).edges)
    [('ward', 'icu')]
    """
    require_choice("method", method, ["mmpc", "adaptive"])
    require_choice("rule", rule, RULES)
    recipe = Recipe.checked(
        "perm", Options(super_structure=method, **options), state_names=state_names, finds_time=False
    )
    only_reads = recipe.is_auto or recipe.is_plain_bic
    steers_a_search = (options.get("structure_prior"), recipe.max_indegree, recipe.random_state) != (None, None, 0)
    if method == "mmpc" and (steers_a_search or not only_reads):
        raise InputError(
            'structure_prior, max_indegree, random_state and a scoring_method other than "auto" or "bic" belong to '
            'method="adaptive". MMPC only tests.'
        )
    return pipeline.super_structure_of(data, recipe, rule)


@takes_options(without=["ci_test", "significance_level", "max_cond_vars", "method", "return_type", "random_state"])
def hill_climb(
    data: pd.DataFrame,
    scoring_method: Any = Options.scoring_method,
    *,
    super_structure: Any = "complete",
    state_names: StateNames | None = None,
    **options: Any,
) -> Result:
    """Greedy search from the empty graph by adding, removing or reversing arcs: a baseline for COS and PERM.

    With an MMPC super-structure this is MMHC, and with `refine=True` too, MMHC+. The parameters are those of
    `PERM` and its `estimate`, and the return value is like its `result_`.

    Examples
    --------
    >>> import pandas as pd
    >>> hill_climb(pd.DataFrame({"ward": [1, 2, 3] * 30, "icu": [0, 1, 0] * 30})).dag.number_of_edges()
    1
    """
    chosen = Options(scoring_method, super_structure=super_structure, **options)
    return pipeline.learn(data, Recipe.checked("hill_climbing", chosen, state_names=state_names))
