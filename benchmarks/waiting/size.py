"""`analyze` with all that it does, at ten times the usual rows and at ten times the columns."""

from common import show

from .calls import measured
from .tables import trial


def run() -> None:
    rows = []
    for n_rows, n_traits in ((1_000, 9), (10_000, 9), (1_000, 117)):
        data, options = trial(n_rows, n_traits)
        figures = measured(None, "analyze", data, **options)
        size = {"rows": n_rows, "columns": data.shape[1], "replicates": figures["replicates"]}
        rows.append(
            size | {"seconds": figures["seconds"][0]} | dict(zip(("GB", "GB a worker"), figures["GB"], strict=True))
        )
    show("analyze with gaps, survival and a treatment", rows)
