"""How well `analyze`'s predictor does on held-out rows, beside its network, a ridge regression and a forest."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from common import QUIET, show, timed
from sklearn import metrics
from sklearn.model_selection import KFold, StratifiedKFold
from studies import OUTPUT

from pgmpy_superstructure import analyze
from pgmpy_superstructure._analysis.predictor.training_rows import predictor_for

from .peers import peer_predictions
from .tables import HALVES, TABLES, table

N_FOLDS = 3
MOST_ROWS = 1_500
SMALL_TABLE_ROWS = 700  # up to here, one split's figures are too noisy
N_SPLITS_IF_SMALL = 3


def rows_of(name: str) -> pd.DataFrame:
    data = table(name).dropna(subset=TABLES[name].target)
    return data.sample(MOST_ROWS, random_state=0) if len(data) > MOST_ROWS else data


def is_numeric(target: pd.Series) -> bool:
    return target.dtype.kind in "iuf" and target.nunique() > 2


def folds(data: pd.DataFrame, target: str) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    splitter = KFold if is_numeric(data[target]) else StratifiedKFold
    for seed in range(N_SPLITS_IF_SMALL if len(data) <= SMALL_TABLE_ROWS else 1):
        for train, test in splitter(N_FOLDS, shuffle=True, random_state=seed).split(data, data[target]):
            yield data.iloc[train], data.iloc[test]


def figures(truth: pd.Series, predictions: np.ndarray) -> dict[str, float]:
    """The score is R² for means. For probabilities it is the AUC of each state against the rest, weighted by rows."""
    if predictions.ndim == 1:
        return {"score": metrics.r2_score(truth, predictions), "log loss": np.nan}
    auc = metrics.roc_auc_score(pd.get_dummies(truth), predictions, average="weighted")
    return {"score": auc, "log loss": metrics.log_loss(truth, predictions.clip(0, 1))}


def _fold_results(train: pd.DataFrame, test: pd.DataFrame, target: str) -> list[dict]:
    wants_mean = is_numeric(train[target])
    rows = test.drop(columns=target)
    # This is `analyze(train, target=target).predictor`, without the five further fits of its validation.
    analysis = analyze(train, n_replicates=0, **QUIET)
    model = analysis.model
    seconds, predictor = timed(lambda: predictor_for(analysis._findings.study, target, analysis.result.dag, model))
    if not wants_mean:
        predictions = {"predictor": predictor.predict_proba(rows), "network": model.predict_proba(rows, target)}
    elif "mean" in model.query(target):
        predictions = {"predictor": predictor.predict(rows), "network": model.predict(rows, target)}
    else:
        probabilities = model.predict_proba(rows, target)
        means = probabilities.to_numpy() @ probabilities.columns.to_numpy(float)
        predictions = {"predictor": predictor.predict(rows), "network": means}
    predictions |= peer_predictions(train.drop(columns=target), train[target], rows, wants_mean)
    return [
        {"method": method, **figures(test[target], np.asarray(values)), "seconds of the predictor": seconds}
        for method, values in predictions.items()
    ]


def held_out(name: str) -> pd.DataFrame:
    """A row for each fold and method. It is kept in the output folder, so that the benchmark resumes."""
    path = OUTPUT / "real-tables" / "prediction" / f"{name}.csv"
    if not path.exists():
        target = TABLES[name].target
        results = [row for train, test in folds(rows_of(name), target) for row in _fold_results(train, test, target)]
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(results).to_csv(path, index=False)
    return pd.read_csv(path)


def _summary(name: str) -> dict:
    means = held_out(name).groupby("method", sort=False).mean()
    scores = means["score"]
    return {
        "table": name,
        **scores,
        "over the better": scores["predictor"] - max(scores["ridge"], scores["forest"]),
        "over ridge": scores["predictor"] - scores["ridge"],
        "log loss": means["log loss"]["predictor"],
        "ridge's log loss": means["log loss"]["ridge"],
        "seconds": means["seconds of the predictor"]["predictor"],
    }


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    for half, tables in HALVES.items():
        rows = [_summary(name) for name in tables]
        mean = {"table": "mean", **pd.DataFrame(rows).mean(numeric_only=True)}
        show(f"Held-out AUC or R², and log loss: the {half} half", [*rows, mean])
