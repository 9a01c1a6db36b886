"""Formatting numbers whose size is not known beforehand."""

import math

from analogdx.quantities import format_quantity
from analogdx.wording import percent, percent_range


def significant(value: float, digits: int = 3) -> str:
    """Return `value` to so many significant digits. NaN gives an empty string, and infinity gives "diverges"."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else "diverges"
    size = float(f"{abs(value):.{digits}g}")
    text = f"{size:.0f}" if 10**digits <= size < 1e6 else f"{size:#.{digits}g}".removesuffix(".")
    return f"−{text}" if value < 0 else text


def percent_with_interval(share: float, low: float, high: float) -> str:
    """Return a share as a percentage for use in a sentence, followed by its 95% interval in brackets."""
    return f"{percent(share)} (95% interval {percent_range(low, high)}%)"


def unit_for(value: float) -> tuple[float, str]:
    """Return the scale and the SI prefix that suit a positive `value`, such as (0.001, "m") for 0.02."""
    number, _, prefix = format_quantity(value).partition(" ")
    return 10.0 ** round(math.log10(value / float(number))), prefix
