"""Small tables with grades, counts, costs and curves, and how they are read."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pgmpy_superstructure import PERM, fit_network, save_model

ARCS = [("age", "pain"), ("sex", "pain"), ("pain", "visits"), ("age", "cost"), ("visits", "cost"), ("age", "marker")]


def clinic(n_rows, seed=0):
    """Drawn from ARCS. The cost is mostly 0, and the marker is U-shaped in age."""
    rng = np.random.default_rng(seed)
    age = rng.normal(size=n_rows)
    sex = rng.random(n_rows) < 0.5
    pain = 1 + np.searchsorted([-1, 0, 0.7, 1.8], 0.8 * age + 0.9 * sex + rng.normal(size=n_rows))
    visits = rng.poisson(np.exp(0.35 * pain - 0.8))
    need = 0.7 * age + 0.5 * np.log1p(visits) + rng.normal(size=n_rows) - 1.3
    return pd.DataFrame(
        {
            "age": 50 + 10 * age,
            "sex": np.where(sex, "woman", "man"),
            "pain": pain,
            "visits": visits,
            "cost": np.where(need > 0, 50 * np.exp(need), 0),
            "marker": np.abs(age) + 0.6 * rng.normal(size=n_rows),
        }
    )


def auto_kinds(data, **options):
    """Each column's kind, as model.json has it after a search under "auto"."""
    dag = PERM(data).estimate("auto", max_indegree=0, n_jobs=1, show_progress=False, **options)
    with tempfile.TemporaryDirectory() as folder:
        save_model(fit_network(dag, data), folder)
        nodes = json.loads(Path(folder, "model.json").read_text("utf-8"))["nodes"]
    return {
        node["name"]: "ordered" if "trend" in node else "category" if "states" in node else "measurement"
        for node in nodes
    }
