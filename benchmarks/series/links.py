"""False and missing links, and seconds, beside PCMCI+. It is told the longest lag, and PERM is not."""

import time
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import show
from studies import OUTPUT
from superstructure_compare._methods.learners import Learned, Sample, ours_auto
from superstructure_compare._methods.tigramite import pcmci_plus
from superstructure_compare._sources.sources import source_of

from pgmpy_superstructure import PERM

FIRST_SEED = 1_000  # the settings were chosen on seeds below 100
N_PATIENTS = 100
# Each with its rows and its number of seeds.
SERIES = [
    *((f"series-{size}-3", n_rows, 5) for size in (10, 20, 50) for n_rows in (300, 1_000)),
    ("series-20-3+mcar10", 1_000, 5),
    *((f"mixedseries-{size}-3", n_rows, 3) for size in (10, 20) for n_rows in (300, 1_000)),
    ("mixedseries-50-3", 1_000, 1),
]
PANELS = [
    *((f"series-{size}-3+visits{n}", N_PATIENTS * n, 5) for size in (10, 20) for n in (5, 8, 15, 40)),
    *((f"mixedseries-10-3+visits{n}", N_PATIENTS * n, 3) for n in (5, 15)),
]


def drawn(family: str, n_rows: int, seed: int) -> tuple[Sample, set[frozenset]]:
    """Standardised and shuffled, with the true links."""
    rng = np.random.default_rng(seed)
    source = source_of(family)
    network = source._draw(rng)
    data = network.sample(n_rows, rng).sample(frac=1, axis=1, random_state=seed)
    measures = data.select_dtypes(float)
    data[measures.columns] = (measures - measures.mean()) / measures.std()
    data = source.blanked(data, rng) if hasattr(source, "blanked") else data
    return Sample(data, "bic"), set(map(frozenset, network.dag.edges))


@cache
def _warm_up() -> None:
    for family in ("series-10-2", "mixedseries-10-2", "series-10-2+mcar10"):
        ours_auto(PERM, drawn(family, 200, 0)[0])
    pcmci_plus(drawn("series-3-1", 100, 0)[0])


def _timed(learn: Callable[[], Learned]) -> tuple[float, list]:
    """The processor's seconds, since both use one thread, and the arcs."""
    start = time.process_time()
    arcs = learn().arcs
    return time.process_time() - start, arcs


def _ours(family: str, n_rows: int, seed: int) -> tuple[float, list]:
    sample = drawn(family, n_rows, seed)[0]
    return _timed(lambda: ours_auto(PERM, sample))


def _peer(family: str, n_rows: int, seed: int) -> tuple[float, list]:
    sample = drawn(family, n_rows, seed)[0]
    return _timed(lambda: pcmci_plus(sample, tau_max=1 if "visits" in family else 3))


def _one_table(family: str, n_rows: int, seed: int) -> dict[str, Any]:
    """The peer's runs are kept in the output folder, so that the benchmark resumes."""
    warnings.simplefilter("ignore")
    _warm_up()
    true = drawn(family, n_rows, seed)[1]
    row: dict[str, Any] = {"family": family, "rows": n_rows, "links": len(true)}
    for name, method in (("ours", _ours), ("PCMCI+", joblib.Memory(OUTPUT / "series", verbose=0).cache(_peer))):
        seconds, arcs = method(family, n_rows, seed)
        found = set(map(frozenset, arcs))
        row |= {f"{name} false": len(found - true), f"{name} missing": len(true - found), f"{name} s": seconds}
    return row


def _show(title: str, cases: list[tuple[str, int, int]]) -> None:
    tasks = [(family, n_rows, FIRST_SEED + number) for family, n_rows, n_seeds in cases for number in range(n_seeds)]
    runs = pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(_one_table)(*task) for task in tasks))
    means = runs.groupby(["family", "rows"], sort=False).mean()
    means.loc[("all", 0), :] = runs.drop(columns=["family", "rows"]).mean()
    errors = {name: means[f"{name} false"] + means[f"{name} missing"] for name in ("ours", "PCMCI+")}
    means = means.assign(errors=errors["ours"] / errors["PCMCI+"], time=means["ours s"] / means["PCMCI+ s"])
    show(title, means.reset_index())


def run() -> None:
    _show("Series", SERIES)
    _show("Panels", PANELS)
