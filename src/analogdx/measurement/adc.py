"""One channel of the oscilloscope: its amplifier, its noise and its analog-to-digital converter.

A true level x is recorded as the middle of the converter's step in which y falls, or of the nearest step if y is out of
range:

    y = (1 + g) x + o + σ z
    recorded = low + step (clip(floor((y − low) / step), 0, 2^bits − 1) + 1/2)

The gain error g and the offset o are uniform, and fixed for a run. z is standard normal, and new for each sample. The
range is either the same for all runs, or the one that `ranging.chosen_range` picks for each run's own trace. On a range
of the width w, σ is the larger of the channel's least noise and a fixed share of w.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.measurement.ranging import Range, range_of_each
from analogdx.seeds import normals, uniforms

_NUMBERS_AT_ONCE = 2**15
# A step of at most this many times the noise is smoothed by it, so that the mean code follows the level.
_FINE_STEP = 2.0


@dataclass(frozen=True)
class Channel:
    """An input of the oscilloscope with its settings. Levels are in its probe's unit, volts or amperes."""

    probe: str
    """The name of the probe, such as `v(out)`."""
    noise: float
    """The least RMS noise that is added before the converter."""
    low: float
    """The lowest level of the converter's range, of which `high` is the highest.

    Where each run has a range of its own, this is the nominal board's.
    """
    high: float
    bits: int
    gain_error: float = 0.0
    """The largest relative error of a run's gain, either way."""
    offset: float = 0.0
    """The largest offset of a run, either way."""
    noise_share: float = 0.0
    """The RMS noise as a share of the range's width, wherever that is more than `noise`."""
    limits: Range | None = None
    """The levels up to which each run gets a range of its own, or None if all runs share one range."""
    unit: str = "V"

    @property
    def step(self) -> float:
        """The distance between two neighbouring levels of the converter, on the range from `low` to `high`."""
        return (self.high - self.low) / 2**self.bits

    @property
    def usual_noise(self) -> float:
        """The RMS noise on the range from `low` to `high`."""
        return max(self.noise, self.noise_share * (self.high - self.low))

    @property
    def scatter(self) -> float:
        """The RMS error of a sample on that range, from the noise and the converter's rounding together."""
        return float(np.hypot(self.usual_noise, self.step / 12**0.5))

    @property
    def widest(self) -> Range:
        """The levels between which no run is clipped."""
        return self.limits or (self.low, self.high)

    def noisier(self, factor: float) -> Self:
        """Return the channel with so many times the noise on every range."""
        return replace(self, noise=factor * self.noise, noise_share=factor * self.noise_share)

    def settings_for(self, levels: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Return the range's lowest level, the converter's step and the RMS noise for runs × samples, each as runs × 1.

        `levels` are the runs as `amplify` gives them.
        """
        if self.limits:
            low, high = range_of_each(levels, self.noise, self.limits, self.unit)
        else:
            low, high = np.full((len(levels), 1), self.low), np.full((len(levels), 1), self.high)
        return low, (high - low) / 2**self.bits, np.maximum(self.noise, self.noise_share * (high - low))

    def amplify(self, waveforms: NDArray, ids: NDArray[np.uint64]) -> NDArray:
        """Return runs × samples `waveforms` with each run's gain and offset errors, which follow from its id."""
        if not (self.gain_error or self.offset):
            return waveforms
        errors = 2 * uniforms(ids, f"calibration {self.probe.lower()}", 2) - 1
        return waveforms * (1 + self.gain_error * errors[:, :1]) + self.offset * errors[:, 1:]

    def measure(self, waveforms: NDArray, ids: NDArray[np.uint64], out: NDArray, stream: str = "noise") -> None:
        """Write into `out` what the channel records of the runs × samples `waveforms`.

        Each run's noise follows from its id in `ids` and from the name `stream`, so the same run is always recorded
        alike, and another stream gives it independent noise.
        """
        samples = waveforms.shape[1]
        at_once = max(_NUMBERS_AT_ONCE // samples, 1)
        for start in range(0, len(ids), at_once):
            rows = slice(start, start + at_once)
            levels = self.amplify(waveforms[rows], ids[rows])
            low, step, noise = self.settings_for(levels)
            codes = normals(ids[rows], f"{stream} {self.probe.lower()}", samples) * noise
            codes += levels
            codes -= low
            codes *= 1 / step
            np.floor(codes, out=codes).clip(0, 2**self.bits - 1, out=codes)
            codes *= step
            np.add(codes, low + step / 2, out=out[rows])

    def moments(self, waveforms: NDArray, ids: NDArray[np.uint64]) -> tuple[NDArray, NDArray]:
        """Return the mean and the variance, over the noise, of each sample that `measure` would record.

        Where the noise is large enough to smooth the converter's steps, the variance is noise² + step² / 12 for every
        sample of a run, and if that holds for all runs, it has the shape runs × 1. Otherwise a sample takes the code
        above its nearest threshold t with probability p = Φ((level − t) / noise), and its variance is p (1 − p) step²,
        or the noise's if that is larger.
        """
        levels = self.amplify(waveforms, ids)
        low, step, noise = self.settings_for(levels)
        levels, variances = levels.clip(low + step / 2, low + step * (2**self.bits - 0.5)), noise**2 + step**2 / 12
        if not len(coarse := np.flatnonzero(step > _FINE_STEP * noise)):
            return levels, variances
        from scipy.special import ndtr

        # A coarse converter holds one code between its thresholds, and flickers between two near them.
        low, step, noise, variances = low[coarse], step[coarse], noise[coarse], variances.repeat(levels.shape[1], 1)
        thresholds = low + step * np.round((levels[coarse] - low) / step)
        above = ndtr((levels[coarse] - thresholds) / noise)
        levels[coarse] = thresholds + step * (above - 0.5)
        variances[coarse] = np.maximum(above * (1 - above) * step**2, noise**2)
        return levels, variances
