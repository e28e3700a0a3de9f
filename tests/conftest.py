import pytest
from hypothesis import settings
from oracles import Bnlearn

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bnlearn():
    """Real bnlearn. Without R, the tests that ask for it fail."""
    return Bnlearn()
