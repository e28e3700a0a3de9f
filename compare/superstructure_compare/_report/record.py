"""The section that every report ends with: what was run, what failed, and with which packages."""

from .._study.design import weakness
from .document import Finding, Section, Table, counted, frame_of, listed
from .methods import methods_table
from .runs import Runs

_MEANS = (
    "bdeu bic heldout_loglik shd sid false_arcs ser precision recall cause_precision cause_recall "
    "super_structure_recall seconds n_arcs"
)


def record_section(runs: Runs, left_out: list[str]) -> Section:
    """`left_out` are the methods that the report was asked not to show."""
    summary = runs.summary
    short = summary[summary["ok"] < runs.settings["replicates"]]
    failures = runs.failed.groupby(["network", "n_samples", "method", "status", "reason"]).size()
    methods = methods_table(runs)
    tables = [
        methods,
        Table(
            "summary",
            "Means over the successful runs",
            summary.loc[
                summary["method"].isin(runs.methods), ["network", "n_samples", "method", "ok", *_MEANS.split()]
            ],
            "SHD and SER compare CPDAGs; precision and recall are of the skeleton; a claimed cause is right if it is "
            "an ancestor; the held-out log-likelihood is per row. Means over different numbers of runs are of "
            "different samples: compare those in pairs.",
        ),
        Table(
            "replicates",
            f"Methods with fewer than {counted(runs.settings['replicates'], 'result')}",
            short[["network", "n_samples", "method", "planned", "ok", "failed", "pending"]],
        ),
        Table("failures", "Failed runs", failures.reset_index(name="runs")),
        _settings(runs),
        _versions(runs),
    ]
    introduction = "Every method saw the same seeded samples, and one scorer measured every graph."
    findings = _findings(runs, methods)
    if left_out:
        findings.append(
            Finding("Left out", f"The study also ran {listed(left_out)}. Tests and ranks are of the others alone.")
        )
    return Section("Runs and settings", introduction, findings, tables)


def _findings(runs: Runs, methods: Table) -> list[Finding]:
    summary, findings = runs.summary, []
    if pending := summary["pending"].sum():
        text = f"{pending:,} of {counted(summary['planned'].sum(), 'planned run')} have not been made."
        findings.append(Finding("Unfinished study", f"{text} Every finding is provisional.", is_warning=True))
    if len(runs.failed):
        text = (
            f"{len(runs.failed):,} of {counted(len(runs.study.results), 'run')} failed, in "
            f"{listed(runs.failed['method'].unique())}. Means and tests leave them out, which can flatter a method. "
            f"The most frequent reason: {runs.failed['reason'].mode()[0]}"
        )
        findings.append(Finding("Failures", text, is_warning=True))
    if len(older := runs.ok[runs.ok["heldout_loglik"].isna()]):
        text = f"An earlier release stored none for {counted(len(older), 'run')} of {listed(older['method'].unique())}."
        findings.append(Finding("Held-out log-likelihood", f"{text} To measure it, redo them.", is_warning=True))
    if caution := weakness(runs.settings, _fewest_rivals(runs)):
        findings.append(Finding("Design", caution, is_warning=True))
    text = f"{counted(len(runs.ok), 'run')} succeeded, with {counted(runs.settings['replicates'], 'replicate')} planned"
    if len(reduced := summary[summary["planned"] < runs.settings["replicates"]]):
        text += f" (fewer for {listed(reduced['method'].unique())} on some networks)"
    return [
        *findings,
        *_about_scores(runs, methods),
        Finding("Runs", f"{text} for each network, sample size and method."),
    ]


def _fewest_rivals(runs: Runs) -> int:
    """The methods in the smallest family of tests. Only those with results are tested."""
    n_methods = runs.ok.groupby(["network", "n_samples"])["method"].nunique()
    return min(n_methods[n_methods > 1], default=1)


def _about_scores(runs: Runs, methods: Table) -> list[Finding]:
    """The papers' studies fix their scores. In a user's own, they decide who wins as much as the searches do."""
    if runs.settings["kind"] != "custom" or not runs.methods:
        return []
    by_score = methods.frame.groupby("score", sort=False)["method"]
    return [Finding("Scores", " ".join(f"{listed(names)}: {score}." for score, names in by_score))]


def _settings(runs: Runs) -> Table:
    shown = {name: value for name, value in runs.settings.items() if name not in ("fewer_replicates", "definitions")}
    rows = (
        {"setting": name, "value": ", ".join(map(str, value)) if isinstance(value, list | dict) else str(value)}
        for name, value in shown.items()
    )
    return Table("settings", "Settings", frame_of(rows, "setting value"))


def _versions(runs: Runs) -> Table:
    used = runs.study.versions
    rows = (
        {"package": package, "version": ", ".join(dict.fromkeys(each[package] for each in used if package in each))}
        for package in dict.fromkeys(package for each in used for package in each)
    )
    return Table("versions", "Versions", frame_of(rows, "package version"))
