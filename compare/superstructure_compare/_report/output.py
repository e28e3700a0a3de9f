"""Write a report's files. Their names depend on the settings alone, so a rebuild leaves none stale."""

import base64
from importlib.resources import files
from pathlib import Path

import jinja2

from . import figures
from .columns import COLUMNS
from .document import Section
from .formats import LONG_TABLE, as_csv, as_latex, as_markdown, markdown_text, shown_rows

_SCREEN_DOTS_PER_INCH = 130


def write_report(folder: Path, title: str, lead: str, sections: list[Section]) -> Path:
    for name in ("tables", "figures"):
        (folder / name).mkdir(exist_ok=True)
    for table in (table for section in sections for table in section.tables):
        for suffix, convert in (("csv", as_csv), ("md", as_markdown), ("tex", as_latex)):
            _write(folder / "tables" / f"{table.name}.{suffix}", convert(table))
    charts = (chart for section in sections for chart in section.charts)
    images = {chart.name: _embedded(*figures.save(chart, folder / "figures")) for chart in charts}

    findings = [(finding, place) for place, section in enumerate(sections, 1) for finding in section.findings]
    findings.sort(key=lambda placed: not placed[0].is_warning)
    bullets = (f"- **{markdown_text(finding.topic)}.** {markdown_text(finding.text)}\n" for finding, _ in findings)
    _write(folder / "findings.md", "".join(bullets))

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((files(__package__) / "page.html.jinja").read_text(encoding="utf-8"))
    content = {"title": title, "lead": lead, "findings": findings, "sections": sections, "images": images}
    page = folder / "report.html"
    _write(page, template.render(content, columns=COLUMNS, shown_rows=shown_rows, long_table=LONG_TABLE))
    return page


def _embedded(png: Path, inches: float) -> dict[str, str | int]:
    return {"data": base64.b64encode(png.read_bytes()).decode(), "width": round(inches * _SCREEN_DOTS_PER_INCH)}


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="")
