"""What a capture file holds, and its limits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import AnalogdxError

MAX_BYTES = 2**31
MAX_VALUES = 200_000_000
INFINITE = 1e20  # SCPI's infinity is 9.9e37, in whichever unit

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    unit: str
    """V or A, or empty where the file names neither."""
    samples: Floats
    """All finite."""
    over_range: int = 0
    """How many samples the instrument marked as beyond its range. They hold the channel's extreme value."""


@dataclass(frozen=True, eq=False)
class Capture:
    time: Floats
    """In seconds and strictly rising, but not always evenly."""
    channels: tuple[Trace, ...]
    notes: tuple[str, ...] = ()
    """For the user: what was assumed, repaired or left out."""


def check_value_count(count: int) -> None:
    if count > MAX_VALUES:
        raise AnalogdxError(f"samples × channels exceed the limit of {MAX_VALUES:,}; save fewer of either")
