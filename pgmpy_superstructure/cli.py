"""The `superstructure` command."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from pgmpy_superstructure._edge_file import require_writable, write_edges

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

_FLAG_OF_KEYWORD = {
    "scoring_method": "--score",
    "max_indegree": "--max-indegree",
    "missing": "--missing",
    "random_state": "--seed",
    "time_limit": "--time-limit",
}


class _Learner(StrEnum):
    PERM = "perm"
    COS = "cos"


class _Missing(StrEnum):
    ERROR = "error"
    DROP = "drop"
    CATEGORY = "category"


class _DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


# Without a callback, Typer would make the only command the program itself.
@app.callback()
def _main() -> None:
    """Learn the structure of Bayesian networks."""


@app.command()
def learn(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV file with a header and one row per observation.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for edges.csv; created if need be.")],
    learner: Annotated[_Learner, typer.Option(help="perm searches orderings; cos is exact.")] = _Learner.PERM,
    score: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A pgmpy score, such as bdeu. By default BIC for the data's type."),
    ] = None,
    max_indegree: Annotated[int | None, typer.Option(min=0, metavar="N", help="Most parents of a variable.")] = None,
    missing: Annotated[
        _Missing, typer.Option(help="On missing cells: stop, drop their rows, or make them a state.")
    ] = _Missing.ERROR,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Same file and seed, same graph.")] = 0,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop learning then, and keep the best graph so far.")
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The file's encoding, such as cp1252.")] = "utf-8",
    na: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="Text that means missing, in place of NA; repeatable. Empty cells always do."
        ),
    ] = None,
    decimal: Annotated[_DecimalMark | None, typer.Option(help="Decimal mark. By default found from the file.")] = None,
    header_line: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Line of the column names. By default found from the file.")
    ] = None,
) -> None:
    """Learn a network from FILE, write its arcs to DIR/edges.csv and print a summary."""
    edge_file = out / "edges.csv"
    with _plain_messages(f"--out {out}: "):
        require_writable(edge_file)
        if edge_file.exists() and file.exists() and edge_file.samefile(file):
            raise ValueError("the output would replace the input file.")

    # pandas, pgmpy and Numba take seconds to import, which --help and early errors should not pay.
    from pgmpy_superstructure._csv import read_table

    with _plain_messages(f"{file}: "):
        frame = read_table(
            file,
            encoding=encoding,
            na=na or ["NA"],
            decimal=decimal.value if decimal else None,
            header_line=header_line,
        )

    from pgmpy_superstructure.causal_discovery import COS, PERM

    with _plain_messages():
        estimator = (COS if learner is _Learner.COS else PERM)(
            scoring_method=score,
            max_indegree=max_indegree,
            missing=missing.value,
            random_state=seed,
            time_limit=time_limit,
            show_progress=sys.stderr.isatty(),
        )
        result = estimator.fit(frame).result_

    with _plain_messages(f"--out {out}: "):
        write_edges(sorted(result.dag.edges()), edge_file)

    rows = f"{len(frame):,} rows"
    if missing is _Missing.DROP:
        rows += f" ({frame.isna().any(axis=1).sum():,} dropped for missing cells)"
    summary = {
        "Data": f"{rows}, {frame.shape[1]:,} variables",
        "Learner": learner.name,
        "Super-structure": f"{result.super_structure.number_of_edges():,} edges",
        "Score": f"{result.score:.3f} ({result.scoring_method})",
        "Optimal": "proven, within the super-structure and limits" if result.is_optimal else "not proven",
        "Arcs": f"{result.dag.number_of_edges():,}, written to {edge_file}",
    }
    for label, value in summary.items():
        typer.echo(f"{label + ':':<17}{value}")


@contextmanager
def _plain_messages(subject: str = "") -> Iterator[None]:
    """Print each warning as one line, and end on a user's error with no traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = _print_warning
        try:
            yield
        except OSError as error:
            _fail(f"{subject}{error.strerror or error}")
        except (ValueError, MemoryError) as error:
            _fail(f"{subject}{str(error) or 'out of memory.'}")


def _in_flags(message: str) -> str:
    """The library's advice spells options as Python keywords."""
    for keyword, flag in _FLAG_OF_KEYWORD.items():
        message = re.sub(rf"\b{keyword}=", f"{flag} ", message)
    return message


def _print_warning(message: Warning | str, *_args: object, **_kwargs: object) -> None:
    typer.echo(f"Warning: {_in_flags(' '.join(str(message).splitlines()))}", err=True)


def _fail(message: str) -> NoReturn:
    typer.echo(f"Error: {_in_flags(message)}", err=True)
    raise typer.Exit(1)
