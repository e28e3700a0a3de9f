"""Prediction from rows with gaps, beside pgmpy, bnlearn and pyAgrum; and cross-validation on clinical tables."""

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import QUIET, from_r, network, show, timed
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_superstructure import PERM, analyze, export_network, fit_network

N_ROWS, N_SLOW_ROWS, BLANK = 10_000, 100, 0.2
TARGETS = {"alarm": "HYPOVOLEMIA", "hepar2": "Cirrhosis"}
CLINICAL = {
    "pbc": ("survival::pbc", "hepato"),
    "pima": ("rbind(MASS::Pima.tr2, MASS::Pima.te)", "type"),
    "biopsy": ("MASS::biopsy[-1]", "class"),
    "gbsg": ("survival::gbsg[-1]", "status"),
    "colon": ("subset(survival::colon, etype == 2, -c(id, study, time, etype))", "status"),
    "birthwt": ("subset(MASS::birthwt, select = -bwt)", "low"),
}
# bayes-lw takes no gaps, so it gets each row with the columns that it has; and then all rows at once with no gaps.
BNLEARN = """suppressMessages(library(bnlearn)); fit <- read.bif("network.bif"); target <- "%s"
read <- function(name) {
  rows <- read.csv(name, colClasses = "character", na.strings = "", check.names = FALSE)
  for (v in names(rows)) rows[[v]] <- factor(rows[[v]], dimnames(fit[[v]]$prob)[[1]])
  rows
}
ask <- function(rows) predict(fit, target, rows, method = "bayes-lw", from = setdiff(names(rows), target), prob = TRUE)
rows <- read("rows.csv"); whole <- read("whole.csv")
each <- system.time(for (i in seq_len(nrow(rows))) ask(rows[i, !is.na(rows[i, ]), drop = FALSE]))
cat(each[["elapsed"]] / nrow(rows), system.time(ask(whole))[["elapsed"]] / nrow(whole))"""


def _pyagrum(folder: Path, rows: pd.DataFrame, target: str) -> float:
    import pyagrum

    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(folder / "network.bif")))
    engine.setNumberOfThreads(1)
    engine.addTarget(target)
    evidence = [row.dropna().to_dict() for _, row in rows.iterrows()]
    return timed(lambda: [(engine.setEvidence(it), engine.posterior(target)) for it in evidence])[0] / len(rows)


def _speed(name: str) -> dict:
    truth, target = network(name), TARGETS[name]
    data = truth.sample(N_ROWS).apply(lambda column: "s" + column.cat.codes.astype(str)).astype(object)
    model, whole = fit_network(truth.dag, data), data.drop(columns=target)
    rows = whole.mask(np.random.default_rng(0).random(whole.shape) < BLANK)
    ours, few, theirs = (
        timed(lambda: model.predict_proba(rows, target), 3)[0] / N_ROWS,
        rows[:N_SLOW_ROWS],
        model.to_pgmpy(),
    )
    singles = [row.dropna().to_frame().T for _, row in few.iterrows()][:20]  # it takes no gaps either
    peers = {"pgmpy": timed(lambda: [theirs.predict_probability(row) for row in singles])[0] / len(singles)}
    with tempfile.TemporaryDirectory() as scratch:
        export_network(model, (folder := Path(scratch)) / "network.bif")
        few.to_csv(folder / "rows.csv", index=False)
        whole[: 10 * N_SLOW_ROWS].to_csv(folder / "whole.csv", index=False)
        run = subprocess.run(
            ["Rscript", "-"], input=BNLEARN % target, cwd=folder, stdout=subprocess.PIPE, text=True, check=True
        )
        peers["bnlearn"], peers["bnlearn, no gaps"] = map(float, run.stdout.split())
        peers["pyAgrum"] = _pyagrum(folder, rows[: 10 * N_SLOW_ROWS], target)
    return {"network": name, "s": ours * N_ROWS} | {peer: seconds / ours for peer, seconds in peers.items()}


def speed() -> None:
    show(f"{N_ROWS:,} rows: our seconds, and how many times as long each peer takes", list(map(_speed, TARGETS)))


def pbc() -> None:
    data, first, last = from_r("survival::pbc[-1]"), ["age", "sex", "trt"], ["time", "status"]
    tiers = ExpertKnowledge(temporal_order=[first, list(data.columns.drop(first + last)), last])
    seconds, dag = timed(lambda: PERM(data).estimate("auto", missing="keep", expert_knowledge=tiers, **QUIET), 3)
    show("pbc with tiers", [{"s": seconds, "arcs": len(dag.edges), "at the treatment": dag.degree["trt"]}])


def clinical() -> None:
    rows = []
    for name, (expression, target) in CLINICAL.items():
        data = from_r(expression)
        shuffled = data.assign(**{target: np.random.default_rng(0).permutation(data[target])})
        # The folds never use more replicates than this.
        scores = analyze(data, target=target, n_replicates=10, show_progress=False).validation
        chance = analyze(shuffled, target=target, n_replicates=0, show_progress=False).validation["auc"]
        figures = {f"{measure}: {who}": value for (measure, who), value in scores[:3].unstack().items()}
        rows.append({"table": name, **figures, **chance[["network", "predictor"]].add_prefix("shuffled: ")})
    show("Cross-validation", rows)


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    for part in (speed, pbc, clinical):
        part()
