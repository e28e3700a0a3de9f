"""Analyse a clinical trial's table as it is, then compare learners. Run it with `make demo`."""

import shutil
import subprocess
from pathlib import Path

from superstructure_compare import medical_study

OUTPUT = Path("demo-output")


def run(command: str) -> None:
    print(f"\n$ {command}", flush=True)
    subprocess.run(command.split(), cwd=OUTPUT, check=True)


def show_pbc() -> None:
    print("pbc: the 312 randomised patients of the Mayo Clinic's trial of D-penicillamine, from R's survival package")
    export = 'write.csv(subset(survival::pbc, !is.na(trt)), "pbc.csv", row.names = FALSE)'
    subprocess.run(["Rscript", "--vanilla", "-e", export], cwd=OUTPUT, check=True)
    outcome = "--survival-time time --event status=2 --target time"  # 2 is a death, and a transplant competes with it
    treatment = "--treatment trt --randomised trt"  # 1 is the drug, and 2 the placebo
    run(f"superstructure analyze pbc.csv --out results {outcome} {treatment} --root age --root sex")
    run("superstructure predict results pbc.csv --target time --keep id --out predictions.csv")
    run("superstructure query results time --given stage=4 --given bili=5")
    print(f"\nOpen {OUTPUT / 'results' / 'report.html'}.\n")


def show_comparison() -> None:
    folder, replicates = OUTPUT / "comparison", 10
    methods = ["hc+gs-backtracking", "hc+fast.iamb-backtracking", "hc+mmpc-backtracking", "tabu", "perm", "perm-auto"]
    print(f"asia: bnlearn's learners and PERM on the same {replicates} samples of 1,000 rows\n", flush=True)
    shutil.rmtree(folder, ignore_errors=True)  # an earlier demo's study would resume, with nothing left to run
    study = medical_study(folder, networks=["asia"], methods=methods, replicates=replicates, show_progress=False)
    print(f"  {'learner':<27}{'BDeu':>9}{'SHD':>6}")
    for method, bdeu, shd in study.results.groupby("method")[["bdeu", "shd"]].mean().loc[methods].itertuples():
        print(f"  {method:<27}{bdeu:>9.1f}{shd:>6.1f}")
    print("\n  These are means. A higher BDeu is better, and so is a lower SHD, the distance from the true graph.")
    print(f"  The report has the tests and figures: {folder / 'report.html'}")


def main() -> None:
    OUTPUT.mkdir(exist_ok=True)
    show_pbc()
    show_comparison()


if __name__ == "__main__":
    main()
