"""The two papers' studies, and a user's own."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ._methods.registry import HYBRIDS, PAPER_METHODS, Method, resolve
from ._running.plan import Plan
from ._running.runner import run_plan
from ._sources.networks import RandomNetworks
from ._sources.sources import Source, source_of
from ._sources.tables import is_with_truth, name_of_file, table_of
from ._study.folder import Study, gaps_in, load_study

MEDICAL_NETWORKS = ("asia", "child", "hepar2", "diabetes")
MEDICAL_METHODS = (*HYBRIDS, "hc", "tabu", "mmhc", "h2pc", "pgmpy-hc", "cos", "perm", "cos-auto", "perm-auto")
# The slowest methods outside the paper's own procedure get fewer replicates. On DIABETES, bnlearn's
# unconstrained hill climbing under BDeu did not finish one sample in ten minutes.
_SLOW_EXTRAS = {
    "child": {"pgmpy-hc": 5},
    "hepar2": {"pgmpy-hc": 2},
    "diabetes": {
        **dict.fromkeys(("pgmpy-hc", "h2pc", "hc", "tabu"), 0),
        **dict.fromkeys(("mmhc", "hc+si.hiton.pc", "tabu+si.hiton.pc"), 2),
        **dict.fromkeys(("hc+gs", "tabu+gs"), 20),
        **dict.fromkeys(("cos-auto", "perm-auto"), 10),
    },
}
_OS_REPLICATES_FROM_18_NODES = 5

Folder = str | os.PathLike[str]


class Running(TypedDict, total=False):
    """How a study runs. None of this is among the settings that a folder must match."""

    workers: int | None
    scheduler: str | None
    timeout: float | None
    redo: Sequence[str]
    show_progress: bool
    reference: str | None


def medical_study(
    out: Folder,
    *,
    networks: Sequence[str] = MEDICAL_NETWORKS,
    methods: Any = MEDICAL_METHODS,
    replicates: int = 50,
    seed: int = 0,
    **running: Unpack[Running],
) -> Study:
    """Dünder, Cengiz and Koç's comparison of hybrids, with COS and PERM beside them. See `run_study`."""
    names = ["hepar2" if name.lower() == "hepar" else name.lower() for name in _named("networks", networks)]
    if unknown := [name for name in names if name not in MEDICAL_NETWORKS]:
        raise ValueError(f"The medical study has {', '.join(MEDICAL_NETWORKS)}, not {unknown}. Use `run` for others.")
    if methods is MEDICAL_METHODS and Path(out, "study.json").exists():
        stored = load_study(out).settings["methods"]
        methods = stored if stored == [name for name in methods if not name.endswith("-auto")] else methods
    plan = Plan(
        "medical", _networks(names), _methods(methods), [1_000], replicates, seed, "bdeu", limits=_medical_limits
    )
    return _run(plan, out, running)


def _medical_limits(network: str, description: dict[str, Any]) -> dict[str, int]:
    return _SLOW_EXTRAS.get(network, {})


def synthetic_study(
    out: Folder,
    *,
    nodes: Sequence[int] = (6, 10, 14, 18, 20),
    degrees: Sequence[float] = (1, 1.5, 2, 2.5, 3),
    n_samples: int | Sequence[int] = (500, 1_000, 5_000, 10_000),
    methods: Any = tuple(PAPER_METHODS),
    replicates: int = 30,
    seed: int = 0,
    **running: Unpack[Running],
) -> Study:
    """Perrier, Imoto and Miyano's study, with a new random network for each replicate. See `run_study`."""
    sources = {f"n{n}-m{degree:g}": RandomNetworks(int(n), float(degree)) for n in nodes for degree in degrees}
    sizes = _sizes(n_samples)
    plan = Plan("synthetic", dict(sources), _methods(methods), sizes, replicates, seed, "bic", limits=_synthetic_limits)
    return _run(plan, out, running)


def _synthetic_limits(network: str, description: dict[str, Any]) -> dict[str, int]:
    return {"paper-os": _OS_REPLICATES_FROM_18_NODES} if description["nodes"] >= 18 else {}


