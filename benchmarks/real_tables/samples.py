"""Whether the model that `analyze` fits to a public table, with no help, draws each column as it was observed."""

import warnings

import pandas as pd
from common import QUIET, show, timed
from scipy import stats
from studies import OUTPUT

from pgmpy_superstructure import analyze

from .tables import HALVES, table

N_DRAWS = 50_000
N_REPLICATES = 20  # the default of 200 would take several times as long
MOST_STATES = 20  # a column of numbers with more is compared by its distribution function


def _distance(observed: pd.Series, drawn: pd.Series) -> dict:
    """The largest difference in the share of one state, or of the values below some number."""
    if observed.nunique() <= MOST_STATES or observed.dtype.kind not in "if":
        differences = observed.value_counts(normalize=True).sub(drawn.value_counts(normalize=True), fill_value=0)
        return {"kind": "states", "distance": differences.abs().max()}
    is_count = not (observed % 1).any() and observed.min() == 0
    return {"kind": "count" if is_count else "other", "distance": stats.ks_2samp(observed, drawn).statistic}


def distances(name: str) -> pd.DataFrame:
    """A row for each column. It is kept in the output folder, so that the benchmark resumes."""
    path = OUTPUT / "real-tables" / "samples" / f"{name}.csv"
    if not path.exists():
        data = table(name)
        seconds, analysis = timed(lambda: analyze(data, n_replicates=N_REPLICATES, **QUIET))
        drawn = analysis.model.sample(N_DRAWS)
        rows = [
            {"table": name, "column": column, "blank": data[column].isna().mean(), "seconds": seconds}
            | _distance(data[column].dropna(), drawn[column])
            for column in drawn
        ]
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(rows).to_csv(path, index=False)
    return pd.read_csv(path)


def run() -> None:
    warnings.simplefilter("ignore", UserWarning)
    columns = pd.concat(distances(name).assign(half=half) for half, names in HALVES.items() for name in names)
    columns["has gaps"] = columns["blank"] > 0
    summary = columns.groupby(["half", "kind", "has gaps"])["distance"].agg(["size", "mean", "max"])
    show("Distance between observed and drawn shares", summary.reset_index())
    show("The furthest columns", columns[columns["kind"] != "other"].nlargest(12, "distance"))
    show("Seconds for analyze", columns.groupby("table", sort=False)["seconds"].first().reset_index())
