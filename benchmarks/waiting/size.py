"""`analyze` with all that it does, at ten times the usual rows and at ten times the columns."""

from common import show

from .calls import measured
from .tables import trial


def run() -> None:
    for n_rows, n_traits in ((1_000, 9), (10_000, 9), (1_000, 117)):
        data, options = trial(n_rows, n_traits)
        figures = measured(None, "analyze", data, **options)
        row = {"replicates": figures["replicates"], "seconds": figures["seconds"][0]}
        row["GB"], row["GB a worker"] = figures["GB"]
        show(f"analyze with gaps, survival and a treatment: {n_rows:,} rows by {data.shape[1]} columns", [row])
