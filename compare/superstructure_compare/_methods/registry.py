"""The learners that a study can name."""

import inspect
import pkgutil
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pgmpy.base import DAG, PDAG

from pgmpy_superstructure import COS, PERM

from .._calls import Call
from .._metrics.marks import marks_of
from .._sources.tables import MANY_VALUES
from . import learners
from .learners import SCORES, Learned, Sample
from .tigramite import pcmci_plus

STUDYS_SCORE = "the study's"


class Method(NamedTuple):
    learn: Callable[..., Learned]  # from a Sample
    origin: str  # whose learner it is
    score: str = STUDYS_SCORE  # what it maximises, in words, unless its parameters say otherwise
    needs_r: bool = False
    skeleton: str = ""  # methods with the same one run together
    warms_up: bool = True  # its first run starts R or compiles
    definition: str | None = None  # the text that it was resolved from

    @property
    def is_built_in_with_parameters(self) -> bool:
        call = Call.parse(self.definition or "")
        return call.name in BUILT_IN and bool(call.parameters)


def _in_r(learn: Callable[..., Learned], score: str = STUDYS_SCORE, skeleton: str = "") -> Method:
    return Method(learn, "bnlearn", score, needs_r=True, skeleton=skeleton)


def _ours(learn: Callable[..., Learned], score: str = STUDYS_SCORE) -> Method:
    return Method(learn, "pgmpy-superstructure", score)


_NO_SCORE = "None (independence tests)"
HYBRIDS = {
    f"{search}+{restrict}": _in_r(partial(learners.hybrid, search, restrict), skeleton=restrict)
    for suffix in ("", "-backtracking")
    for search in ("hc", "tabu")
    for restrict in (f"{name}{suffix}" for name in ("gs", "fast.iamb", "mmpc", "si.hiton.pc"))
}
PAPER_METHODS = {
    "paper-os": _ours(learners.paper_os, "BIC"),
    "paper-cos": _ours(partial(learners.paper_search, COS, "dp", False), "BIC"),
    "paper-cos+": _ours(partial(learners.paper_search, COS, "dp", True), "BIC"),
    "paper-perm": _ours(partial(learners.paper_search, PERM, "swap", False), "BIC"),
    "paper-perm+": _ours(partial(learners.paper_search, PERM, "swap", True), "BIC"),
    "paper-mmhc": _ours(partial(learners.paper_mmhc, False), "BIC"),
    "paper-mmhc+": _ours(partial(learners.paper_mmhc, True), "BIC"),
    "paper-hc": _ours(learners.paper_hc, "BIC"),
}
_AUTO = "“auto” (chosen for the table, with a sparse prior)"
_FLOP = "Gaussian BIC, by default with twice its penalty"
BUILT_IN = {
    **HYBRIDS,
    **{search: _in_r(partial(learners.bnlearn, search)) for search in ("hc", "tabu", "mmhc", "h2pc", "structural.em")},
    "pc.stable": _in_r(learners.pc_stable, _NO_SCORE),
    "flop": Method(learners.flop, "flopsearch", _FLOP),
    "flop-20": Method(partial(learners.flop, restarts=20), "flopsearch", _FLOP),
    "flop-normal-scores": Method(partial(learners.on_normal_scores, learners.flop), "flopsearch", _FLOP),
    "tabu-normal-scores": _in_r(partial(learners.on_normal_scores, partial(learners.bnlearn, "tabu")), "Gaussian BIC"),
    "cos-auto": _ours(partial(learners.ours_auto, COS), _AUTO),
    "perm-auto": _ours(partial(learners.ours_auto, PERM), _AUTO),
    "analyze": _ours(learners.ours_analyze, _AUTO),
    "boss-fci": Method(learners.boss_fci, "tetrad-port", "Gaussian BIC with twice its penalty, and tests"),
    "pcmci+": Method(pcmci_plus, "tigramite", _NO_SCORE),
    "pgmpy-hc": Method(learners.pgmpy_hc, "pgmpy", warms_up=False),
    "pgmpy-pc": Method(learners.pgmpy_pc, "pgmpy", _NO_SCORE, warms_up=False),
    "cos": _ours(partial(learners.ours, COS)),
    "perm": _ours(partial(learners.ours, PERM)),
    **PAPER_METHODS,
}
USERS = Method(learners.users, "Your own", "Its own", warms_up=False)


def resolve(method: Any) -> Method:
    """From a name or module:function, either with parameters, or from a callable or an estimator."""
    if not isinstance(method, str):
        return _users(method, {}, repr(method))
    name, parameters = Call.parse(method)
    if ":" in name:
        return _users(_imported(name), parameters, method)._replace(definition=method)
    if name not in BUILT_IN:
        raise ValueError(f"No method is named {name!r}. Give module:function, or one of: {', '.join(BUILT_IN)}.")
    if parameters and name in PAPER_METHODS:
        raise ValueError(
            f"{name} keeps to the paper's settings, so it takes no parameters. Use cos or perm for others."
        )
    built_in = BUILT_IN[name]
    return built_in._replace(learn=partial(built_in.learn, **parameters), definition=method)


def _users(learner: Any, parameters: dict[str, Any], label: str) -> Method:
    is_estimator = hasattr(learner, "fit")
    is_class = inspect.isclass(learner)
    if not is_estimator and (is_class or not callable(learner)):
        raise ValueError(
            f"{label} is no method. Give a function from a DataFrame to a graph, or an estimator whose fit sets "
            "causal_graph_, as those of pgmpy.causal_discovery do."
        )
    try:
        if is_estimator:
            inspect.signature(learner if is_class else type(learner)).bind_partial(**parameters)
        else:
            inspect.signature(learner).bind("the table", **parameters)
    except TypeError as error:
        raise ValueError(f"{label} cannot be called so: {error}. Correct its parameters.") from None
    except ValueError:  # a compiled function may have no signature
        pass
    return USERS._replace(learn=partial(learners.users, learner, **parameters))


def _imported(name: str) -> Any:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"The method {name}: {error}. Give module:function, importable from this folder.") from None


def require_score(score: str) -> None:
    if score not in SCORES:
        raise ValueError(f"score={score!r} is not known. Choose one of: {', '.join(SCORES)}.")


def run_method(method: Any, data: pd.DataFrame, score: str = "bdeu") -> DAG | PDAG:
    """Run one method in this process. It is anything that a study takes, such as "tabu(score=bic)".

    A column of more than 20 different floats is a measurement. All others are categories.
    A method that leaves edges open gives a PDAG.
    """
    require_score(score)
    kinds = {name: _kind_of(cells) for name, cells in data.items()}
    learned = resolve(method).learn(Sample(data.astype(kinds), score))
    if not learned.is_pdag:
        dag = DAG()
        dag.add_nodes_from(data.columns)
        dag.add_edges_from(learned.arcs)
        return dag
    marks = marks_of(learned.arcs)
    # A learner's own PDAG lists its arcs in the order of the hash seed.
    open_edges = [tuple(sorted(edge, key=data.columns.get_loc)) for edge, arc in marks.items() if arc is None]
    pdag = PDAG([arc for arc in marks.values() if arc], open_edges)
    pdag.add_nodes_from(data.columns)
    return pdag


def _kind_of(cells: pd.Series) -> Any:
    if cells.dtype.kind not in "iuf" or cells.nunique() <= MANY_VALUES:
        return "category"
    if cells.dtype.kind == "f":
        return float
    warnings.warn(
        f"Column {cells.name!r} has over {MANY_VALUES} different integers, which are read as categories. "
        'Say which they are with .astype(float) or .astype("category").',
        stacklevel=3,
    )
    return "category"
