"""Write a report's files."""

import base64
import re
from importlib.resources import files
from pathlib import Path

import jinja2

from . import figures
from .columns import COLUMNS
from .compact import blocks_of
from .document import Section
from .formats import LONG_TABLE, as_csv, as_latex, as_markdown, markdown_text, shown_rows

_SCREEN_DOTS_PER_INCH = 130
_SUFFIXES = {"tables": ("csv", "md", "tex"), "figures": ("png", "pdf")}


def write_report(folder: Path, title: str, lead: str, sections: list[Section]) -> Path:
    page = folder / "report.html"
    _remove_earlier_files(page)
    for name in _SUFFIXES:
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
    helpers = {"columns": COLUMNS, "shown_rows": shown_rows, "blocks_of": blocks_of, "long_table": LONG_TABLE}
    _write(page, template.render(content | helpers))
    return page


def _remove_earlier_files(page: Path) -> None:
    """Those that the earlier page names, and no others. Once a study has grown, some would be stale."""
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    for folder, stem in re.findall(r"<code>(tables|figures)/([\w-]+)\.\w+</code>", text):
        for suffix in _SUFFIXES[folder]:
            (page.parent / folder / f"{stem}.{suffix}").unlink(missing_ok=True)


def _embedded(png: Path, inches: float) -> dict[str, str | int]:
    return {"data": base64.b64encode(png.read_bytes()).decode(), "width": round(inches * _SCREEN_DOTS_PER_INCH)}


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="")
