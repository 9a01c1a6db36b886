"""The report page. It needs no network, and links only to files beside it."""

from collections.abc import Mapping
from typing import Any

import jinja2

from analogdx.report.tables import Table


def render_page(sections: Mapping[str, dict[str, Any]]) -> str:
    """`sections` is keyed by the folder that holds each one's files."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analogdx.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("index.html").render(sections=sections, Table=Table)
