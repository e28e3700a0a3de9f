"""The `superstructure-compare` command."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import superstructure_compare as harness

from ._calls import split_list

app = typer.Typer(
    help="Compare structure learners on samples from known networks, and on real tables.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _list_option(help_text: str) -> Any:
    return typer.Option(metavar="A,B", help=help_text)


_Out = Annotated[
    Path, typer.Option(metavar="DIR", help="Folder for results and report. A study there resumes or grows.")
]
_Methods = Annotated[str | None, _list_option("As in `run`. By default the study's own.")]
_Rows = Annotated[str, _list_option("Rows in a sample.")]
_Replicates = Annotated[int, typer.Option(metavar="N", help="Samples of each network and size.")]
_Seed = Annotated[int, typer.Option(metavar="N", help="Same seed, same samples.")]
_Workers = Annotated[int | None, typer.Option(metavar="N", help="Local processes. By default one for each core.")]
_Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler instead.")]
_Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="End a run that takes longer, and record that.")]
_Redo = Annotated[str | None, _list_option("Drop these methods' rows and run them again; 'failed' for failed rows.")]
_Reference = Annotated[
    str | None, typer.Option(metavar="METHOD", help="Test the other methods against this one. By default the first.")
]


@app.command()
def medical(
    out: _Out,
    networks: Annotated[str, _list_option("Some of the paper's four networks.")] = "asia,child,hepar2,diabetes",
    methods: _Methods = None,
    replicates: _Replicates = 50,
    seed: _Seed = 0,
    workers: _Workers = None,
    scheduler: _Scheduler = None,
    timeout: _Timeout = 3600,
    redo: _Redo = None,
) -> None:
    """Reproduce Dünder, Cengiz and Koç's tables, with COS and PERM beside them."""
    _study("medical_study", locals())


@app.command()
def synthetic(
    out: _Out,
    nodes: Annotated[str, _list_option("Numbers of variables.")] = "6,10,14,18,20",
    degrees: Annotated[str, _list_option("Mean degrees.")] = "1,1.5,2,2.5,3",
    n_samples: _Rows = "500,1000,5000,10000",
    methods: _Methods = None,
    replicates: _Replicates = 30,
    seed: _Seed = 0,
    workers: _Workers = None,
    scheduler: _Scheduler = None,
    timeout: _Timeout = 3600,
    redo: _Redo = None,
) -> None:
    """Reproduce Perrier, Imoto and Miyano's study on random binary networks."""
    _study("synthetic_study", locals())


@app.command()
def run(
    out: _Out,
    methods: Annotated[str, _list_option("Names or module:function, with any parameters: 'tabu(score=bic),my:learn'.")],
    networks: Annotated[str, _list_option("Network names, BIF files, or random families such as gaussian-200-4.")] = "",
    tables: Annotated[str, _list_option("Files of real data, with any options: 'data.csv(truth=dag.txt)'.")] = "",
    n_samples: Annotated[
        str | None, _list_option("Rows to learn from. By default the study's own, or 1000, or 80% of a table.")
    ] = None,
    score: Annotated[str, typer.Option(metavar="bdeu|bic", help="What the named methods maximise.")] = "bdeu",
    shuffle: Annotated[bool, typer.Option("--shuffle", help="Put each sample's columns in random order.")] = False,
    replicates: Annotated[
        int | None,
        typer.Option(metavar="N", help="Samples of each network and size. By default the study's own, or 10."),
    ] = None,
    reference: _Reference = None,
    seed: _Seed = 0,
    workers: _Workers = None,
    scheduler: _Scheduler = None,
    timeout: _Timeout = 3600,
    redo: _Redo = None,
) -> None:
    """Compare methods of your choice on networks or real tables."""
    _study("run_study", locals())


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder, finished or not.")],
    reference: _Reference = None,
    methods: Annotated[str | None, _list_option("Show only these methods, in this order.")] = None,
    drop: Annotated[str, _list_option("Leave these methods out.")] = "",
    rename: Annotated[str, typer.Option(metavar="A=NAME,B=NAME", help="Show methods under other names.")] = "",
) -> None:
    """Rebuild a study's report, tables and figures."""
    with _plain_messages():
        from ._study.folder import gaps_in

        page = harness.build_report(
            folder,
            reference=reference,
            methods=None if methods is None else split_list(methods),
            drop=split_list(drop),
            rename=dict(map(_renaming, split_list(rename))),
        )
        typer.echo(f"Report: {page}")
        for gap in gaps_in(harness.load_study(folder)):
            warnings.warn(gap, stacklevel=1)


def _renaming(text: str) -> tuple[str, str]:
    """A method's own parameters hold equals signs too."""
    match = re.fullmatch(r"([^=(]+(?:\(.*?\))?)\s*=(.+)", text)
    if match is None:
        raise ValueError(f"--rename takes METHOD=NAME, as in 'tabu(score=bic)=Tabu', not {text!r}.")
    return match[1].strip(), match[2].strip()


_LIST_ITEMS: dict[str, Callable[[str], Any]] = {"nodes": int, "n_samples": int, "degrees": float}
_LIST_ITEMS |= dict.fromkeys(("networks", "tables", "methods", "redo"), str)


def _study(function: str, flags: dict[str, Any]) -> None:
    with _plain_messages():
        options = {name: _parsed(name, value) for name, value in flags.items() if value is not None}
        if "methods" in options:  # one that is named twice runs once
            options["methods"] = list(dict.fromkeys(options["methods"]))
        study = getattr(harness, function)(**options, show_progress=sys.stderr.isatty())
    failed = study.results[study.results["status"] != "ok"]
    typer.echo(f"{len(study.results):,} runs, {len(failed):,} of them failed. Report: {study.folder / 'report.html'}")
    for method, reasons in failed.groupby("method")["reason"]:
        typer.echo(f"  {method} failed in {len(reasons):,}, most often with: {reasons.mode()[0]}")


def _parsed(name: str, value: Any) -> Any:
    if name not in _LIST_ITEMS:
        return value
    try:
        return [_LIST_ITEMS[name](item) for item in split_list(value)]
    except ValueError:
        raise ValueError(f"--{name.replace('_', '-')} takes numbers separated by commas, not {value!r}.") from None


@contextmanager
def _plain_messages() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Warning: {message}", err=True)
        try:
            yield
        except (ValueError, OSError, ModuleNotFoundError) as error:
            remedy = ' In a clone, run: pip install ".[compare]"' if isinstance(error, ModuleNotFoundError) else ""
            typer.echo(f"Error: {error}{remedy}", err=True)
            raise typer.Exit(1) from None
