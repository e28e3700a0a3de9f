"""The `superstructure` command."""

from pathlib import Path
from typing import Annotated

import typer

from ._command.console import concerning, plain_messages, print_section
from ._command.settings import DecimalMark, Learner, Missing, Settings
from ._output.folder import publish, require_usable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


# Without a callback, Typer would make the only command the program itself.
@app.callback()
def _main() -> None:
    """Learn the structure of Bayesian networks."""


@app.command()
def learn(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A row for each observation: CSV (also zipped), .xlsx, .parquet, .dta or .sas7bdat."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the output; created if need be.")],
    learner: Annotated[Learner, typer.Option(help="perm searches orderings; cos is exact.")] = Learner.PERM,
    score: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="auto (recommended), or a score such as bdeu. By default plain BIC."),
    ] = None,
    max_indegree: Annotated[int | None, typer.Option(min=0, metavar="N", help="Most parents of a variable.")] = None,
    constraints: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="CSV file of rows such as 'required,A,B', 'forbidden,A,B' and 'tier 1,A,B,C'."
        ),
    ] = None,
    bootstrap: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Measure each edge's strength on N resamples, such as 200.")
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave it out; repeatable.")] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Read its cells as labels, as written; repeatable.")
    ] = None,
    bins: Annotated[
        int | None,
        typer.Option(min=2, max=100, metavar="N", help="Cut each column of measurements into N bins of equal counts."),
    ] = None,
    missing: Annotated[
        Missing, typer.Option(help="On missing cells: stop, drop their rows, or make them a state.")
    ] = Missing.ERROR,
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
    decimal: Annotated[DecimalMark | None, typer.Option(help="Decimal mark. By default found from the file.")] = None,
    header_line: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Line of the column names. By default found from the file.")
    ] = None,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="The file has none: name the columns V1, V2, ...")
    ] = False,
    separator: Annotated[
        str | None,
        typer.Option(metavar="MARK", help="What separates cells, or space or tab. By default found from the file."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook. By default the first.")] = None,
    counts: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="It says how often each row occurred, as in a frequency table.")
    ] = None,
    continuous: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Read its whole numbers as measurements; repeatable.")
    ] = None,
    super_structure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The allowed edges: adaptive (the default), mmpc, complete, or rows of FROM,TO."
        ),
    ] = None,
    significance_level: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="Of MMPC's tests; by default 0.05.")
    ] = None,
    n_jobs: Annotated[int | None, typer.Option(metavar="N", help="Cores to use. By default all.")] = None,
) -> None:
    """Learn a network from FILE. Write its edges, the fitted model, a drawing and report.html to DIR."""
    settings = Settings(**locals())
    with plain_messages() as warnings:
        with concerning(f"--out {out}"):
            require_usable(out, filter(None, [file, constraints, settings.edge_file]))

        # pandas, pgmpy and Numba take seconds to import, which --help and early errors should not pay.
        from ._command.analysis import analyse
        from ._output.analysis_files import output_texts
        from ._output.report import summary

        analysis = analyse(settings)
        texts = output_texts(analysis, warnings)
        with concerning(f"--out {out}"):
            publish(out, texts)
        print_section("Result", summary(analysis) | {"Written": f"to {out}: {', '.join(texts)}"})
