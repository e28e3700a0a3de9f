"""A folder holds one run whole, whatever happens to the writer, and the user's own files stay."""

import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from internals import publish
from pgmpy.base import DAG

from pgmpy_superstructure import InputError, analyze, export_network, fit_network, save_model

OLD = {"edges.csv": "old", "model.json": "old", "strengths.csv": "old"}
NEW = {"edges.csv": "new", "model.json": "new", "report.html": "new"}

# For each line of its input, a child writes the new run and is killed at its n-th change to the file system.
KILLED_WRITER = f"""
import itertools, os, signal, sys
from pathlib import Path
from pgmpy_superstructure._io.folder import publish

for line in sys.stdin:
    last, folder = line.rstrip().split(" ", 1)
    if os.fork() == 0:
        steps = itertools.count()
        def die_in_time(event, arguments):
            if event in ("os.rename", "os.symlink", "os.remove", "os.mkdir", "os.rmdir") and next(steps) == int(last):
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(die_in_time)
        publish(Path(folder), {NEW!r}, False, {list(OLD)!r})
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def run_in(folder):
    return {name: (folder / name).read_text() for name in OLD | NEW if (folder / name).exists()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step_leaves_one_run_whole(tmp_path):
    left = []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILLED_WRITER], **pipes) as writer:
        for step in itertools.count():
            folder = tmp_path / str(step)
            publish(folder, OLD, overwrite=False)
            print(step, folder, file=writer.stdin, flush=True)
            status = int(writer.stdout.readline())
            left.append(run_in(folder))
            publish(folder, NEW, False, OLD)  # the next run needs no overwrite
            assert run_in(folder) == NEW and not any(path.is_symlink() for path in folder.iterdir())
            if status == 0:
                break
            assert status == -signal.SIGKILL
    assert [run for run, _ in itertools.groupby(left)] == [OLD, NEW]


def test_runs_at_once_leave_one_of_them(tmp_path):
    runs = [dict.fromkeys(files, str(number)) for number, files in enumerate([OLD, NEW] * 4)]
    with ThreadPoolExecutor(len(runs)) as pool:
        list(pool.map(lambda run: publish(tmp_path, run, False, OLD | NEW), runs))
    assert run_in(tmp_path) in runs


WARDS = pd.DataFrame({"ward": list("abc") * 30, "icu": [False, True, False] * 30})
WRITERS = {
    "report.html": lambda folder, **options: analyze(WARDS, n_replicates=0).save(folder, **options),
    "model.json": lambda folder, **options: save_model(fit_network(DAG([("ward", "icu")]), WARDS), folder, **options),
    "graph.dot": lambda folder, **options: export_network(DAG([("ward", "icu")]), folder / "graph.dot", **options),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_file_of_the_users_is_replaced_only_when_asked(name, is_edited, tmp_path):
    write = WRITERS[name]
    if is_edited:
        write(tmp_path)
        write(tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=rf"{name}.*overwrite=True"):
        write(tmp_path)
    assert (tmp_path / name).read_text() == "mine"
    write(tmp_path, overwrite=True)
    assert "ward" in (tmp_path / name).read_text("utf-8")
