"""pgmpy's conditional Gaussian scores, made independent of units."""

from collections.abc import Iterator

from pgmpy import structure_score

from ..._core.messages import listed
from ..._data.table import Table
from ..adapters import AdaptedScore, plain_keys
from ..entry import ScoreEntry
from .exact_fits import exactly_fitted, refuse_exact_fits


class ConditionalGaussian(AdaptedScore):
    """pgmpy's floors on variances and densities suit columns of deviation 1. The shifts bring back the data's units."""

    def __init__(self, table: Table, name: str, cls: type) -> None:
        if not table.is_resample:
            refuse_exact_fits(table)
        keys, (standard, log_scales), self._table = plain_keys(table), table.standardised(), table
        super().__init__(cls(standard.to_frame(keys)), name, keys, table, -table.n_rows * log_scales)

    def cautions(self, parents: list[list[int]]) -> Iterator[str]:
        if fitted := [*exactly_fitted(self._table, parents)]:
            yield (
                f"The arcs into {listed(fitted)} may be spurious: {self.name} rewards a group of rows that is "
                "too small or too uniform to show any variance. Merge rare states, or bin the continuous columns."
            )


def _entry(name: str, cls: type) -> ScoreEntry:
    return ScoreEntry(name, "mixed", lambda table, _: ConditionalGaussian(table, name, cls), cls)


ENTRIES = (
    _entry("bic-cg", structure_score.BICCondGauss),
    _entry("aic-cg", structure_score.AICCondGauss),
    _entry("ll-cg", structure_score.LogLikelihoodCondGauss),
)
