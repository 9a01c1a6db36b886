"""The oscilloscope: noise, trigger jitter and an analog-to-digital converter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from analogdx.errors import AnalogdxError
from analogdx.measurement.probes import Probe
from analogdx.seeds import uniforms
from analogdx.settings import Count, Quantity, Settings

MAX_JITTER_STEPS = 100
_DEFAULT_NOISE_SHARE = 0.005
_DEFAULT_JITTER_SHARE = 0.02
# A probe that sees no signal still has the noise of the instrument's most sensitive range.
_LOWEST_DEFAULT_NOISE = {"V": 1e-4, "A": 1e-7}
_ROWS_AT_ONCE = 4096


class Noise(Settings):
    voltage: Annotated[Quantity, Field(gt=0)] | None = None
    current: Annotated[Quantity, Field(gt=0)] | None = None


class Instrument(Settings):
    noise: Noise = Noise()
    bits: Annotated[Count, Field(ge=2, le=24)] = 8
    jitter: Annotated[Quantity, Field(ge=0)] | None = None

    def jitter_for(self, step: float) -> float:
        if self.jitter is not None and self.jitter > MAX_JITTER_STEPS * step:
            raise AnalogdxError(f"instrument.jitter: over {MAX_JITTER_STEPS} samples; is a prefix missing, as in 0.1u?")
        return _DEFAULT_JITTER_SHARE * step if self.jitter is None else self.jitter

    def noise_for(self, probes: Sequence[Probe], nominal: NDArray[np.float64]) -> NDArray[np.float64]:
        """The RMS noise of each probe, given the nominal circuit's probes × samples."""
        stated = {"V": self.noise.voltage, "A": self.noise.current}
        return np.array(
            [
                stated[probe.unit] or max(_DEFAULT_NOISE_SHARE * swing, _LOWEST_DEFAULT_NOISE[probe.unit])
                for probe, swing in zip(probes, np.ptp(nominal, axis=1), strict=True)
            ]
        )


@dataclass(frozen=True)
class Channel:
    """One probe's channel, set once for a whole campaign."""

    probe: str
    noise: float
    low: float
    high: float
    bits: int

    def measure(self, waveforms: NDArray[np.float64], ids: NDArray[np.uint64]) -> NDArray[np.float64]:
        """Runs × samples as the instrument records them. Each run's noise follows from its id."""
        from scipy.special import ndtri

        step = (self.high - self.low) / 2**self.bits
        measured = np.empty_like(waveforms)
        for start in range(0, len(ids), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            noise = self.noise * ndtri(uniforms(ids[rows], f"noise {self.probe.lower()}", waveforms.shape[1]))
            codes = np.floor((waveforms[rows] + noise - self.low) / step).clip(0, 2**self.bits - 1)
            measured[rows] = self.low + (codes + 0.5) * step
        return measured


def set_channel(probe: Probe, noise: float, bits: int, nominal: NDArray, campaign: NDArray) -> Channel:
    """Centre on the nominal trace, and double the range until it holds the whole campaign.

    Coarse steps mean that a new fault changes the range, and so other samples, only if it would clip.
    """
    centre = round((nominal.max() + nominal.min()) / 2 / noise) * noise
    reach = max(campaign.max() - centre, centre - campaign.min()) + 5 * noise
    half_range = 2.0 ** np.ceil(np.log2(max(reach, np.ptp(nominal))))
    return Channel(probe.name, float(noise), float(centre - half_range), float(centre + half_range), bits)
