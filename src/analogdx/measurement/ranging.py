"""The policy that picks a channel's range. The converter that works within that range is `adc.Channel`.

A range is its lowest and its highest level. It can be picked for any set of waveforms: all the runs of a campaign, or
a single one. Where the circuit file states a range, that is used in place of these.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analogdx.measurement.instrument import DEFAULT_NOISE_SHARE
from analogdx.measurement.probes import Probe

Range = tuple[float, float]

# The range grows for a fault up to this many times the nominal peak, and for any voltage that a board's rails allow.
_WIDEST_RANGE, _RAIL_VOLTS = 16, 30.0
# The room that is left beyond the largest level, in standard deviations of the noise.
_HEADROOM = 5
DIVISIONS = 8
# A person leaves a little of the screen free above and below the trace.
_FILLED_DIVISIONS = 7.5
_FINEST_DIVISION = {"V": 1e-3, "A": 1e-6}
# The ranges in multiples of the finest, and the offset that each allows. As on Tektronix's TDS series, that is 1 V
# below 100 mV per division, 10 V below 1 V per division, and so on.
_DECADES = np.repeat(10.0 ** np.arange(16), 3)
_SCALES, _LARGEST_OFFSETS = _DECADES * np.resize([1, 2, 5], len(_DECADES)), np.maximum(100 * _DECADES, 1000)


def chosen_range(low: ArrayLike, high: ArrayLike, unit: str = "V") -> tuple[NDArray, NDArray]:
    """Return the lowest and the highest level of the range that a person would choose for a trace between two levels.

    That is the finest of the 1-2-5 steps on which the trace fits the screen, once the offset has centred it to the
    nearest quarter of a division, or as far as the offset can go. The levels may be arrays of any shape.
    """
    finest = _FINEST_DIVISION[unit]
    low, high = np.divide(low, finest), np.divide(high, finest)
    middle, half_swing = (high + low) / 2, (high - low) / 2
    reach = _FILLED_DIVISIONS / 2 * _SCALES
    needed = np.maximum(
        reach.searchsorted(half_swing), (reach + _LARGEST_OFFSETS).searchsorted(abs(middle) + half_swing)
    )
    index = np.minimum(needed, len(_SCALES) - 1)
    division, largest = _SCALES[index], _LARGEST_OFFSETS[index]
    centre = np.clip(np.round(4 * middle / division) * division / 4, -largest, largest)
    return finest * (centre - DIVISIONS / 2 * division), finest * (centre + DIVISIONS / 2 * division)


def converter_step(low: ArrayLike, high: ArrayLike, bits: int, unit: str = "V") -> NDArray[np.float64]:
    """Return the converter's step on the range that a person would choose for a trace between two levels."""
    bottom, top = chosen_range(low, high, unit)
    return (top - bottom) / 2**bits


def widest_range(probe: Probe, noise: float, nominal: NDArray, largest_supply: float) -> Range:
    """Return the levels beyond which a fault is clipped, and no longer widens the range of the probe's channel.

    An op-amp model without rails answers an open loop with kilovolts, and a range for those would leave every other
    class within one step of the converter. `noise` is the channel's RMS noise, `nominal` is the nominal circuit's
    waveform, and `largest_supply` is the size of the board's largest DC voltage source.
    """
    peak = np.abs(nominal).max()
    if probe.unit == "V" and not np.iscomplexobj(nominal):
        widest = max(_WIDEST_RANGE * np.ptp(nominal) / 2 + peak, _RAIL_VOLTS, 2 * largest_supply)
    else:
        widest = _WIDEST_RANGE * max(peak, noise / DEFAULT_NOISE_SHARE)
    return -widest, widest


def covering_range(waveforms: NDArray, noise: float, nominal: NDArray, limits: Range) -> Range:
    """Return a range that holds all those of the runs × samples `waveforms` that stay within `limits`.

    It is centred on the `nominal` waveform, is at least twice as wide as that, and has room for the RMS `noise`. Its
    width is a power of two, so a new fault changes the range, and with it other runs' samples, only if it would clip.
    """
    centre = round((nominal.max() + nominal.min()) / 2 / noise) * noise
    extremes = np.column_stack([waveforms.min(axis=1), waveforms.max(axis=1)])
    reach = np.abs(extremes[stays_within(extremes, limits)] - centre).max(initial=0) + _HEADROOM * noise
    half_range = 2.0 ** np.ceil(np.log2(max(reach, np.ptp(nominal))))
    return float(centre - half_range), float(centre + half_range)


def stays_within(waveforms: NDArray, limits: Range) -> NDArray[np.bool_]:
    """Return, for each of the runs × samples `waveforms`, whether a channel of this range would leave it unclipped."""
    low, high = limits
    return (waveforms.min(axis=1) >= low) & (waveforms.max(axis=1) <= high)
