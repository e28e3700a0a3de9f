"""Every named score. Nothing else in the package knows one by its name."""

from .discrete import scores as discrete
from .gaussian import bge
from .gaussian import scores as gaussian
from .mixed import conditional_gaussian, regressions

SCORES = {
    entry.name: entry
    for module in (discrete, gaussian, bge, conditional_gaussian, regressions)
    for entry in module.ENTRIES
}
BIC = "bic"
BIC_SCORES = {"discrete": SCORES["bic-d"], "continuous": SCORES["bic-g"], "mixed": SCORES["bic-cg"]}
AUTO = "auto"
AUTO_SCORES = {"discrete": discrete.BOUNDED_AVERAGED_BDEU, "continuous": SCORES["bic-g"], "mixed": SCORES["bic-mixed"]}
"""Each goes with the sparse prior. docs/benchmarks.md has the comparison that chose them."""
READING_SCORES = AUTO_SCORES | {"discrete": discrete.BOUNDED_QNML}
"""That choose between reading numbers as grades and as categories. Averaged BDeu charges a table far less than BIC
charges a regression, so it would favour categories unfairly."""
