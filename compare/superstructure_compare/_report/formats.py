"""Tables as CSV, Markdown and LaTeX. In each, a user's text stays text."""

import re

from .._folder import as_spreadsheet_text
from .columns import COLUMNS, MISSING
from .document import Table

LONG_TABLE = 40  # rows; more need page breaks in print and are folded on the page

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # an option or star of the \\ before, or a ligature
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        MISSING: r"\textendash{}",
    }
)


def shown_rows(table: Table) -> list[list[str]]:
    columns = [COLUMNS[key] for key in table.frame]
    rows = table.frame.itertuples(index=False)
    return [[column.show(value) for column, value in zip(columns, row, strict=True)] for row in rows]


def as_csv(table: Table) -> str:
    return table.frame.map(as_spreadsheet_text).to_csv(index=False, lineterminator="\n", float_format="%.12g")


def markdown_text(text: str) -> str:
    """Safe within a line. The colon and the dot of an address are escaped so that it does not become a link."""
    escaped = re.sub(r"[\\`*_\[\]|$~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_markdown(table: Table) -> str:
    columns = [COLUMNS[key] for key in table.frame]
    rows = [
        [column.heading for column in columns],
        ["--:" if column.number_format else ":--" for column in columns],
        *([markdown_text(cell) for cell in row] for row in shown_rows(table)),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join(filter(None, [f"**{markdown_text(table.title)}**", grid, markdown_text(table.note)])) + "\n"


def as_latex(table: Table) -> str:
    """A bare table to place in a float, or a longtable."""
    columns = [COLUMNS[key] for key in table.frame]

    def cell(text: str, is_number: bool) -> str:
        escaped = text.translate(_LATEX_ESCAPES)
        return escaped.replace("-", "$-$") if is_number else re.sub("-(?=-)", "-{}", escaped)

    is_long = len(table.frame) > LONG_TABLE
    environment = "longtable" if is_long else "tabular"
    lines = [
        f"% {table.title}. Needs booktabs{' and longtable' if is_long else ''}.",
        *([f"% {table.note}"] if table.note else []),
        f"\\begin{{{environment}}}{{{''.join('r' if column.number_format else 'l' for column in columns)}}}",
        r"\toprule",
        " & ".join(column.heading for column in columns) + r" \\",
        r"\midrule\endhead" if is_long else r"\midrule",
        *(
            " & ".join(cell(text, bool(column.number_format)) for column, text in zip(columns, row, strict=True))
            + r" \\"
            for row in shown_rows(table)
        ),
        r"\bottomrule",
        f"\\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"
