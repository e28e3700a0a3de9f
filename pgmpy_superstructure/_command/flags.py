"""The flags, which several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from . import settings

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="A row for each observation: CSV (also zipped), .xlsx, .parquet, .dta, .sav or .sas7bdat."
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the output; created if need be.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace files even if they are not from this program, or were edited.")
]
Learner = Annotated[settings.Learner, typer.Option(help="perm searches orderings; cos is exact.")]
Score = Annotated[str, typer.Option(metavar="NAME", help="auto, bic for plain BIC, or a score such as bdeu.")]
MaxIndegree = Annotated[int | None, typer.Option(min=0, metavar="N", help="Most parents of a variable.")]
Constraints = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="CSV file of rows such as 'required,A,B', 'forbidden,A,B' and 'tier 1,A,B,C'."),
]
Root = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Nothing in the table causes it, as with age; repeatable.")
]
Tier = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B,...", help="Columns that no later --tier can cause. Give two or more, earliest first."),
]
Bootstrap = Annotated[
    int, typer.Option(min=0, metavar="N", help="Measure each edge's strength on N resamples, such as 200.")
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave it out; repeatable.")]
Categorical = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Read its cells as labels, as written; repeatable.")
]
Bins = Annotated[
    int | None,
    typer.Option(min=2, max=100, metavar="N", help="Cut each column of measurements into N bins of equal counts."),
]
Missing = Annotated[
    settings.Missing,
    typer.Option(help="On missing cells: stop, drop their rows, make them a state, or keep the rows as they are."),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Same input and seed, same result.")]
TimeLimit = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS", help="For the whole analysis. To meet it, there are fewer replicates or no validation."
    ),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The file's encoding, such as cp1252. Text is UTF-8 by default.")
]
Na = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="Text or code that means missing, in place of NA; repeatable. Empty cells do."),
]
Decimal = Annotated[settings.DecimalMark | None, typer.Option(help="Decimal mark. By default found from the file.")]
HeaderLine = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Line of the column names. By default found from the file.")
]
NoHeader = Annotated[bool, typer.Option("--no-header", help="The file has none: name the columns V1, V2, ...")]
Separator = Annotated[
    str | None,
    typer.Option(metavar="MARK", help="What separates cells, or space or tab. By default found from the file."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook. By default the first.")]
Counts = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="It says how often each row occurred, as in a frequency table.")
]
Continuous = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Read its numbers or codes as measurements; repeatable.")
]
Ordered = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN[=LOW,...,HIGH]", help="Its values have an order, which labels must be listed in; repeatable."
    ),
]
SuperStructure = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE", help="The allowed edges: adaptive (the default), mmpc, complete, or rows of FROM,TO."
    ),
]
SignificanceLevel = Annotated[float | None, typer.Option(metavar="LEVEL", help="Of MMPC's tests; by default 0.05.")]
NJobs = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. By default all.")]
Randomised = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="An experiment set it in every row; repeatable.")
]
Interventions = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The same rows, with TRUE where an experiment set the value, else FALSE."),
]
Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="Cross-validate how well the network predicts it.")]
Treatment = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Estimate its effect on the target, with a 95% interval.")
]
SurvivalTime = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The time to an event or to censoring. It needs --event.")
]
Event = Annotated[
    str | None,
    typer.Option(metavar="COLUMN[=CODE]", help="How that time ended. Any value but the event's CODE is censoring."),
]
Group = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Rows that share it, such as a patient's visits, belong together.")
]
ModelFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds model.json.")]
