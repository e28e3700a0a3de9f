"""A test fails on a notice that it neither expects with `pytest.warns` nor allows with `pytest.mark.notices`.

Notices are recorded and judged once the test has run. Raised as errors, they would send the product down paths that
no user's call takes, where an `except` might swallow them.
"""

import warnings
from unittest import mock

import pytest

from pgmpy_superstructure import Notice

_RECORD = pytest.StashKey[list[warnings.WarningMessage]]()

# Some random tables and questions earn these, and Hypothesis draws other examples with each of its versions.
_OF_SOME_EXAMPLES = {"outlying_rows", "extrapolation", "no_path"}


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_protocol(item):
    """Records from the first fixture on, within pytest's own filters, and passes on what is not judged here."""
    with warnings.catch_warnings(record=True) as record, mock.patch("warnings.warn", _with_those_of_commands(record)):
        item.stash[_RECORD] = record
        outcome = yield
    for other in record:
        if not _is_judged(other.message):
            warnings.warn_explicit(other.message, other.category, other.filename, other.lineno)
    return outcome


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    outcome = yield
    allowed = {code for mark in item.iter_markers("notices") for code in mark.args}
    if item.get_closest_marker("hypothesis"):
        allowed |= _OF_SOME_EXAMPLES
    given = [(getattr(it.message, "code", "UserWarning"), it.message) for it in item.stash[_RECORD]]
    if unexpected := {f"{code}: {it}": None for code, it in given if _is_judged(it) and code not in allowed}:
        pytest.fail("\n".join(["Unexpected notices:", *unexpected]), pytrace=False)
    return outcome


@pytest.fixture
def notices(request):
    """A function for the notices so far that no `pytest.warns` took. They must still be allowed."""
    record = request.node.stash[_RECORD]
    return lambda: [it.message for it in record if isinstance(it.message, Notice)]


def _is_judged(warning):
    """The harness gives plain UserWarnings, which a test allows by their text."""
    return type(warning) in (Notice, UserWarning)


def _with_those_of_commands(record):
    """A `warnings.warn` that also records the notices which a command prints, and so keeps from any recorder."""
    plain_warn, plain_show = warnings.warn, warnings.showwarning

    def warn(message, category=None, stacklevel=1, *others, **options):
        if isinstance(message, Notice) and warnings.showwarning is not plain_show:
            record.append(warnings.WarningMessage(message, Notice, "", 0))
        plain_warn(message, category, max(stacklevel, 1) + 1, *others, **options)

    return warn
