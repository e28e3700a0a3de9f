"""The stages that are useful alone: a super-structure, and plain hill climbing."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import networkx as nx
import pandas as pd

from .._core.messages import require_choice
from .._core.notices import InputError
from .._core.seeds import RandomState
from .._network.graphs.result import Result
from .._search.mmpc import RULES
from .._table.table import StateNames
from . import pipeline
from .options import options_among
from .recipe import Recipe


def learn_super_structure(
    data: pd.DataFrame,
    method: str = "mmpc",
    *,
    scoring_method: Any = "auto",
    structure_prior: Any = None,
    equivalent_sample_size: float = 10,
    max_indegree: int | None = None,
    expert_knowledge: Any = None,
    random_state: RandomState = 0,
    ci_test: Any = None,
    significance_level: float = 0.05,
    max_cond_vars: int | None = None,
    rule: str = "either",
    state_names: StateNames | None = None,
    kinds: Mapping[Hashable, str] | None = None,
    missing: str = "keep",
    interventions: pd.DataFrame | None = None,
    n_jobs: int | None = -1,
    show_progress: bool = True,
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
    options = options_among(locals() | {"super_structure": method, "method": "auto"})
    recipe = Recipe.checked("perm", options, state_names=state_names)
    only_reads = recipe.is_auto or recipe.is_plain_bic
    if method == "mmpc" and (not only_reads or (structure_prior, max_indegree, random_state) != (None, None, 0)):
        raise InputError(
            'structure_prior, max_indegree, random_state and a scoring_method other than "auto" or "bic" belong to '
            'method="adaptive". MMPC only tests.'
        )
    return pipeline.super_structure_of(data, recipe, rule)


def hill_climb(
    data: pd.DataFrame,
    scoring_method: Any = "auto",
    *,
    structure_prior: Any = None,
    equivalent_sample_size: float = 10,
    super_structure: Any = "complete",
    max_indegree: int | None = None,
    expert_knowledge: Any = None,
    roots: Collection[Hashable] | None = None,
    refine: bool = False,
    state_names: StateNames | None = None,
    kinds: Mapping[Hashable, str] | None = None,
    survival: tuple | None = None,
    groups: Hashable = None,
    missing: str = "keep",
    interventions: pd.DataFrame | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = -1,
    show_progress: bool = True,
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
    return pipeline.learn(data, Recipe.checked("hill_climbing", options_among(locals()), state_names=state_names))
