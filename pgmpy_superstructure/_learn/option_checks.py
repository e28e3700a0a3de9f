"""Refuse bad options before any work starts, and point out those that can have no effect."""

from pandas.api.types import is_hashable

from .._core.messages import listed, option, require, require_choice, setting
from .._core.notices import InputError, InputTypeError, notify
from .._core.options import DECLARATIONS, Options
from .._core.seeds import check_seed
from .._scores.priors import check_prior
from .._scores.registry import SCORES
from .._scores.selection import check_score, check_test, data_kind, resolved, takes_order
from .._table.constraints import read_roots
from .._table.inference.declared import check_kinds
from .._table.survival import read_survival

SUPER_STRUCTURES = ("adaptive", "mmpc", "complete")
_METHODS = {"cos": ("auto", "dp", "ilp"), "perm": ("auto", "swap"), "hill_climbing": ("auto",)}
_TEST_OPTIONS = ("ci_test", "significance_level", "max_cond_vars")


def check_options(options: Options, learner: str) -> None:
    check_score(options.scoring_method)
    check_prior(options.structure_prior)
    check_test(options.ci_test)
    read_roots(options.roots)
    check_kinds(options.kinds)
    read_survival(options.survival)
    for name, example in {"groups": "patient", "time": "date"}.items():
        if not is_hashable(value := getattr(options, name)):
            raise InputTypeError(
                f'{name} must be the name of a column, such as "{example}", not a {type(value).__name__}.'
            )
    check_score_for_kinds(options)
    require_choice("method", options.method, _METHODS[learner])
    if isinstance(options.super_structure, str):
        require_choice("super_structure", options.super_structure, SUPER_STRUCTURES)
    check_seed(options.random_state)
    for name, declaration in DECLARATIONS.items():
        value = getattr(options, name)
        if declaration.choices:
            require_choice(name, value, declaration.choices)
        if declaration.allows:
            require(name, value, declaration.allows.test(value), declaration.allows.wanted)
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
