"""Saving a section's tables and figures, and listing them as the page's template wants them."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from analogdx.report.figures import CaptionedFigure, house_style
from analogdx.report.tables import CodeBlock, Table

Block = str | Table | CodeBlock | CaptionedFigure | None
"""Text is a heading."""


def save_blocks(items: Iterable[Block], figures: Path, tables: Path) -> list[dict[str, Any]]:
    """Give a generator, so that its figures are drawn in the house style."""
    blocks: list[dict[str, Any]] = []
    with house_style():
        for item in filter(None, items):
            if isinstance(item, str):
                blocks.append({"heading": item})
            elif isinstance(item, CodeBlock):
                blocks.append({"snippet": asdict(item)})
            elif isinstance(item, Table):
                item.save(tables)
                blocks.append({"table": asdict(item)})
            else:
                item.save(figures)
                blocks.append({"figure": item.name, "caption": item.caption, "inches": item.figure.get_figwidth()})
    return blocks
