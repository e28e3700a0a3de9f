"""Learn networks from two data sets of the R package bnlearn, then compare learners. Run it with `make demo`."""

import shutil
import subprocess
import time
from pathlib import Path

import pandas as pd
from superstructure_compare import medical_study

from pgmpy_superstructure import hill_climb
from pgmpy_superstructure.causal_discovery import COS, PERM

OUTPUT = Path("demo-output")

# The example on alarm's help page loads the data and builds the true network as `dag`.
EXPORT = """
suppressMessages(library(bnlearn))
data(coronary)
example(alarm, package = "bnlearn", echo = FALSE)
write.csv(coronary, "coronary.csv", row.names = FALSE)
write.csv(alarm, "alarm.csv", row.names = FALSE)
write.csv(arcs(dag), "alarm-true-edges.csv", row.names = FALSE)
"""


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(OUTPUT / f"{name}.csv", dtype=str, keep_default_na=False)


def show_coronary() -> None:
    data = read("coronary")
    print(f"coronary: {data.shape[1]} risk factors for coronary thrombosis in {len(data):,} men (Reinis et al. 1981)")
    print("Searching all DAGs with COS. The first run also compiles the kernels.\n", flush=True)
    result = COS(super_structure="complete", show_progress=False).fit(data).result_
    for variable in data:
        print(f"  {variable:<9} <- {', '.join(sorted(result.dag.predecessors(variable))) or '(no parents)'}")
    proof = "no DAG scores higher" if result.is_optimal else "not proven optimal"
    print(f"\n  Score {result.score:.2f} ({result.scoring_method}): {proof}.")
    print("  Other DAGs may tie with this one, so an arc's direction need not be causal.\n")


def show_alarm() -> None:
    data = read("alarm")
    true_edges = set(map(frozenset, read("alarm-true-edges").to_numpy()))
    print(f"alarm: {len(data):,} rows simulated from a patient-monitoring network (Beinlich et al. 1989)")
    print(f"It has {data.shape[1]} variables and {len(true_edges)} edges, compared here regardless of direction.\n")
    print(f"  {'learner':<14}{'BIC':>12}{'found':>7}{'missed':>8}{'extra':>7}{'seconds':>9}", flush=True)
    learners = {
        "hill climbing": lambda rows: hill_climb(rows, show_progress=False),
        "PERM": lambda rows: PERM(show_progress=False).fit(rows).result_,
        "COS": lambda rows: COS(show_progress=False).fit(rows).result_,
    }
    for name, learn in learners.items():
        learn(data.head(1_000))  # keeps compiling out of the seconds
        start = time.perf_counter()
        result = learn(data)
        seconds = time.perf_counter() - start
        edges = set(map(frozenset, result.dag.edges()))
        found, missed, extra = len(edges & true_edges), len(true_edges - edges), len(edges - true_edges)
        print(f"  {name:<14}{result.score:>12.1f}{found:>7}{missed:>8}{extra:>7}{seconds:>9.1f}", flush=True)
    print(f"\n  A higher BIC is better. COS's result says what it proved:\n  {result}\n")


def show_comparison() -> None:
    folder, replicates = OUTPUT / "comparison", 10
    methods = ["hc+gs-backtracking", "hc+fast.iamb-backtracking", "hc+mmpc-backtracking", "tabu", "cos", "perm"]
    print(f"asia: bnlearn's learners, COS and PERM on the same {replicates} samples of 1,000 rows\n", flush=True)
    shutil.rmtree(folder, ignore_errors=True)  # an earlier demo's study would resume, with nothing left to run
    study = medical_study(folder, networks=["asia"], methods=methods, replicates=replicates, show_progress=False)
    print(f"  {'learner':<27}{'BDeu':>9}{'SHD':>6}")
    for method, bdeu, shd in study.results.groupby("method")[["bdeu", "shd"]].mean().loc[methods].itertuples():
        print(f"  {method:<27}{bdeu:>9.1f}{shd:>6.1f}")
    print("\n  These are means. A higher BDeu is better, and so is a lower SHD, the distance from the true graph.")
    print(f"  The report has the tests and figures: {folder / 'report.html'}")


def main() -> None:
    OUTPUT.mkdir(exist_ok=True)
    subprocess.run(["Rscript", "--vanilla", "-"], input=EXPORT, text=True, cwd=OUTPUT, check=True)
    show_coronary()
    show_alarm()
    print(f"The data are in {OUTPUT}/. To try the command line:")
    print(f"  .env-conda/bin/superstructure learn {OUTPUT}/alarm.csv --out {OUTPUT}/alarm\n")
    show_comparison()


if __name__ == "__main__":
    main()
