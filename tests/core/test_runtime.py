import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from internals import jit
from oracles import BruteForce, discrete_data, gaussian_data, graph_score, textbook_score
from pytest import approx

import pgmpy_superstructure
from pgmpy_superstructure import COS, PERM, hill_climb


def run_python(script, folder=Path(__file__).parents[1], **environment):
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def learn(search, data, scoring_method="bic", **options):
    if search is hill_climb:
        return hill_climb(data, scoring_method=scoring_method, **options)
    learner = search(data)
    learner.estimate(scoring_method, **options)
    return learner.result_


@pytest.mark.parametrize("search", [COS, PERM, hill_climb])
@pytest.mark.parametrize("make", [discrete_data, gaussian_data])
def test_the_same_graph_on_any_number_of_threads(make, search):
    data = make(0, 14, 5000, density=0.25)
    options = {"super_structure": "complete", "max_indegree": 3, "refine": True}
    results = [learn(search, data, n_jobs=n_jobs, **options) for n_jobs in (1, 2, 7, -1, None)]
    assert len({(tuple(result.dag.edges), result.score) for result in results}) == 1


def test_concurrent_calls_do_not_disturb_each_other():
    def edges(seed):
        return list(PERM(discrete_data(seed, 12, 2000, density=0.2)).estimate().edges)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(edges, range(4))) == list(map(edges, range(4)))


@pytest.mark.slow
def test_the_same_graph_for_any_hash_seed():
    script = """
from oracles import digits, discrete_data, mixed_data
from pgmpy_superstructure import COS, PERM, hill_climb

for data in (digits("00 11 " * 20), digits("0000 1111 " * 20), discrete_data(0, 8), mixed_data(60)):
    pairs = {(u, v) for u in data for v in data if u != v}
    print(hill_climb(data, super_structure=pairs).dag.edges)
    for cls in (COS, PERM):
        print(cls(data).estimate(super_structure=pairs, refine=True).edges)
        if "dose" not in data:
            print(cls(data).estimate().edges, sorted(cls(data).estimate(return_type="pdag").edges))
"""
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda seed: run_python(script, PYTHONHASHSEED=seed), "12")
    assert "'dose'" in first
    assert first == second


@pytest.mark.parametrize("search", [COS, PERM, hill_climb])
@pytest.mark.parametrize("super_structure", ["adaptive", "mmpc", "complete"])
def test_no_time_at_all_still_gives_a_graph(super_structure, search):
    data = discrete_data(0)
    with pytest.warns(UserWarning, match="time_limit") as caught:
        result = learn(search, data, super_structure=super_structure, refine=True, time_limit=1e-9)
    score = textbook_score(data, "bic-d")
    assert len(caught) == 1
    assert BruteForce(data, score).admits(result.dag)
    assert result.score == approx(graph_score(score, result.dag))
    assert not result.is_optimal


def test_cos_cut_short_gives_a_good_graph_and_a_bound():
    data, options = gaussian_data(0, 23, density=0.3), {"super_structure": "complete", "max_indegree": 2}
    learn(COS, data.iloc[:, :8], method="dp", time_limit=600, **options)  # compiles
    rival = learn(PERM, data, **options)
    with pytest.warns(UserWarning, match="time_limit"):
        result = learn(COS, data, method="dp", time_limit=1, **options)  # eight million subsets
    assert not result.is_optimal
    assert result.dag.number_of_edges() > 23
    assert result.score == approx(graph_score(textbook_score(data, "bic-g"), result.dag))
    assert result.upper_bound >= max(result.score, rival.score)


@pytest.mark.parametrize("search", [COS, PERM, hill_climb])
@pytest.mark.parametrize("time_limit", [3600, float("inf")])
def test_an_ample_time_limit_changes_nothing(time_limit, search):
    data = discrete_data(0, 8)
    limited, free = learn(search, data, time_limit=time_limit), learn(search, data)
    assert (list(limited.dag.edges), limited.is_optimal) == (list(free.dag.edges), free.is_optimal)


@pytest.mark.slow
def test_ctrl_c_gives_keyboard_interrupt_and_leaves_no_threads():
    script = """
import os, signal, threading
from oracles import discrete_data, gaussian_data
from pgmpy_superstructure import COS, PERM, hill_climb, learn_super_structure

signal.signal(signal.SIGINT, signal.default_int_handler)
tall, dense = discrete_data(0, 40, 50_000, density=0.1), gaussian_data(0, 22, density=0.3)
for data, work in [
    (tall, lambda data: learn_super_structure(data, "mmpc")),
    (tall, lambda data: PERM(data).estimate("bdeu", super_structure="complete", max_indegree=3)),
    (tall, lambda data: hill_climb(data, n_jobs=1)),
    (dense, lambda data: COS(data).estimate(super_structure="complete", max_indegree=2, method="dp")),
]:
    work(data.iloc[:500, :8])  # compiles
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        while True:
            work(data)
    except KeyboardInterrupt:
        timer.join()
        print("interrupted", sum(not thread.daemon for thread in threading.enumerate()))
"""
    assert run_python(script).splitlines() == ["interrupted 1"] * 4


@pytest.mark.slow
def test_works_with_no_writable_cache(tmp_path):
    package = tmp_path / "pgmpy_superstructure"
    shutil.copytree(Path(pgmpy_superstructure.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file where a folder should be stops root too, which permissions do not.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    script = """
import numpy as np, pandas as pd, pgmpy_superstructure
data = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)).cumsum(axis=1))
print(pgmpy_superstructure.__file__, pgmpy_superstructure.hill_climb(data).dag.number_of_edges())
"""
    output = run_python(script, tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home), NUMBA_CACHE_DIR="")
    assert output.strip() == f"{package / '__init__.py'} 1"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.slow
def test_kernels_that_came_with_the_package_need_no_compiling(tmp_path):
    package = tmp_path / "pgmpy_superstructure"
    shutil.copytree(Path(pgmpy_superstructure.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    script = """
import numpy as np, pandas as pd, pgmpy_superstructure
data = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)).cumsum(axis=1))
print(pgmpy_superstructure.hill_climb(data, "bic").dag.number_of_edges())
"""
    run_python(script, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "build"))
    (package / "_core" / "built_kernels").mkdir()
    for file in (tmp_path / "build").rglob("*.nb[ic]"):
        shutil.copy(file, package / "_core" / "built_kernels")
    installed = tmp_path / "installed"
    shutil.copytree(package, installed / package.name, copy_function=shutil.copy)  # with new dates

    assert run_python(script, installed, NUMBA_CACHE_DIR=str(tmp_path / "same")).strip() == "1"
    assert not list((tmp_path / "same").rglob("*.nbc"))
    assert (
        run_python(script, installed, NUMBA_CACHE_DIR=str(tmp_path / "other"), NUMBA_CPU_NAME="generic").strip() == "1"
    )
    assert list((tmp_path / "other").rglob("*.nbc"))


def test_no_output_without_progress_bars(capfd):
    assert COS(discrete_data(0)).estimate(show_progress=False).number_of_edges() > 0
    assert capfd.readouterr() == ("", "")


def test_a_kernel_is_compiled_again_when_an_imported_constant_changes():
    def kernel_with(limit):
        namespace = {"LIMIT": limit}
        exec(compile("def limit(): return LIMIT", __file__, "exec"), namespace)
        return jit.inner_kernel(namespace["limit"]).py_func.__qualname__  # names its file in the cache

    assert kernel_with(1) == kernel_with(1) != kernel_with(2)
