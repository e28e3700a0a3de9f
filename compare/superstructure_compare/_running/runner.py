"""Run what a study's folder still lacks."""

import platform
import warnings
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import joblib
from tqdm.auto import tqdm

from .._methods import bnlearn
from .._study.design import Settings, reference_of, sizes_of, weakness
from .._study.journal import Journal, open_journal, stored_study
from .backends import Cluster, Local
from .jobs import Job, failures_of_trial
from .plan import Plan, require_whole
from .worker import Worker, WorkerLost

_PACKAGES = ("pgmpy-superstructure", "pgmpy", "numpy", "pandas", "scipy", "numba")
_AUTO_METHODS = ("cos-auto", "perm-auto")


def run_plan(
    plan: Plan,
    folder: Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = 3600,
    redo: Sequence[str] = (),
    show_progress: bool = True,
    reference: str | None = None,
) -> None:
    redo = [redo] if isinstance(redo, str) else list(redo)
    _check_options(plan, workers, scheduler, timeout, redo)
    stored = stored_study(folder)
    settings = plan.settings(stored.settings if stored else None, redo)
    reference_of(settings, reference)
    needs_r = any(method.needs_r for method in plan.methods.values())
    with Local(workers or joblib.cpu_count()) if scheduler is None else Cluster(scheduler) as backend:
        versions = backend.with_worker(partial(_ask_versions, needs_r))
        if problem := versions.pop("problem", None):
            warnings.warn(f"{problem} The other methods run; repeat with redo=failed afterwards.", stacklevel=4)
        known = stored.settings["definitions"].values() if stored else []
        new = [name for name, method in plan.methods.items() if method.definition not in known]
        runnable = [name for name in new if not (problem and plan.methods[name].needs_r)]
        _try_parameters(plan, settings, runnable, backend, timeout)
        if caution := weakness(settings, len(settings["methods"])):
            warnings.warn(caution, stacklevel=4)

        with open_journal(folder, stored, settings, versions) as journal:
            done = journal.drop(redo, list(plan.networks), list(plan.methods))
            jobs = list(plan.jobs(settings, done, timeout))
            if stored is not None:
                _warn_of_earlier_auto(stored.settings, done, jobs)
            _run(jobs, len(done), backend, journal, show_progress)


def _check_options(
    plan: Plan, workers: int | None, scheduler: str | None, timeout: float | None, redo: list[str]
) -> None:
    if workers is not None:
        require_whole("workers", workers, 1)
        if scheduler is not None:
            raise ValueError("Give workers or scheduler, not both: a cluster has its own workers.")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be seconds above 0, not {timeout!r}.")
    if unknown := [name for name in redo if name not in plan.methods and name != "failed"]:
        raise ValueError(f"redo names {unknown}. Choose from 'failed' and the study's methods: {list(plan.methods)}.")


def _try_parameters(
    plan: Plan, settings: Settings, names: list[str], backend: Local | Cluster, timeout: float | None
) -> None:
    """Only a learner knows its parameters. Those that fail on a part of every network are refused."""
    methods = {name: plan.methods[name] for name in names if plan.methods[name].is_built_in_with_parameters}
    reasons: dict[str, str] = {}
    for network in plan.networks:
        if not methods:
            return
        job = plan.job(network, min(sizes_of(settings, network)), 0, methods, timeout)
        reasons = backend.with_worker(partial(failures_of_trial, job))
        methods = {name: methods[name] for name in reasons}
    if reasons:
        failures = "; ".join(f"{name} ({reason.rstrip('.')})" for name, reason in reasons.items())
        raise ValueError(f"These run on none of the networks and tables: {failures}. Correct them, or leave them out.")


def _warn_of_earlier_auto(stored: Settings, done: set[tuple], jobs: list[Job]) -> None:
    """Before format 3, "auto" had another score for categories."""
    with_earlier_rows = {key[-1] for key in done if key[-1] not in stored["definitions"]}
    to_run = {name for job in jobs for name, method in job.methods.items() if method.definition in _AUTO_METHODS}
    if mixed := sorted(with_earlier_rows & to_run):
        warnings.warn(
            f'The stored rows of {" and ".join(mixed)} are from an earlier release, whose "auto" differed. '
            "So that all rows are of one method, redo them.",
            stacklevel=5,
        )


def _run(jobs: list[Job], n_done: int, backend: Local | Cluster, journal: Journal, show_progress: bool) -> None:
    total = n_done + sum(len(job.methods) for job in jobs)
    reported = set()
    for row, arcs in tqdm(backend.runs(jobs), total=total, initial=n_done, unit=" runs", disable=not show_progress):
        journal.add(row, arcs)
        kind_of_failure = row["method"], row["network"], row["status"]
        if row["status"] != "ok" and kind_of_failure not in reported:
            reported.add(kind_of_failure)
            warnings.warn(
                f"{row['method']} failed on {row['network']}, {row['n_samples']:,} rows: {row['reason']}", stacklevel=5
            )


def _versions(needs_r: bool) -> dict[str, str]:
    found = {"python": platform.python_version(), **{package: version(package) for package in _PACKAGES}}
    try:
        return found | (bnlearn.versions() if needs_r else {})
    except bnlearn.RUnavailable as error:
        return found | {"problem": str(error)}


def _ask_versions(needs_r: bool, worker: Worker) -> dict[str, str]:
    try:
        return worker.call(lambda: _versions(needs_r))
    except WorkerLost as loss:
        return worker.call(lambda: _versions(False)) | {"problem": f"R does not start: {loss.args[1]}."}
