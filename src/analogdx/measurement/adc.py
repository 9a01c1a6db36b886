"""One channel of the oscilloscope: its amplifier, its noise and its converter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.seeds import normals, uniforms

_NUMBERS_AT_ONCE = 2**15
# Noise of half a step or more smooths the converter's staircase into a straight line.
_FINE_STEP = 2.0


@dataclass(frozen=True)
class Channel:
    """One probe's channel, set once for a whole campaign."""

    probe: str
    noise: float
    low: float
    high: float
    bits: int
    gain_error: float = 0.0
    offset: float = 0.0

    @property
    def step(self) -> float:
        return (self.high - self.low) / 2**self.bits

    @property
    def scatter(self) -> float:
        """The RMS error of a sample: noise and rounding together."""
        return float(np.hypot(self.noise, self.step / 12**0.5))

    def amplify(self, waveforms: NDArray, ids: NDArray[np.uint64]) -> NDArray:
        """Runs × samples with each run's own gain and offset error, which follow from its id."""
        if not (self.gain_error or self.offset):
            return waveforms
        errors = 2 * uniforms(ids, f"calibration {self.probe.lower()}", 2) - 1
        return waveforms * (1 + self.gain_error * errors[:, :1]) + self.offset * errors[:, 1:]

    def measure(self, waveforms: NDArray, ids: NDArray[np.uint64], out: NDArray, stream: str = "noise") -> None:
        """Runs × samples as the instrument records them. Each run's noise follows from its id."""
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
        """The mean of what `measure` records, and its variance where that is not everywhere `scatter` squared."""
        step = self.step
        levels = self.amplify(waveforms, ids).clip(self.low + step / 2, self.high - step / 2)
        if step <= _FINE_STEP * self.noise:
            return levels, None
        from scipy.special import ndtr

        # A coarse converter holds one code between its thresholds, and flickers between two near them.
        thresholds = self.low + step * np.round((levels - self.low) / step)
        above = ndtr((levels - thresholds) / self.noise)
        return thresholds + step * (above - 0.5), np.maximum(above * (1 - above) * step**2, self.noise**2)
