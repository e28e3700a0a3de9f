"""How each column is headed and printed. CSV files keep the keys and the full numbers."""

from typing import Any, NamedTuple

import pandas as pd

MISSING = "\N{EN DASH}"
_P_VALUE = "p-value"


class Column(NamedTuple):
    heading: str
    number_format: str = ""  # empty for text

    def show(self, value: Any) -> str:
        if pd.isna(value):
            return MISSING
        if self.number_format == _P_VALUE:
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        return format(value, self.number_format) if self.number_format else " ".join(str(value).split())


_COUNT, _SCORE = ",.0f", "z,.1f"
COLUMNS = {
    "network": Column("Network"),
    "n_samples": Column("Rows", _COUNT),
    "method": Column("Method"),
    "planned": Column("Planned", _COUNT),
    "ok": Column("Succeeded", _COUNT),
    "failed": Column("Failed", _COUNT),
    "pending": Column("Not yet run", _COUNT),
    "status": Column("Status"),
    "runs": Column("Runs", _COUNT),
    "reason": Column("Reason"),
    "setting": Column("Setting"),
    "package": Column("Package"),
    "value": Column("Value"),
    "version": Column("Version"),
    "origin": Column("From"),
    "score": Column("Score"),
    "definition": Column("Runs as"),
    "n_arcs": Column("Edges", ",.1f"),
    "critical_difference": Column("Critical difference", ".2f"),
    "bdeu": Column("BDeu", _SCORE),
    "bic": Column("BIC", _SCORE),
    "heldout_loglik": Column("Held-out log-lik.", ".3f"),
    "shd": Column("SHD", ",.1f"),
    "sid": Column("SID", ",.1f"),
    "false_arcs": Column("False arcs", ",.1f"),
    "ser": Column("SER", ".3f"),
    "precision": Column("Precision", ".2f"),
    "recall": Column("Recall", ".2f"),
    "cause_precision": Column("Precision of causes", ".2f"),
    "cause_recall": Column("Recall of causes", ".2f"),
    "super_structure_recall": Column("Super-structure recall", ".2f"),
    "seconds": Column("Seconds", ",.3f"),
    "nodes": Column("Nodes", _COUNT),
    "arcs": Column("Arcs", _COUNT),
    "parameters": Column("Parameters", _COUNT),
    "mean_blanket": Column("Mean blanket", ".2f"),
    "published_nodes": Column("Paper's nodes", _COUNT),
    "published_arcs": Column("Paper's arcs", _COUNT),
    "published_parameters": Column("Paper's parameters", _COUNT),
    "published_mean_blanket": Column("Paper's blanket", ".2f"),
    "procedure": Column("Procedure"),
    "replicates": Column("Samples", _COUNT),
    "published_mean": Column("Paper's mean", _SCORE),
    "published_sd": Column("Paper's SD", _SCORE),
    "mean": Column("Our mean", _SCORE),
    "sd": Column("Our SD", _SCORE),
    "z": Column("z", "+z.2f"),
    "relative_difference": Column("Difference", "+z.2%"),
    "verdict": Column("Verdict"),
    "comparison": Column("Comparison"),
    "ranked": Column("Samples ranked", _COUNT),
    "published_rank_difference": Column("Paper's rank difference", "+z.2f"),
    "rank_difference": Column("Ours (inferred)", "+z.2f"),
    "published_p": Column("Paper's p", ".2f"),
    "measure": Column("Measure"),
    "other": Column("Against"),
    "pairs": Column("Pairs", _COUNT),
    "wins": Column("Wins", _COUNT),
    "ties": Column("Ties", _COUNT),
    "losses": Column("Losses", _COUNT),
    "mean_difference": Column("Mean difference", "+z,.3f"),
    "p": Column("p", _P_VALUE),
    "holm_p": Column("Holm p", _P_VALUE),
    "effect": Column("Effect", "+z.2f"),
    "outcome": Column("Outcome"),
    "better": Column("Better than", _COUNT),
    "level": Column("No clear difference", _COUNT),
    "worse": Column("Worse than", _COUNT),
    "untested": Column("Too few samples", _COUNT),
    "mean_degree": Column("Mean degree", "g"),
    "rank": Column("Rank", _COUNT),
    "place": Column("Our place", _COUNT),
    "published_place": Column("Paper's place", _COUNT),
    "mean_rank": Column("Mean rank", ".2f"),
    "firsts": Column("Cells ranked first", _COUNT),
}
