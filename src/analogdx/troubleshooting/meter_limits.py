"""The limits that a repair sheet gives for a meter's readings."""

from dataclasses import dataclass

import numpy as np

from analogdx.troubleshooting.cases import Cases
from analogdx.troubleshooting.limits import healthy_range, unpowered_limits, widened
from analogdx.troubleshooting.measures import Measure
from analogdx.troubleshooting.meter import SCALES
from analogdx.troubleshooting.signatures import rms_of

_NOMINAL = np.array([0])


@dataclass(frozen=True)
class Limits:
    """The nominal board's reading, and the ends of a healthy board's. Over range is 9.9e37."""

    nominal: float | None
    """It is None for a resistance that depends on the meter, as it does through a junction or a chip."""
    low: float
    high: float
    unit: str


def powered_limits(cases: Cases, measure: Measure) -> Limits:
    """Return the limits of a voltage or of a mean current, which are those that troubleshooting quotes."""
    scale, ends = SCALES[measure.kind], healthy_range(cases, measure)
    assert ends
    return Limits(scale.reading(cases.records.features([measure], _NOMINAL)[0].astype(float)).item(), *ends, scale.unit)


def resistance_limits(cases: Cases, measure: Measure) -> Limits:
    """Return the limits of a resistance: the least and the most that meters show, widened by the tolerances."""
    return Limits(*unpowered_limits(cases, measure), SCALES["ohms"].unit)


def rms_current_limits(cases: Cases, rail: str) -> Limits:
    """Return the limits of a supply's true RMS current, for a dictionary that holds only healthy boards."""
    signatures = cases.records.arrays["running"][:, len(cases.points.nets) + cases.points.rails.index(rail)]
    scale, amperes = SCALES["amps"], np.hypot(signatures["mean"], rms_of(signatures)).astype(float)
    features = scale.feature(np.array([np.nanmin(amperes), np.nanmax(amperes)]))
    return Limits(amperes[0].item(), *widened("amps", features, scale.error(features)), scale.unit)
