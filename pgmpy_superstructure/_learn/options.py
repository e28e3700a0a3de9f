"""The options that every learner takes, and their checks."""

import copy
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral, Real
from typing import Any, cast

from pandas.api.types import is_hashable
from pgmpy.structure_score import BaseStructureScore

from .._core.messages import advice, listed, option, require_choice, setting
from .._core.notices import InputError, InputTypeError, notify
from .._core.seeds import RandomState, check_seed
from .._scores.objects import with_fresh_cache
from .._scores.priors import check_prior
from .._scores.registry import SCORES
from .._scores.selection import check_score, check_test, data_kind, resolved, takes_order
from .._table.checks.frames import MISSING_POLICIES
from .._table.constraints import read_roots
from .._table.inference.declared import check_kinds
from .._table.survival import read_survival

SUPER_STRUCTURES = ("adaptive", "mmpc", "complete")
_METHODS = {"cos": ("auto", "dp", "ilp"), "perm": ("auto", "swap"), "hill_climbing": ("auto",)}
_TEST_OPTIONS = ("ci_test", "significance_level", "max_cond_vars")


@dataclass(eq=False, repr=False)
class Options:
    """Only stores, as scikit-learn asks of a constructor. `PERM.estimate` explains each option."""

    scoring_method: Any = "auto"
    _: KW_ONLY
    structure_prior: Any = None
    equivalent_sample_size: float = 10
    super_structure: Any = "adaptive"
    ci_test: Any = None
    significance_level: float = 0.05
    max_cond_vars: int | None = None
    max_indegree: int | None = None
    expert_knowledge: Any = None
    roots: Any = None
    method: str = "auto"
    refine: bool = False
    kinds: Any = None
    survival: Any = None
    groups: Any = None
    missing: str = "keep"
    interventions: Any = None
    time_limit: float | None = None
    return_type: str = "dag"
    n_jobs: int | None = -1
    random_state: RandomState = 0
    show_progress: bool = True

    def __getstate__(self) -> dict[str, Any]:
        state = dict(cast(dict, super().__getstate__()))
        if isinstance(self.scoring_method, BaseStructureScore):  # its cache is all that cannot be pickled
            state["scoring_method"] = copy.copy(self.scoring_method)
            state["scoring_method"]._cached_local_score = None
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        getattr(super(), "__setstate__", vars(self).update)(state)
        with_fresh_cache(self.scoring_method)


OPTION_NAMES = [field.name for field in fields(Options)]


def options_among(arguments: dict[str, Any]) -> Options:
    """The options among a function's `locals()`."""
    return Options(**{name: arguments[name] for name in OPTION_NAMES if name in arguments})


def check_options(options: Options, learner: str) -> None:
    check_score(options.scoring_method)
    check_prior(options.structure_prior)
    check_test(options.ci_test)
    read_roots(options.roots)
    check_kinds(options.kinds)
    read_survival(options.survival)
    if not is_hashable(options.groups):
        raise InputTypeError(
            f'groups must be the name of a column, such as "patient", not a {type(options.groups).__name__}.'
        )
    check_score_for_kinds(options)
    require_choice("method", options.method, _METHODS[learner])
    require_choice("missing", options.missing, MISSING_POLICIES)
    require_choice("return_type", options.return_type, ("dag", "pdag"))
    if isinstance(options.super_structure, str):
        require_choice("super_structure", options.super_structure, SUPER_STRUCTURES)
    check_seed(options.random_state)
    for name in ("max_cond_vars", "max_indegree"):
        limit = getattr(options, name)
        is_count = is_number(limit, Integral) and limit >= 0
        require(name, limit, limit is None or is_count, "a whole number from 0, or None")
    for name in ("refine", "show_progress"):
        switch = getattr(options, name)
        require(name, switch, switch in (True, False), "True or False")
    size = options.equivalent_sample_size
    require("equivalent_sample_size", size, is_number(size, Real) and 0 < size <= 1e6, "above 0 and at most 1,000,000")
    level = options.significance_level
    require("significance_level", level, is_number(level, Real) and 0 < level < 1, "a number between 0 and 1")
    seconds = options.time_limit
    is_duration = seconds is None or (is_number(seconds, Real) and seconds > 0)
    require("time_limit", seconds, is_duration, "seconds above 0, or None")
    jobs = options.n_jobs
    is_thread_count = jobs is None or (is_number(jobs, Integral) and jobs != 0)
    require("n_jobs", jobs, is_thread_count, "a number of threads, or -1 for all")
    _warn_of_idle_options(options)


def check_score_for_kinds(options: Options) -> None:
    score = resolved(options.scoring_method)
    for name, kind in (options.kinds or {}).items():
        if not isinstance(score, str):
            raise InputError(
                "kinds cannot change the columns that the scoring_method object holds. Pass a name instead."
            )
        takes = data_kind(score, options.ci_test)
        if kind == "ordered" and not (takes == "mixed" and takes_order(score)):
            raise InputError(
                f"Column {name!r} is to be ordered, which the chosen score or test cannot take. "
                f"Choose {setting('scoring_method', 'auto')}, with its default test."
            )
        if (kind, takes) in (("measurement", "discrete"), ("category", "continuous")):
            raise InputError(
                f"kinds makes {name!r} a {kind}, but the chosen score or test is for {takes} data. "
                f"Choose {setting('scoring_method', 'auto')}, with its default test."
            )


def learns_super_structure(options: Options) -> bool:
    return isinstance(options.super_structure, str) and options.super_structure != "complete"


def changed_test_options(options: Options) -> list[str]:
    return [name for name in _TEST_OPTIONS if getattr(options, name) != getattr(Options, name)]


def _warn_of_idle_options(options: Options) -> None:
    score = options.scoring_method
    size = options.equivalent_sample_size
    takers = [name for name, entry in SCORES.items() if entry.takes_sample_size]
    takes_size = isinstance(score, str) and score.lower() in takers
    if not takes_size and size not in (Options.equivalent_sample_size, getattr(score, "equivalent_sample_size", None)):
        notify(
            "idle_option",
            f"equivalent_sample_size has no effect unless scoring_method is one of {listed(takers)}. "
            "An object keeps its own.",
        )
    idle = changed_test_options(options)
    if idle and not learns_super_structure(options):
        notify(
            "idle_option",
            f"{' and '.join(map(option, idle))} can have no effect, "
            "because the super-structure is given and no test is run.",
        )


def is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def require(name: str, value: Any, is_valid: bool, wanted: str) -> None:
    if not is_valid:
        raise InputError(f"{option(name)} must be {advice(wanted, wanted.removesuffix(', or None'))}, not {value!r}.")
