"""Tables as CSV, Markdown and LaTeX. In each, a user's text stays text."""

import re
from collections.abc import Iterable

from .._study.folder import as_spreadsheet_text
from .columns import COLUMNS, MISSING
from .compact import DAGGER, STAR, Entry, blocks_of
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
    if table.compact_metric:
        rows = []
        for block in blocks_of(table):
            rows.append([f"*{markdown_text(text)}*" if text else "" for text in (block.network, *block.sizes)])
            rows += [[markdown_text(method), *map(_markdown_entry, own)] for method, own in block.rows.items()]
        rows.insert(1, [":--"] + ["--:"] * (len(rows[0]) - 1))
    else:
        columns = [COLUMNS[key] for key in table.frame]
        rows = [
            [column.heading for column in columns],
            ["--:" if column.number_format else ":--" for column in columns],
            *([markdown_text(cell) for cell in row] for row in shown_rows(table)),
        ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join(filter(None, [f"**{markdown_text(table.title)}**", grid, markdown_text(table.note)])) + "\n"


def _markdown_entry(entry: Entry) -> str:
    text = f"**{entry.mean}**" if entry.is_best else entry.mean
    if entry.deviation:
        text += f" ± {entry.deviation}"
    text += markdown_text(entry.mark)
    return f"{text} \\[{entry.runs}\\]" if entry.runs else text


def as_latex(table: Table) -> str:
    """A bare table to place in a float, or a longtable. The comments above it can serve as its caption."""
    alignment, head, body = _compact_latex(table) if table.compact_metric else _plain_latex(table)
    is_long = len(body) > LONG_TABLE
    environment = "longtable" if is_long else "tabular"
    lines = [
        f"% {table.title}. Needs booktabs{' and longtable' if is_long else ''}.",
        *([f"% {table.note}"] if table.note else []),
        f"\\begin{{{environment}}}{{{alignment}}}",
        r"\toprule",
        *([head, r"\midrule\endhead" if is_long else r"\midrule"] if head else []),
        *body,
        r"\bottomrule",
        f"\\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _plain_latex(table: Table) -> tuple[str, str, list[str]]:
    """The columns' alignment, the line that heads every page, and the other lines."""
    columns = [COLUMNS[key] for key in table.frame]
    writers = [_latex_number if column.number_format else _latex_text for column in columns]
    body = [_latex_row(write(text) for write, text in zip(writers, row, strict=True)) for row in shown_rows(table)]
    alignment = "".join(map(_latex_alignment, table.frame))
    return alignment, _latex_row(column.heading for column in columns), body


def _latex_alignment(key: str) -> str:
    if key in ("score", "reason", "value"):  # sentences, which must wrap
        return r"p{0.3\linewidth}"
    return "r" if COLUMNS[key].number_format else "l"


def _compact_latex(table: Table) -> tuple[str, str, list[str]]:
    """Each size has two columns, so that the means line up. Each block has a head of its own."""
    blocks = blocks_of(table)
    body = []
    for block in blocks:
        sizes = [f"\\multicolumn{{2}}{{c}}{{{size}}}" for size in block.sizes]
        body += [r"\midrule", _latex_row([f"\\textit{{{_latex_text(block.network)}}}", *sizes]), r"\midrule"]
        body += [_latex_row([_latex_text(method), *map(_latex_entry, own)]) for method, own in block.rows.items()]
    return "l" + "r@{}l" * len(blocks[0].sizes), "", body[1:]


def _latex_entry(entry: Entry) -> str:
    mean = _latex_number(entry.mean)
    rest = f"\\,$\\pm$\\,{_latex_number(entry.deviation)}" if entry.deviation else ""
    rest += {STAR: "$^{*}$", DAGGER: r"$^{\dagger}$"}.get(entry.mark, "")
    if entry.runs:
        rest += f"\\,[{entry.runs}]"
    return f"\\textbf{{\\boldmath {mean}}} & {rest}" if entry.is_best else f"{mean} & {rest}"


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_number(text: str) -> str:
    return text.translate(_LATEX_ESCAPES).replace("-", "$-$")


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX_ESCAPES))
