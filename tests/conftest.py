import time

import numpy as np
import pytest
from bnlearn_examples import example, examples  # noqa: F401
from hypothesis import settings
from notice_checks import notices, pytest_runtest_call, pytest_runtest_protocol  # noqa: F401
from oracles import Bnlearn

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bnlearn():
    """Real bnlearn. Without R, the tests that ask for it fail."""
    return Bnlearn()


@pytest.fixture(scope="session")
def in_r(bnlearn):
    """Runs R code on a table of numbers, which it knows as `d`, with the survival package. Gives the numbers back."""
    from rpy2 import robjects

    def run(code, data):
        columns = {str(name): robjects.FloatVector(cells.astype(float)) for name, cells in data.items()}
        function = robjects.r(f"function(d) {{ suppressMessages(library(survival)); as.numeric({{ {code} }}) }}")
        numbers = np.array(function(robjects.DataFrame(columns)))
        return np.where(np.isnan(numbers), np.nan, numbers)  # R's NA is a signalling NaN, at which NumPy warns

    return run


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    from browsing import firefox

    with firefox(tmp_path_factory.getbasetemp() / "downloads") as driver:
        yield driver


@pytest.fixture
def downloaded(tmp_path_factory, tmp_path):
    """Waits for the browser to save a file of this name, and moves it into the test's own folder."""

    def take(name):
        path = tmp_path_factory.getbasetemp() / "downloads" / name
        deadline = time.monotonic() + 30
        while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.05)
        return path.rename(tmp_path / name)

    return take
