"""From the user's `scoring_method` and `ci_test` to a compiled or adapted implementation."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from pgmpy import ci_tests

from .._core.messages import listed, require_choice
from .._core.notices import InputError, InputTypeError, notify
from .._core.pgmpy_api import classes_by_name
from .._table.inference.encoding import Reading, encode
from .._table.kinds import DataKind
from .._table.shaping import with_log_rank_scores
from .._table.table import Table
from .adapters import AdaptedScore, AdaptedTest, plain_keys
from .independence import DISCRETE_TESTS, DiscreteTest, FisherZ, Wilks
from .interventions import TestWithInterventions, WithInterventions
from .objects import detached
from .protocols import IndependenceTest, LocalScore, Policy, ScoreEntry
from .registry import AUTO, AUTO_SCORES, BIC, BIC_SCORES, SCORES
from .routing import WithSurvival

_PGMPY_TESTS = {name: cls for name, cls in classes_by_name(ci_tests).items() if name != "independence_match"}
_DEFAULT_TESTS = {"discrete": "mi", "continuous": "fisher_z", "mixed": "pillai"}
_OTHER_TESTS: dict[str, Callable[[Table, Policy], IndependenceTest]] = {"fisher_z": FisherZ, "wilks": Wilks}
_COMPILED_TEST_TYPES = {
    ci_tests.GSq: "g_sq",
    ci_tests.LogLikelihood: "g_sq",
    ci_tests.ChiSquare: "chi_square",
    ci_tests.FisherZ: "fisher_z",
}


def resolved(scoring_method: Any) -> Any:
    """A name in lower case, or an object. None stands for the default, as it does in pgmpy.

    The other functions here take only what this returns.
    """
    if scoring_method is None:
        return AUTO
    return scoring_method.lower() if isinstance(scoring_method, str) else scoring_method


def takes_order(scoring_method: Any) -> bool:
    return isinstance(scoring_method, str) and scoring_method in (AUTO, AUTO_SCORES["mixed"].name)


def check_score(scoring_method: Any) -> None:
    if isinstance(scoring_method, str):
        require_choice("scoring_method", scoring_method.lower(), [AUTO, BIC, *SCORES])
    elif scoring_method is not None and (
        isinstance(scoring_method, type) or not hasattr(scoring_method, "local_score")
    ):
        raise InputTypeError(
            f'scoring_method must be a name such as "bic-d" or an object such as BIC(data), not {scoring_method!r}.'
        )


def check_test(ci_test: Any) -> None:
    if isinstance(ci_test, str):
        require_choice("ci_test", ci_test.lower(), ["mi", "wilks", *_PGMPY_TESTS])
    elif ci_test is not None and (isinstance(ci_test, type) or not callable(ci_test)):
        raise InputTypeError(
            f'ci_test must be a name such as "g_sq" or a test object such as GSq(data), not {ci_test!r}.'
        )


def data_kind(scoring_method: Any, ci_test: Any) -> DataKind:
    """The kind of data that the score and the test take; "mixed" leaves each column its own type."""
    for_score = _score_kind(scoring_method)
    for_test = _test_kind(ci_test)
    if "mixed" not in (for_score, for_test) and for_score != for_test:
        raise InputError(
            f"scoring_method is for {for_score} data and ci_test for {for_test} data. Change one, or leave ci_test out."
        )
    return for_test if for_score == "mixed" else for_score


def entry_of(scoring_method: Any) -> ScoreEntry | None:
    """Of a name, or of an object of exactly a known class: a subclass may compute anything."""
    if isinstance(scoring_method, str):
        return SCORES.get(scoring_method)
    return next((entry for entry in SCORES.values() if entry.pgmpy_class is type(scoring_method)), None)


def _score_kind(scoring_method: Any) -> DataKind:
    entry = entry_of(scoring_method)
    return entry.kind if entry else "mixed"


def _test_kind(ci_test: Any) -> DataKind:
    if isinstance(ci_test, str) and ci_test.lower() == "wilks":
        return "mixed"
    cls: Any = _PGMPY_TESTS.get(ci_test.lower(), ci_tests.GSq) if isinstance(ci_test, str) else type(ci_test)
    kinds: Any = cls.get_class_tag("data_types") if cls in _PGMPY_TESTS.values() else ()
    return kinds[0] if len(kinds) == 1 else "mixed"


def entry_for(scoring_method: Any, table: Table) -> ScoreEntry | None:
    """None for an object that has to be called as it is."""
    if not isinstance(scoring_method, str) or scoring_method in SCORES:
        return entry_of(scoring_method)
    return AUTO_SCORES[table.score_kind] if scoring_method == AUTO else BIC_SCORES[table.without_survival().kind]


def make_score(scoring_method: Any, table: Table, policy: Policy, missing: str) -> LocalScore:
    entry = entry_for(scoring_method, table)
    if entry is None:
        return _adapt_score_object(scoring_method, table)
    if not isinstance(scoring_method, str):
        return _compile_score_object(scoring_method, entry, table, policy, missing)
    if table.fixed is None:
        return built(entry, table, policy)
    return WithInterventions(table, policy, partial(built, entry))


def built(entry: ScoreEntry, table: Table, policy: Policy) -> LocalScore:
    if table.schema.survival is None:
        return entry.build(table, policy)
    return WithSurvival(table, policy, entry)


def _compile_score_object(scorer: Any, entry: ScoreEntry, table: Table, policy: Policy, missing: str) -> LocalScore:
    """Our score of the same name, on the object's own data, states and parameters."""
    data = _own_data("scoring_method", scorer, table.names)
    state_names = {}
    continuous = []
    if entry.kind == "discrete":
        state_names = {name: scorer.state_names[name] for name in table.names}
    elif entry.kind == "mixed":
        _refuse_own_gaps("scoring_method", scorer, table.names)
        continuous = [name for name in table.names if scorer.dtypes[name] == "N"]
    own = encode(data, Reading(missing, entry.kind, state_names=state_names, continuous=continuous))
    sample_size = getattr(scorer, "equivalent_sample_size", policy.equivalent_sample_size)
    own_policy = Policy(sample_size, refuses_exact_fits=policy.refuses_exact_fits)
    score = entry.build(replace(own, places=table.places), own_policy)
    if entry.kind == "mixed":
        score.name = type(scorer).__name__
    return score


