"""What moving a variable in an ordering gains, against trying every parent set, and when the rounds stop."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import BestParents, Ordering, ParentSets, Runtime, jit, padded, passing_gains, rounds
from oracles import subsets
from pytest import approx


@jit.kernel
def fill_gains(lookup, ordering, sorted_links, gains):
    for variable in range(len(ordering.position)):
        passing_gains(lookup, ordering, variable, sorted_links, gains)


@settings(max_examples=25, deadline=None)
@given(seed=st.integers(0, 10_000), n=st.integers(2, 9), share=st.sampled_from([0.1, 1.0]))
def test_the_gain_of_passing_each_neighbour(seed, n, share):
    """With 9 variables there are 256 sets for each, and large ones score best, so most lie beyond the leading 64."""
    rng = np.random.default_rng(seed)
    families = [
        (child, sorted(parents), len(parents) + rng.normal())
        for child in range(n)
        for parents in subsets([v for v in range(n) if v != child])
        if not parents or rng.random() < share
    ]
    children, parents, scores = zip(*families, strict=True)
    lookup = BestParents.of(ParentSets.joined([ParentSets(np.array(children), padded(parents), np.array(scores))]))

    def best_total(position):
        best = np.full(n, -np.inf)
        for child, members, score in families:
            if all(position[member] < position[child] for member in members):
                best[child] = max(best[child], score)
        return best.sum()

    position = rng.permutation(n).astype(float)
    gains = np.empty(len(lookup.neighbour))
    fill_gains(lookup, Ordering.of(lookup, position), np.arange(len(gains)), gains)
    variable = rng.integers(n)
    for link in range(lookup.first_link[variable], lookup.first_link[variable + 1]):
        passed = position[lookup.neighbour[link]]
        moved = position.copy()
        moved[variable] = passed + np.sign(passed - position[variable]) / 2
        assert gains[link] == approx(best_total(moved) - best_total(position), abs=1e-9)


@pytest.mark.parametrize(
    ("n_gainful", "persistence", "n_rounds"), [(1, 0.5, 3), (8, 0.0, 10), (8, 0.5, 12), (8, 1.0, 16), (15, 1.0, 20)]
)
def test_a_search_that_gained_for_long_may_idle_for_long(n_gainful, persistence, n_rounds):
    done = []
    for number, _ in rounds(10, lambda: min(len(done), n_gainful), Runtime(), 20, 2, persistence):
        done.append(number)
    assert len(done) == n_rounds
