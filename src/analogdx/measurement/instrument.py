"""The oscilloscope: its probes' load, gain and offset errors, noise, trigger jitter and converter."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from analogdx.errors import AnalogdxError
from analogdx.measurement.probes import Probe
from analogdx.settings import Count, EitherWay, Positive, Quantity, Settings, Tolerance

MAX_JITTER_STEPS = 100
AC_COUPLING_HZ = 10.0
DEFAULT_NOISE_SHARE = 0.005
_DEFAULT_JITTER_SHARE = 0.02
# A probe that sees no signal still has the noise of the instrument's most sensitive range.
_LOWEST_DEFAULT_NOISE = {"V": 1e-4, "A": 1e-7}


class Levels(Settings):
    voltage: EitherWay | None = None
    current: EitherWay | None = None

    @model_validator(mode="before")
    @classmethod
    def _names_its_kind(cls, given: object) -> object:
        if isinstance(given, str | int | float):
            raise AnalogdxError(f"say whether this is a voltage or a current, as in {{voltage: {given}}}")
        return given

    def of(self, probe: Probe) -> float | None:
        return self.voltage if probe.unit == "V" else self.current


class Noise(Levels):
    voltage: Positive | None = None
    current: Positive | None = None


class Load(Settings):
    resistance: Positive | None = None
    capacitance: Annotated[Quantity, Field(ge=0)] = 0.0


class Instrument(Settings):
    noise: Noise = Noise()
    """RMS; by default 0.5% of each probe's nominal swing."""
    bits: Annotated[Count, Field(ge=2, le=24)] = 8
    jitter: EitherWay | None = None
    """The trigger is within this of time zero; by default 2% of a sample."""
    gain_error: Tolerance | None = None
    """Each run's gain is within this. By default none in a campaign, and 2% for a diagnoser."""
    offset: Levels = Levels()
    """Each run's offset is within this. By default none in a campaign, and a diagnoser's own."""
    load: Load = Load()
    """Of each voltage probe."""
    coupling: Literal["dc", "ac"] = "dc"
    """`ac` is a 10 Hz high-pass."""
    range: dict[str, tuple[Quantity, Quantity]] = Field(default_factory=dict)
    """For each probe, as in `v(out): [-5, 5]`; by default one that covers the campaign."""

    @field_validator("range")
    @classmethod
    def _has_a_width(cls, ranges: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        for name in (name for name, (low, high) in ranges.items() if low == high):
            raise AnalogdxError(f"the two ends for {name} must differ")
        return ranges

    def jitter_for(self, step: float) -> float:
        if self.jitter is not None and self.jitter > MAX_JITTER_STEPS * step:
            raise AnalogdxError(f"instrument.jitter: over {MAX_JITTER_STEPS} samples; is a prefix missing, as in 0.1u?")
        return _DEFAULT_JITTER_SHARE * step if self.jitter is None else self.jitter

    def noise_for(self, probes: Sequence[Probe], nominal: NDArray) -> tuple[float, ...]:
        """The RMS noise of each probe, given the nominal circuit's probes × samples.

        Rounded, so that it is the same whichever engine gave them.
        """
        swings = np.abs(nominal).max(axis=1) if np.iscomplexobj(nominal) else np.ptp(nominal, axis=1)
        return tuple(
            self.noise.of(probe) or max(float(f"{DEFAULT_NOISE_SHARE * swing:.2g}"), _LOWEST_DEFAULT_NOISE[probe.unit])
            for probe, swing in zip(probes, swings, strict=True)
        )

    def stated_range(self, probe: Probe) -> tuple[float, float] | None:
        """Return the lowest and the highest level that the settings give a probe's channel, if they give any."""
        ranges = {Probe.parse(name).name.lower(): (min(ends), max(ends)) for name, ends in self.range.items()}
        return ranges.get(probe.name.lower())
