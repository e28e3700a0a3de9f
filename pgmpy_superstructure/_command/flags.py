"""The flags of the commands, each declared once. Those that stand for an option come from `_core/options.py`."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from .._core.options import ALWAYS_REPORTED, DECLARATIONS, Options, replicates_for
from .._io.folder import RUN_FILES

Command = TypeVar("Command", bound=Callable[..., None])
OPTION_FLAGS = {name: own.flag for name, own in DECLARATIONS.items() if own.flag}


class Learner(StrEnum):
    PERM = "perm"
    COS = "cos"


class Among(StrEnum):
    ALL = "all"
    TREATED = "treated"
    OVERLAP = "overlap"


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


def _annotation_of(name: str) -> Any:
    """Of an option, as Typer reads it."""
    flag = OPTION_FLAGS[name]
    choices = DECLARATIONS[name].choices
    kind: Any = StrEnum(name, {choice: choice for choice in choices}) if choices else flag.type
    described = typer.Option(flag.name, metavar=flag.metavar, help=flag.help, min=flag.least)
    return Annotated[kind | None if getattr(Options, name) is None else kind, described]


File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A row for each observation: CSV (also zipped), .xlsx, .parquet, .dta, .sav, .sas7bdat or .xpt.",
    ),
]
ModelFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds model.json.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace files even if they are not from this program, or were edited.")
]
Seed: Any = _annotation_of("random_state")


@dataclass(frozen=True, kw_only=True)
class FileFlags:
    """How to read a table."""

    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The file's encoding, such as cp1251. By default found from the file."),
    ] = None
    na: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="Text or code that means missing, in place of NA; repeatable. Empty cells do."
        ),
    ] = None
    decimal: Annotated[DecimalMark | None, typer.Option(help="Decimal mark. By default found from the file.")] = None
    header_line: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Line of the column names. By default found from the file.")
    ] = None
    no_header: Annotated[bool, typer.Option("--no-header", help="The file has none: name the columns V1, V2, ...")] = (
        False
    )
    separator: Annotated[
        str | None,
        typer.Option(metavar="MARK", help="What separates cells, or space or tab. By default found from the file."),
    ] = None
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of a workbook. By default the first with a table.")
    ] = None
    transpose: Annotated[
        bool | None,
        typer.Option("--transpose/--no-transpose", help="Whether each row is a variable, such as a gene."),
    ] = None

    def for_reader(self) -> dict[str, Any]:
        flags = {own.name: getattr(self, own.name) for own in fields(FileFlags)}
        return flags | {"na": self.na or None, "decimal": self.decimal.value if self.decimal else None}


@dataclass(frozen=True, kw_only=True)
class _RunFlags:
    """The other flags of `learn` and `analyze`. `learning.py` turns some into options."""

    file: File
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the output; created if need be.")]
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Cross-validate how well the network predicts it.")
    ] = None
    treatment: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Estimate its effect on the target, with a 95% interval.")
    ] = None
    reference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=STATE", help="The control arm, or the target's state that is no event; repeatable."
        ),
    ] = None
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also give the effect in each of its subgroups.")] = (
        None
    )
    among: Annotated[
        Among | None, typer.Option(help="Whose effect. By default all, unless the arms hardly overlap.")
    ] = None
    horizon: Annotated[
        float | None, typer.Option(metavar="TIME", help="The end of a restricted mean, and the time of a risk.")
    ] = None
    learner: Annotated[Learner, typer.Option(help="perm searches orderings; cos is exact.")] = Learner.PERM
    network: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own graph, to check and use: BIF, dagitty, GraphML, bnlearn or CSV."),
    ] = None
    bootstrap: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Resamples for the edges' strengths: by default until they settle."),
    ] = None
    ignore: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave it out; repeatable.")] = None
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Read its cells as labels, as written; repeatable.")
    ] = None
    continuous: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Read its numbers or codes as measurements; repeatable.")
    ] = None
    ordered: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN[=LOW,...,HIGH]",
            help="Its values have an order, which labels must be listed in; repeatable.",
        ),
    ] = None
    missing_codes: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=[CODE,...]", help="Its codes for missing, or none, in place of those found; repeatable."
        ),
    ] = None
    bins: Annotated[
        int | None,
        typer.Option(min=2, max=100, metavar="N", help="Cut each column of measurements into N bins of equal counts."),
    ] = None
    counts: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="It says how often each row occurred, as in a frequency table.")
    ] = None
    survival_time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The time to an event or to censoring. It needs --event.")
    ] = None
    event: Annotated[
        str | None,
        typer.Option(metavar="COLUMN[=CODE]", help="How that time ended, and which CODE is the event."),
    ] = None
    tier: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B,...", help="Columns that no later --tier can cause. Give two or more, earliest first."
        ),
    ] = None
    constraints: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="CSV file of rows such as 'required,A,B', 'forbidden,A,B' and 'tier 1,A,B,C'."
        ),
    ] = None
    super_structure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="The allowed edges: adaptive (the default), mmpc, complete, or rows of FROM,TO."
        ),
    ] = None
    randomised: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="An experiment set it in every row; repeatable.")
    ] = None
    interventions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The same rows, with TRUE where an experiment set the value, else FALSE."),
    ] = None
    no_hidden_causes: Annotated[
        bool, typer.Option("--no-hidden-causes", help="Assume that the table holds every common cause.")
    ] = False
    overwrite: Overwrite = False


@dataclass(frozen=True, kw_only=True)
class Settings(FileFlags, _RunFlags):
    """What the user asked `superstructure learn` or `analyze` for."""

    options: dict[str, Any]  # the values of the `OPTION_FLAGS`

    @classmethod
    def of(cls, flags: dict[str, Any]) -> "Settings":
        options = {name: str(flags[name]) if DECLARATIONS[name].choices else flags[name] for name in OPTION_FLAGS}
        flags = flags | {"bootstrap": replicates_for(flags["bootstrap"], flags["network"] is not None)}
        return cls(options=options, **{name: value for name, value in flags.items() if name not in options})

    @property
    def edge_file(self) -> Path | None:
        is_named = (self.super_structure or "adaptive").lower() in ("adaptive", "mmpc", "complete")
        return None if is_named else Path(str(self.super_structure))

    @property
    def outputs(self) -> list[str]:
        """The files that the run may write."""
        absent = [] if self.bootstrap != 0 else ["strengths.csv", "consensus.csv"]
        absent += [] if self.target else ["validation.csv", "predictor.json"]
        absent += [] if self.treatment else ["effect.csv"]
        absent += [] if self.network else ["checks.csv"]
        absent += ["hidden.csv"] if self.no_hidden_causes else []
        return [name for name in RUN_FILES if name not in absent]

    def for_report(self) -> dict[str, list[object]]:
        """Files go by name alone, since the page is made to be passed on."""
        values = {}
        for name, value in asdict(self).items():
            if value is not None and value is not False and name not in ("file", "out", "overwrite", "options"):
                is_file = isinstance(value, Path) or name == "super_structure"
                values[f"--{name.replace('_', '-')}"] = Path(value).name if is_file else value
        for name, value in self.options.items():
            if name in ALWAYS_REPORTED or value != getattr(Options, name):
                values[OPTION_FLAGS[name].name] = value
        return {flag: value if isinstance(value, list) else [value] for flag, value in values.items()}


def takes_flags(flags: type[FileFlags]) -> Callable[[Command], Command]:
    """For a command with `**flags`: these join its signature, which is where Typer looks."""

    def decorate(command: Command) -> Command:
        own = [it for it in inspect.signature(command).parameters.values() if it.kind is not it.VAR_KEYWORD]
        parameters = own + [it for it in inspect.signature(flags).parameters.values() if it.name != "options"]
        if flags is Settings:
            parameters += map(_parameter_for, OPTION_FLAGS)
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {it.name: it.annotation for it in parameters}
        return command

    return decorate


def _parameter_for(option: str) -> inspect.Parameter:
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option, keyword, default=getattr(Options, option), annotation=_annotation_of(option))
