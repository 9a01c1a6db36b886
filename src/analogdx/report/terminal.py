"""The report's sentences and tables, for a terminal."""

import textwrap
from collections.abc import Iterable
from functools import partial
from itertools import zip_longest

from analogdx.report.tables import CodeBlock, Table

_WIDTH = 100


def as_text(sentences: Iterable[str], contents: Iterable[str | Table | CodeBlock | None] = ()) -> str:
    paragraphs = ["\n".join(map(wrapped, sentences))]
    for item in contents:
        if isinstance(item, Table):
            paragraphs.append("\n".join([item.caption, *_lines(item), wrapped(item.note, "  ")]))
        elif isinstance(item, CodeBlock):
            paragraphs.append(f"{item.caption}\n\n{item.text.rstrip()}")
    return "\n\n".join(paragraphs)


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def _lines(table: Table) -> list[str]:
    rows = [table.header, *table.rows]
    widths = [min(max(1, *map(len, column)), _WIDTH // 2) for column in zip(*rows, strict=True)]
    wrap = partial(textwrap.wrap, break_on_hyphens=False)
    lines = (line for row in rows for line in zip_longest(*map(wrap, row, widths), fillvalue=""))
    return [("  " + "  ".join(map(str.ljust, line, widths))).rstrip() for line in lines]
