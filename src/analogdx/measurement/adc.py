"""One channel of the oscilloscope: its amplifier, its noise and its analog-to-digital converter.

A true level x is recorded as the middle of the converter's step in which y falls, or of the nearest step if y is out of
range:

    y = (1 + g) x + o + σ z
    recorded = low + step (clip(floor((y − low) / step), 0, 2^bits − 1) + 1/2)

The gain error g and the offset o are uniform, and fixed for a run. z is standard normal, and new for each sample. The
converter is given its range; `ranging` is the policy that picks it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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
    """The RMS noise that is added before the converter."""
    low: float
    """The lowest level of the converter's range, of which `high` is the highest."""
    high: float
    bits: int
    gain_error: float = 0.0
    """The largest relative error of a run's gain, either way."""
    offset: float = 0.0
    """The largest offset of a run, either way."""

    @property
    def step(self) -> float:
        """The distance between two neighbouring levels of the converter."""
        return (self.high - self.low) / 2**self.bits

    @property
    def scatter(self) -> float:
        """The RMS error of a sample, from the noise and the converter's rounding together."""
        return float(np.hypot(self.noise, self.step / 12**0.5))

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
        step, samples = self.step, waveforms.shape[1]
        at_once = max(_NUMBERS_AT_ONCE // samples, 1)
        for start in range(0, len(ids), at_once):
            rows = slice(start, start + at_once)
            codes = normals(ids[rows], f"{stream} {self.probe.lower()}", samples) * self.noise
            codes += self.amplify(waveforms[rows], ids[rows])
            codes -= self.low
            codes *= 1 / step
            np.floor(codes, out=codes).clip(0, 2**self.bits - 1, out=codes)
            codes *= step
            np.add(codes, self.low + step / 2, out=out[rows])

    def moments(self, waveforms: NDArray, ids: NDArray[np.uint64]) -> tuple[NDArray, NDArray | None]:
        """Return the mean and the variance, over the noise, of each sample that `measure` would record.

        The variance is None if the noise is large enough to smooth the converter's steps, since it is then `scatter`
        squared for every sample. Otherwise a sample takes the code above its nearest threshold t with probability p =
        Φ((level − t) / noise), and its variance is p (1 − p) step², or the noise's if that is larger.
        """
        step = self.step
        levels = self.amplify(waveforms, ids).clip(self.low + step / 2, self.high - step / 2)
        if step <= _FINE_STEP * self.noise:
            return levels, None
        from scipy.special import ndtr

        # A coarse converter holds one code between its thresholds, and flickers between two near them.
        thresholds = self.low + step * np.round((levels - self.low) / step)
        above = ndtr((levels - thresholds) / self.noise)
        return thresholds + step * (above - 0.5), np.maximum(above * (1 - above) * step**2, self.noise**2)
