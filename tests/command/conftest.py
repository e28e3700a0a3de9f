"""The table that the tests of `learn` start from."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def chain(tmp_path, monkeypatch):
    """A sample of a -> b -> c and an unrelated d, saved as data.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    flips = np.random.default_rng(0).random((1000, 4)) < [0.5, 0.1, 0.1, 0.5]
    flips[:, :3] = np.logical_xor.accumulate(flips[:, :3], axis=1)
    frame = pd.DataFrame(np.where(flips, "yes", "no"), columns=list("abcd"))
    frame.to_csv("data.csv", index=False)
    return frame
