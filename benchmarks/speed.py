"""MMPC beside bnlearn's, and the gain from a second thread."""

from functools import partial

from common import QUIET, network, show, timed
from superstructure_compare._methods.bnlearn import Bnlearn

from pgmpy_superstructure import PERM, learn_super_structure


def run() -> None:
    rows = []
    for name in ("hepar2", "win95pts", "andes", "diabetes"):
        for n_rows in (1_000, 5_000):
            data = network(name).sample(n_rows)
            ours = timed(partial(learn_super_structure, data, **QUIET), repeats=2)[0]
            theirs = timed(partial(Bnlearn(data).restrict, "mmpc", False, {}))[0]
            rows.append({"network": name, "rows": n_rows, "s": ours, "bnlearn s": theirs, "ratio": theirs / ours})
    show("MMPC", rows)

    rows = []
    PERM(network("andes").sample(500)).estimate("bic", **QUIET)
    for name in ("diabetes", "pigs", "link"):
        learner = PERM(network(name).sample(5_000))
        one, two = (timed(partial(learner.estimate, n_jobs=jobs, show_progress=False))[0] for jobs in (1, 2))
        rows.append({"network": name, "1 thread s": one, "2 threads s": two, "ratio": one / two})
    show("Threads, at 5,000 rows", rows)
