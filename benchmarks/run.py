"""Run the named benchmarks, or all of them: python benchmarks/run.py [NAME ...]"""

import importlib
import os
import sys

BENCHMARKS = (
    "accuracy",
    "search",
    "scale",
    "prediction",
    "real_tables",
    "clinical",
    "hidden",
    "series",
    "own_graph",
    "waiting",
    "counting",
    "speed",
    "exact",
    "confidence",
)
# Of a long one, to run alone.
PARTS = (
    "real_tables.prediction",
    "real_tables.likelihood",
    "real_tables.arrows",
    "real_tables.samples",
    "real_tables.recognition",
    "clinical.effects",
    "clinical.centres",
    "clinical.studies",
    "clinical.groups",
    "clinical.designs",
    "hidden.structure",
    "hidden.effects",
    "hidden.speed",
    "series.links",
    "series.unrelated",
    "series.sorted_rows",
    "series.forecasts",
    "series.effects",
    "series.size",
    "own_graph.checks",
    "own_graph.pages",
    "waiting.calls",
    "waiting.settling",
    "waiting.size",
)

if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy or R loads
    names = (*BENCHMARKS, *PARTS)
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"No benchmark is named {', '.join(sorted(unknown))}. Choose from: {', '.join(names)}.")
    for name in sys.argv[1:] or BENCHMARKS:
        importlib.import_module(name).run()
