"""What the two papers report. data/README.md credits the tables."""

from importlib.resources import files

import pandas as pd

MEDICAL_SOURCE = (
    "Emre Dünder, Mehmet Ali Cengiz and Haydar Koç, “Investigation of the impacts of constraint-based algorithms to "
    "the quality of Bayesian network structure in hybrid algorithms for medical studies”"
)
MEDICAL_REPLICATES = 50
NETWORK_LABELS = {"asia": "ASIA", "child": "CHILD", "diabetes": "DIABETES", "hepar2": "HEPAR"}  # the paper's order
SEARCHES = ("hc", "tabu")
RESTRICTS = ("gs", "fast.iamb", "mmpc")
PROCEDURES = {"backtracking": "-backtracking", "stock": ""}  # and the suffix of their methods' names

SYNTHETIC_SOURCE = (
    "Eric Perrier, Seiya Imoto and Satoru Miyano, “Super-structure: a decisive framework to rationalize and improve "
    "both optimal and heuristic Bayesian network structure learning algorithms”"
)
ORDERINGS = {
    "bic": ("OS", "COS+", "PERM+", "MMHC+", "HC", "COS", "PERM", "MMHC"),
    "ser": ("OS", "COS+", "PERM+", "COS", "PERM", "MMHC+", "MMHC", "HC"),
}


def medical_table(name: str) -> pd.DataFrame:
    """`networks`, `scores` or `tests`."""
    with (files(__package__) / "data" / f"{name}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, comment="#")


def hybrid(search: str, restrict: str, procedure: str) -> str:
    return f"{search}+{restrict}{PROCEDURES[procedure]}"
