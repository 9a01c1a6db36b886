"""The report page. It needs no network, and links only to files beside it."""

from collections.abc import Mapping
from typing import Any

import jinja2

from analogdx.report.tables import Table


def template(name: str) -> jinja2.Template:
    """Return one of the templates of HTML, which escapes all that is put into it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analogdx.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(name)


def render_page(sections: Mapping[str, dict[str, Any]]) -> str:
    """Return the page's HTML. `sections` is keyed by the folder, relative to the page, that holds each one's files.

    The page opens with the explanations that the sections list under "terms", each given once.
    """
    terms = dict.fromkeys(term for section in sections.values() for term in section.get("terms", []))
    return template("index.html").render(sections=sections, terms=terms, Table=Table)
