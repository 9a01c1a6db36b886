"""The multimeter: the scale on which each kind of reading is compared, and how far a reading may be off on it.

A reading's *feature* is its value on that scale. An error is one standard deviation. It covers the meter, and what a
real board may differ from its netlist by beyond the stated tolerances.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

METER_OHMS = 10e6
OVER_RANGE = 9.9e37
"""The number that stands for `OL`, as it does for instruments that follow SCPI."""
DIODE_RANGE = 3.0
WARM_JUNCTION = 5.0
"""A junction that is warm, or of another batch, conducts up to so many times as much as the nominal one."""
PULL_VOLTS = 1.5
"""How firmly a net is held is tried by joining it, through a meter, to a voltage that is so far from its own."""
# Meters differ in their highest range of resistance, so readings count as if this were in parallel.
_HIGHEST_OHMS = 5e6
# Leads and wiring add some tenths of an ohm, so readings count as if this were in series.
_LOWEST_OHMS = 0.5

Function = Callable[[NDArray], NDArray]


@dataclass(frozen=True)
class Scale:
    """How one kind of reading is compared."""

    unit: str
    feature: Function
    """The feature of a reading."""
    reading: Function
    """The reading that has a feature."""
    error: Function
    """The error of a feature."""


def _logarithmic(unit: str, floor: float, share: float) -> Scale:
    """Return the scale of a size that is known to within a share of itself, and not at all below the `floor`."""
    return Scale(
        unit,
        lambda size: np.log(np.hypot(size, floor)),
        lambda feature: np.sqrt(np.maximum(np.exp(2 * feature) - floor**2, 0)),
        lambda feature: share + 0.3 * floor * np.exp(-feature),
    )


def _resistance(feature: NDArray) -> NDArray:
    siemens = np.exp(-feature) - 1 / _HIGHEST_OHMS
    return np.where(siemens > 0.1 / _HIGHEST_OHMS, np.maximum(1 / np.abs(siemens) - _LOWEST_OHMS, 0), OVER_RANGE)


SCALES = {
    "dc": Scale("V", np.asarray, np.asarray, lambda volts: 0.008 + 0.005 * np.abs(volts)),
    "ac": _logarithmic("V", 3e-3, 0.02),
    "amps": _logarithmic("A", 2e-5, 0.02),
    "ohms": Scale(
        "Ω",
        lambda ohms: -np.log(1 / (ohms + _LOWEST_OHMS) + 1 / _HIGHEST_OHMS),
        _resistance,
        lambda feature: 0.01 + 0.25 * np.exp(-feature) + 0.1 * np.exp(feature) / _HIGHEST_OHMS,
    ),
    "diode": Scale(
        "V",
        lambda volts: np.minimum(volts, DIODE_RANGE),
        lambda volts: np.where(volts < DIODE_RANGE, np.maximum(volts, 0), OVER_RANGE),
        lambda volts: 0.005 + 0.06 * np.abs(volts),
    ),
}
"""The scale of each kind of measure that a meter makes."""
