"""From the user's `scoring_method` and `ci_test` to a compiled or adapted implementation."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd
from pgmpy import ci_tests, structure_score

from .._core.messages import listed, require_choice, warn
from .._data.table import Kind, Table, encode
from .adapters import AdaptedScore, AdaptedTest
from .discrete import scores as discrete
from .gaussian import scores as gaussian
from .mixed.exact_fits import refuse_exact_fits
from .objects import detached
from .protocols import IndependenceTest, LocalScore


def _by_name(module: Any) -> dict[str, type]:
    classes = [value for value in map(vars(module).get, module.__all__) if isinstance(value, type)]
    return {name: cls for cls in classes if (name := vars(cls).get("_tags", {}).get("name"))}


_PGMPY_SCORES = _by_name(structure_score)
_PGMPY_TESTS = {name: cls for name, cls in _by_name(ci_tests).items() if name != "independence_match"}
_DEFAULT_SCORES = {"discrete": "bic-d", "continuous": "bic-g", "mixed": "bic-cg"}
_DEFAULT_TESTS = {"discrete": "mi", "continuous": "fisher_z", "mixed": "pillai"}
# Exact types, since a subclass may compute anything. pgmpy's K2 and BDs differ from the compiled ones.
_COMPILED_SCORE_TYPES = {
    _PGMPY_SCORES[name]: name for name in (*discrete.SCORES, *gaussian.SCORES) if name not in ("k2", "bds")
}
_MIXED_SCORE_TYPES = {_PGMPY_SCORES[name]: name for name in ("bic-cg", "aic-cg", "ll-cg")}
_COMPILED_TEST_TYPES = {
    ci_tests.GSq: "g_sq",
    ci_tests.LogLikelihood: "g_sq",
    ci_tests.ChiSquare: "chi_square",
    ci_tests.FisherZ: "fisher_z",
}


def check_score(scoring_method: Any) -> None:
    if isinstance(scoring_method, str):
        require_choice("scoring_method", scoring_method.lower(), _PGMPY_SCORES)
    elif scoring_method is not None and (
        isinstance(scoring_method, type) or not hasattr(scoring_method, "local_score")
    ):
        raise TypeError(
            f'scoring_method must be a name such as "bic-d" or an object such as BIC(data), not {scoring_method!r}.'
        )


def check_test(ci_test: Any) -> None:
    if isinstance(ci_test, str):
        require_choice("ci_test", ci_test.lower(), ["mi", *_PGMPY_TESTS])
    elif ci_test is not None and (isinstance(ci_test, type) or not callable(ci_test)):
        raise TypeError(f'ci_test must be a name such as "g_sq" or a test object such as GSq(data), not {ci_test!r}.')


def data_kind(scoring_method: Any, ci_test: Any) -> Kind:
    """The kind of data that the score and the test take; "mixed" leaves each column its own type."""
    for_score, for_test = _score_kind(scoring_method), _test_kind(ci_test)
    if "mixed" not in (for_score, for_test) and for_score != for_test:
        raise ValueError(
            f"scoring_method is for {for_score} data and ci_test for {for_test} data. Change one, or leave ci_test out."
        )
    return for_test if for_score == "mixed" else for_score


def _score_kind(scoring_method: Any) -> Kind:
    name = (
        scoring_method.lower() if isinstance(scoring_method, str) else _COMPILED_SCORE_TYPES.get(type(scoring_method))
    )
    return "discrete" if name in discrete.SCORES else "continuous" if name in gaussian.SCORES else "mixed"


def _test_kind(ci_test: Any) -> Kind:
    cls: Any = _PGMPY_TESTS.get(ci_test.lower(), ci_tests.GSq) if isinstance(ci_test, str) else type(ci_test)
    kinds: Any = cls.get_class_tag("data_types") if cls in _PGMPY_TESTS.values() else ()
    return kinds[0] if len(kinds) == 1 else "mixed"


def make_score(scoring_method: Any, table: Table, equivalent_sample_size: float, missing: str) -> LocalScore:
    if scoring_method is None or isinstance(scoring_method, str):
        name = (scoring_method or _DEFAULT_SCORES[table.kind]).lower()
    elif type(scoring_method) in _COMPILED_SCORE_TYPES:
        name, kind = _COMPILED_SCORE_TYPES[type(scoring_method)], _score_kind(scoring_method)
        data = _own_data("scoring_method", scoring_method, table.names)
        declared = {column: scoring_method.state_names[column] for column in table.names} if kind == "discrete" else {}
        table = replace(encode(data, declared, missing, kind), is_resample=table.is_resample)
        equivalent_sample_size = getattr(scoring_method, "equivalent_sample_size", equivalent_sample_size)
    elif type(scoring_method) in _MIXED_SCORE_TYPES:
        _refuse_own_gaps("scoring_method", scoring_method, table.names)
        data = _own_data("scoring_method", scoring_method, table.names)
        numeric = [column for column in table.names if scoring_method.dtypes[column] == "N"]
        table = replace(encode(data, None, missing, "mixed", numeric), is_resample=table.is_resample)
        return _conditional_gaussian(type(scoring_method), type(scoring_method).__name__, table)
    else:
        return _adapt_score_object(scoring_method, table)
    if name in discrete.SCORES:
        return discrete.DiscreteScore(table, name, equivalent_sample_size)
    if name in gaussian.SCORES:
        return gaussian.GaussianScore(table, name)
    return _conditional_gaussian(_PGMPY_SCORES[name], name, table)


def _conditional_gaussian(cls: type, name: str, table: Table) -> LocalScore:
    """pgmpy's floors on variances and densities suit columns of deviation 1. The shifts bring back the data's units."""
    if not table.is_resample:
        refuse_exact_fits(table)
    keys, (standard, log_scales) = _plain_keys(table), table.standardised()
    return AdaptedScore(cls(standard.to_frame(keys)), name, keys, table, -table.n_rows * log_scales)


def make_test(ci_test: Any, table: Table, missing: str) -> IndependenceTest:
    if ci_test is None or isinstance(ci_test, str):
        name = (ci_test or _DEFAULT_TESTS[table.kind]).lower()
        name = _COMPILED_TEST_TYPES.get(_PGMPY_TESTS.get(name), name)
    elif type(ci_test) in _COMPILED_TEST_TYPES:
        name = _COMPILED_TEST_TYPES[type(ci_test)]
        own = encode(_own_data("ci_test", ci_test, table.names), None, missing, _test_kind(ci_test))
        table = replace(own, is_resample=table.is_resample)
    else:
        _refuse_own_gaps("ci_test", ci_test, table.names)
        return AdaptedTest(detached(ci_test), table.names, table.to_frame(table.names))
    if name in discrete.TESTS:
        return discrete.DiscreteTest(table, name)
    if name in gaussian.TESTS:
        return gaussian.FisherZ(table)
    keys = _plain_keys(table)
    frame = table.standardised()[0].to_frame(keys)  # pgmpy's regressions and forests ignore small columns
    return AdaptedTest(_PGMPY_TESTS[name](frame), keys, frame)


def _adapt_score_object(scorer: Any, table: Table) -> LocalScore:
    _refuse_own_gaps("scoring_method", scorer, table.names)
    name = type(scorer).__name__
    if name in ("K2", "BDs") and type(scorer).__module__.startswith("pgmpy."):
        warn(
            f"pgmpy's {name} differs from the textbook score where a parent configuration is unseen, and a search "
            f'can exploit that. The object is used as it is; scoring_method="{name.lower()}" is right, and faster.'
        )
    return AdaptedScore(scorer, name, table.names, table)


def _own_data(option: str, supplied: Any, names: list[Hashable]) -> pd.DataFrame:
    if absent := [name for name in names if name not in supplied.data.columns]:
        raise ValueError(f"The {option} object's data lacks columns {listed(absent)}. Build it on the same columns.")
    return supplied.data.loc[:, names]


def _refuse_own_gaps(option: str, supplied: Any, names: list[Hashable]) -> None:
    if isinstance(getattr(supplied, "data", None), pd.DataFrame):
        has_gaps = _own_data(option, supplied, names).isna().any()
        if has_gaps.any():
            raise ValueError(
                f"The {option} object's own data has missing values in {listed(has_gaps.index[has_gaps])}, "
                "which the missing option cannot reach. Build it on complete data, or pass its name instead."
            )


def _plain_keys(table: Table) -> list[str]:
    """pgmpy puts column names into formulas, so it gets names that are safe there."""
    return [f"v{variable}" for variable in range(len(table.names))]
