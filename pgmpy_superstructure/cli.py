"""The `superstructure` command."""

import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated, Any

import typer

from ._command.console import concerning, plain_messages, print_section
from ._command.flags import File, FileFlags, ModelFolder, Overwrite, Seed, Settings, takes_flags
from ._io.folder import RUN_FILES, publish, require_own, require_usable

# pandas, pgmpy and Numba take seconds to import, which --help and early errors should not pay. So commands import late.
app = typer.Typer(
    help="Learn Bayesian networks, and ask them questions.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
@takes_flags(Settings)
def analyze(**flags: Any) -> None:
    """From FILE to a network, the strength of each edge, a model and report.html."""
    _run(Settings.of(flags))


app.command(
    "learn",
    context_settings={"default_map": {"bootstrap": 0}},
    help="The same as analyze, but with no bootstrap unless you ask for one.",
)(analyze)


def _run(settings: Settings) -> None:
    out = settings.out
    inputs = filter(
        None, [settings.file, settings.network, settings.constraints, settings.edge_file, settings.interventions]
    )
    with plain_messages() as notices:
        with concerning(f"--out {out}"):
            require_usable(out, inputs)
            if not settings.overwrite:
                require_own(out, settings.outputs, RUN_FILES)

        from ._command.learning import findings_for
        from ._report.report import summary
        from ._report.run_files import output_texts

        findings = findings_for(settings)
        texts = output_texts(findings, notices)
        with concerning(f"--out {out}"):
            removed = publish(out, texts, settings.overwrite, RUN_FILES)
        changes = {"Written": f"to {out}: {', '.join(texts)}"}
        if removed:
            changes["Removed"] = f"from an earlier run: {', '.join(removed)}"
        print_section("Result", summary(findings) | changes)


@app.command()
@takes_flags(FileFlags)
def predict(
    folder: ModelFolder,
    file: File,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="What to predict.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Gets a row for each row of FILE.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy it to the output, as an identifier; repeatable.")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Predict a column for the rows of FILE, which may have gaps and other columns."""
    with plain_messages():
        from ._command.questions import predict_file

        reading = FileFlags(**flags)
        print_section("Result", predict_file(folder, file, reading, target, out, keep or [], seed, overwrite))


@app.command()
@takes_flags(FileFlags)
def forecast(
    folder: ModelFolder,
    file: File,
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="How many steps to add.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Gets a row for each step of each series.")],
    seed: Seed = 0,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Continue the series in FILE, with a model that was learned with --time."""
    with plain_messages():
        from ._command.questions import forecast_file

        print_section("Result", forecast_file(folder, file, FileFlags(**flags), steps, out, seed, overwrite))


@app.command()
def query(
    folder: ModelFolder,
    column: Annotated[str, typer.Argument(metavar="COLUMN", help="What to ask about.")],
    given: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VALUE", help="What was observed; repeatable. Several states of one column mean one of them."
        ),
    ] = None,
    do: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="What is set from outside; repeatable.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Print the probability of each state of COLUMN, or its mean, deviation and quantiles."""
    with plain_messages():
        from ._command.questions import ask

        print_section(*ask(folder, column, given or [], do or [], seed))


@app.command()
def explore(
    folder: ModelFolder,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="By default any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, besides printing its address.")] = True,
    seed: Seed = 0,
) -> None:
    """Open the network in a browser. Set what was seen or done, and every other column follows."""
    with plain_messages():
        from ._command.explore import Exploration
        from ._command.server import Server

        exploration = Exploration(folder, seed)
        with concerning(f"--port {port}"):
            server = Server(exploration, port)
        with server, suppress(KeyboardInterrupt):
            print_section("Exploring", {"Open": server.address, "Stop": "with Ctrl-C"})
            if browser:  # a browser in the terminal would block until it ends
                Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
            server.serve_forever()