def run_study(
    out: Folder,
    networks: Any = (),
    methods: Any = (),
    *,
    tables: Any = (),
    n_samples: int | Sequence[int] | None = None,
    replicates: int | None = None,
    score: str = "bdeu",
    seed: int = 0,
    shuffle: bool = False,
    **running: Unpack[Running],
) -> Study:
    """Run every method on the same seeded samples of every network, and write the report.

    A folder resumes, and grows by any method, network, table, size or replicates that it lacks. No row changes.

    Parameters
    ----------
    out : str or path
        The folder for the results and the report.
    networks : list or dict
        Names, BIF files or pgmpy models; a dict gives them your own names.
    methods : list or dict
        Names or "module:function", either with parameters, as in "tabu(score=bic)"; callables from a DataFrame to a DAG
        or PDAG; or estimators of `pgmpy.causal_discovery`. A dict gives them your own names.
    tables : list or dict
        Files or DataFrames of real data. Each replicate holds out a fifth of the rows, and measures their likelihood.
        A pair of a table and its true graph also gets the distances from that graph.
    n_samples : int or list of int, optional
        Rows to learn from. By default the folder's own; else 1,000 of a network, and four fifths of a table.
    replicates : int, optional
        By default the folder's own, or else 10.
    score : str
        What the named methods maximise on categories: "bdeu" or "bic". Every graph of them is measured by both.
    seed : int
        The same seed gives the same samples.
    shuffle : bool
        Put each sample's columns in random order. A sample with measurements always is.
    workers : int, optional
        Local processes; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    timeout : float or None
        Seconds for one run, by default 3600. A run that overstays is recorded as such.
    redo : list of str
        Methods whose stored rows are dropped and run again; "failed" stands for every row that is not ok.
    show_progress : bool
        Show a bar while the runs go on.
    reference : str, optional
        The method that the report tests the others against; by default the study's first.
    """
    chosen = _methods(methods)
    sources = _networks(networks)
    for name, table in _named("tables", tables).items():
        if name in sources:
            raise ValueError(f"A network and a table are both named {name!r}. Rename one.")
        sources[name] = table_of(name, table)
    return _run(Plan("custom", sources, chosen, _sizes(n_samples), replicates, seed, score, shuffle), out, running)


def _run(plan: Plan, out: Folder, running: Running) -> Study:
    from ._report import build_report  # worker processes import this module, and have no use for Matplotlib

    run_plan(plan, Path(out), **running)
    build_report(out, reference=running.get("reference"))
    study = load_study(out)
    for gap in gaps_in(study):
        warnings.warn(gap, stacklevel=3)
    return study


def _sizes(n_samples: int | Sequence[int] | None) -> list[int] | None:
    if n_samples is None:
        return None
    return list(dict.fromkeys(n_samples)) if isinstance(n_samples, Iterable) else [n_samples]


def _methods(methods: Any) -> dict[str, Method]:
    return {name: resolve(method) for name, method in _named("methods", methods).items()}


def _networks(networks: Any) -> dict[str, Source]:
    return {name: source_of(source) for name, source in _named("networks", networks).items()}


def _named(option: str, items: Any) -> dict[str, Any]:
    if isinstance(items, Mapping):
        pairs = list(items.items())
    else:
        items = items if isinstance(items, list | tuple) else [items]
        pairs = [(_own_name(option, item, place), item) for place, item in enumerate(items, 1)]
    names = [name for name, _ in pairs]
    for name in names:
        if not isinstance(name, str) or not name.strip() or not name.isprintable() or names.count(name) > 1:
            raise ValueError(f"{option} needs distinct names of one line each, unlike {name!r}. Name them in a dict.")
    return dict(pairs)


def _own_name(option: str, item: Any, place: int) -> str:
    if option == "tables":
        item = item[0] if is_with_truth(item) else item
        return name_of_file(item) if isinstance(item, str | os.PathLike) else f"table{place}"
    if option == "networks" and isinstance(item, str | os.PathLike):
        return Path(item).name.removesuffix(".gz").removesuffix(".bif")
    return item if isinstance(item, str) else getattr(item, "__name__", f"{option[:-1]}{place}")