def make_test(ci_test: Any, table: Table, policy: Policy, missing: str, scoring_method: Any = BIC) -> IndependenceTest:
    if type(ci_test) in _COMPILED_TEST_TYPES:
        own = encode(_own_data("ci_test", ci_test, table.names), Reading(missing, _test_kind(ci_test)))
        return _named_test(_COMPILED_TEST_TYPES[type(ci_test)], own, policy)
    if isinstance(ci_test, str | None):
        name = (ci_test or _default_test(scoring_method, table.without_survival(), policy)).lower()
        table = with_log_rank_scores(table, as_category=_test_kind(name) == "discrete")
        build = partial(_named_test, _COMPILED_TEST_TYPES.get(_PGMPY_TESTS.get(name), name))
    else:
        _refuse_own_gaps("ci_test", ci_test, table.names)
        build = partial(_adapt_test_object, ci_test)
    if table.fixed is None or holds_own_rows(ci_test):
        return build(table, policy)
    return TestWithInterventions(table, policy, build)


def _default_test(scoring_method: Any, table: Table, policy: Policy) -> str:
    if table.kind == "mixed" and policy.copies_a_row != 1:
        return "wilks"
    entry = entry_for(scoring_method, table)
    has_grades = any(column.is_ordered for column in table.columns)
    if (table.kind == "mixed" or has_grades) and entry and entry.default_test:
        return entry.default_test
    return _DEFAULT_TESTS[table.kind]


def holds_own_rows(ci_test: Any) -> bool:
    """Unlike a name, or a function that is given the data with each call."""
    return callable(ci_test) and "data" not in inspect.signature(ci_test).parameters


def _named_test(name: str, table: Table, policy: Policy) -> IndependenceTest:
    if name in DISCRETE_TESTS:
        return DiscreteTest(table, name, policy.copies_a_row)
    if name in _OTHER_TESTS:
        return _OTHER_TESTS[name](table, policy)
    if policy.copies_a_row != 1:
        raise InputError(f"The test {name!r} cannot allow for weights. Leave ci_test out, or pass one such as 'wilks'.")
    keys = plain_keys(table)
    frame = table.standardised().to_frame(keys)  # pgmpy's regressions and forests ignore small columns
    return AdaptedTest(_PGMPY_TESTS[name](frame), keys, frame)


def _adapt_test_object(ci_test: Any, table: Table, _: Policy) -> IndependenceTest:
    return AdaptedTest(detached(ci_test), table.names, table.to_frame(table.names))


def _adapt_score_object(scorer: Any, table: Table) -> LocalScore:
    _refuse_own_gaps("scoring_method", scorer, table.names)
    name = type(scorer).__name__
    for entry in (entry for entry in SCORES.values() if entry.differing_class is type(scorer)):
        notify(
            "score_quirk",
            f"pgmpy's {name} differs from the textbook score where a parent configuration is unseen, and a search "
            f"can exploit that.",
            f'The object is used as it is; scoring_method="{entry.name}" is right, and faster.',
        )
    return AdaptedScore(scorer, name, table.names, table)


def _own_data(option: str, supplied: Any, names: list[Hashable]) -> pd.DataFrame:
    if absent := [name for name in names if name not in supplied.data.columns]:
        raise InputError(f"The {option} object's data lacks columns {listed(absent)}. Build it on the same columns.")
    return supplied.data.loc[:, names]


def _refuse_own_gaps(option: str, supplied: Any, names: list[Hashable]) -> None:
    if isinstance(getattr(supplied, "data", None), pd.DataFrame):
        has_gaps = _own_data(option, supplied, names).isna().any()
        if has_gaps.any():
            raise InputError(
                f"The {option} object's own data has missing values in {listed(has_gaps.index[has_gaps])}, "
                "which the missing option cannot reach. Build it on complete data, or pass its name instead."
            )
