"""The report's sentences and tables as plain text, for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from analogdx.report.tables import Table
from analogdx.report.text_blocks import CodeBlock, Heading

_WIDTH = 100
_WIDEST_COLUMN = 50


def as_text(findings: Iterable[str], contents: Iterable[Heading | Table | CodeBlock | None] = ()) -> str:
    """Return a paragraph for each finding, followed by the tables and code blocks. Headings are left out."""
    paragraphs = [wrapped(finding) for finding in findings]
    for item in contents:
        if isinstance(item, Table):
            paragraphs.append("\n".join([item.caption, *_table_lines(item)]))
            paragraphs.append(wrapped(item.note, "  "))
        elif isinstance(item, CodeBlock):
            paragraphs += [wrapped(item.caption), item.text.rstrip()]
    return "\n\n".join(filter(None, paragraphs))


def wrapped(text: str, indent: str = "") -> str:
    """Return `text` broken into lines that fit a terminal, each of which starts with `indent`."""
    return textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def _table_lines(table: Table) -> Iterator[str]:
    """Yield the table in aligned columns. A cell that is wider than its column continues on further lines."""
    rows = [table.shown_header, *table.rows]
    widths = [min(max(1, *map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [textwrap.wrap(cell, width, break_on_hyphens=False) for cell, width in zip(row, widths, strict=True)]
        for line in zip_longest(*cells, fillvalue=""):
            yield ("  " + "  ".join(map(str.ljust, line, widths))).rstrip()
