"""Every named score. Nothing else in the package knows one by its name."""

from .discrete import scores as discrete
from .gaussian import scores as gaussian
from .mixed import conditional_gaussian

SCORES = {entry.name: entry for entry in (*discrete.ENTRIES, *gaussian.ENTRIES, *conditional_gaussian.ENTRIES)}
DEFAULT_SCORES = {"discrete": SCORES["bic-d"], "continuous": SCORES["bic-g"], "mixed": SCORES["bic-cg"]}
