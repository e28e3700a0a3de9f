"""Fill a page's template, so that users' text stays text."""

import base64
from typing import Any

import jinja2
from markupsafe import Markup

from .._core.text import printable


def rendered(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # As an image, a drawing can run no script.
    environment.filters["as_image"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return environment.get_template(template).render(**values)
