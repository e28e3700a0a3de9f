"""Made-up tables behind which there are hidden causes."""

import numpy as np
import pandas as pd

from pgmpy_superstructure import analyze

CUTS = [-1.5, -0.5, 0.5, 1.5]


def traits(n_rows=1_000, n_traits=2, n_items=5, seed=0):
    """The items A0, A1 and so on, each of which is its trait plus as much noise. The traits' correlation is 0.4."""
    rng = np.random.default_rng(seed)
    causes = rng.multivariate_normal(np.zeros(n_traits), 0.4 + 0.6 * np.eye(n_traits), n_rows)
    names = [f"{trait}{item}" for trait in "ABCDE"[:n_traits] for item in range(n_items)]
    items = np.repeat(causes, n_items, axis=1) + rng.normal(size=(n_rows, len(names)))
    return pd.DataFrame(items, columns=names), causes


def graded(items):
    return items.apply(np.digitize, bins=CUTS) + 1


def symptoms(n_rows=1_500, n_columns=6, seed=0):
    """Three in ten are ill. Each symptom shows in 80% of those, and in 15% of the others."""
    rng = np.random.default_rng(seed)
    is_ill = rng.random((n_rows, 1)) < 0.3
    shows = rng.random((n_rows, n_columns)) < np.where(is_ill, 0.8, 0.15)
    return pd.DataFrame(np.where(shows, "yes", "no")).add_prefix("S"), is_ill[:, 0]


def confounded_pair(n_rows=2_000, seed=0):
    """a -> x <-> y <- b"""
    a, b, hidden, x, y = np.random.default_rng(seed).normal(size=(5, n_rows))
    return pd.DataFrame({"a": a, "b": b, "x": x + a + hidden, "y": y + b + hidden})


def analysed(data, n_replicates=0, **options):
    return analyze(data, n_replicates=n_replicates, n_jobs=1, show_progress=False, **options)


def children_of_causes(dag):
    """For each cause, the names of its columns."""
    return sorted(sorted(set(dag.succ[cause]) - dag.latents) for cause in dag.latents)


def edges_between_columns(dag):
    return {frozenset(arc) for arc in dag.edges if dag.latents.isdisjoint(arc)}
