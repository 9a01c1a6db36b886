"""Numbers and lists as the report writes them."""

import math
from collections.abc import Sequence
from typing import Any

_MOST_LISTED = 6


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}%"


def interval(row: Any) -> str:
    return f"{100 * row.accuracy_low:.1f}\u2013{100 * row.accuracy_high:.1f}"


def seconds(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.2f}"


def listing(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
