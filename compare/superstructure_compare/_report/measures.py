"""What a study measures, and which way is better."""

import math

from .._study.design import is_table
from .columns import COLUMNS
from .runs import Runs

HIGHER_IS_BETTER = {
    "shd": False,
    "heldout_loglik": True,
    "bdeu": True,
    "bic": True,
    "sid": False,
    "ser": False,
    "precision": True,
    "recall": True,
    "false_arcs": False,
    "cause_precision": True,
    "cause_recall": True,
    "super_structure_recall": True,
    "seconds": False,
}
_SHARES = ("precision", "recall", "cause_precision", "cause_recall", "super_structure_recall")
_LIKELIHOODS = ("heldout_loglik", "bdeu", "bic")
_NAMES = {"heldout_loglik": "held-out log-likelihood", "seconds": "time"}


def name_of(metric: str) -> str:
    """Within a sentence."""
    heading = COLUMNS[metric].heading
    is_abbreviation = heading[1].isupper()
    return _NAMES.get(metric, heading if is_abbreviation else heading.lower())


def title_of(metric: str) -> str:
    name = name_of(metric)
    return name[0].upper() + name[1:]


def direction_of(metric: str) -> str:
    return f"{'higher' if HIGHER_IS_BETTER[metric] else 'lower'} is better"


def range_of(metric: str) -> tuple[float, float]:
    if metric in _LIKELIHOODS:
        return -math.inf, math.inf
    return (0, 1) if metric in _SHARES else (0, math.inf)


def measured(runs: Runs, network: str | None = None) -> list[str]:
    """Those that some run has."""
    results = runs.ok if network is None else runs.ok[runs.ok["network"] == network]
    return [metric for metric in HIGHER_IS_BETTER if results[metric].notna().any()]


def main_measures(runs: Runs, network: str) -> list[str]:
    """The study's score or else BIC, SHD, held-out likelihood and time, as far as the network has them.

    On a real table a score shows only which method maximises it.
    """
    present = measured(runs, network)
    wanted = () if is_table(runs.settings, network) else (runs.settings["score"], "bic")
    scores = [metric for metric in wanted if metric in present]
    return scores[:1] + [metric for metric in ("shd", "heldout_loglik", "seconds") if metric in present]
