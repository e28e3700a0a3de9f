"""A study's results in the shapes that the sections need."""

from functools import cached_property

import pandas as pd

from .._study.design import planned, sizes_of
from .._study.folder import KEY, METRICS, Study

SAMPLE = KEY[:3]
_GROUP = ["network", "n_samples", "method"]


class Runs:
    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.settings
        self.networks: list[str] = list(study.settings["networks"])
        self.cells = [(name, n_rows) for name in self.networks for n_rows in sorted(sizes_of(self.settings, name))]
        succeeded = study.results["status"] == "ok"
        self.ok, self.failed = study.results[succeeded], study.results[~succeeded]
        only_failed = set(self.failed["method"]).difference(self.ok["method"])
        # Those that only failed are named among the failures, and nowhere else.
        self.methods: list[str] = [name for name in self.settings["methods"] if name not in only_failed]

    def values(self, metric: str, network: str | None = None, n_samples: int | None = None) -> pd.DataFrame:
        """A row for each sample and a column for each method, NaN where it has no result."""
        runs = self.ok if network is None else self.ok[self.ok["network"] == network]
        runs = runs if n_samples is None else runs[runs["n_samples"] == n_samples]
        return runs.pivot(index=SAMPLE, columns="method", values=metric).reindex(columns=self.methods).astype(float)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Counts of runs and means of measures for each network, size and method, in the order of the settings."""
        counts = {(network, n_rows, method): count for network, n_rows, method, count in planned(self.settings)}
        groups = pd.MultiIndex.from_tuples(counts, names=_GROUP)
        summary = self.ok.groupby(_GROUP)[[*METRICS, "seconds"]].mean().reindex(groups)
        summary["planned"] = list(counts.values())
        for name, runs in (("ok", self.ok), ("failed", self.failed)):
            summary[name] = runs.groupby(_GROUP).size().reindex(groups, fill_value=0)
        summary["pending"] = summary["planned"] - summary["ok"] - summary["failed"]
        return summary.reset_index()
