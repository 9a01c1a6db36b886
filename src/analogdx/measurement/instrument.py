"""The oscilloscope as a circuit file describes it: its noise, errors, trigger jitter, probes and converter."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from analogdx.errors import AnalogdxError, located, unknown
from analogdx.measurement.probes import Probe
from analogdx.settings import Count, EitherWay, Positive, Quantity, Settings, Tolerance

MAX_JITTER_STEPS = 100
AC_COUPLING_HZ = 10.0
DEFAULT_NOISE_SHARE = 0.005
_DEFAULT_JITTER_SHARE = 0.02
# The RMS noise as a share of the range, as real captures show it: about one step of an 8-bit converter, and less on an
# oscilloscope of so many bits or more.
_RANGE_NOISE, _QUIET_RANGE_NOISE, _QUIET_BITS = 0.004, 0.0012, 12
# A probe that sees no signal still has the noise of the instrument's most sensitive range.
_LOWEST_DEFAULT_NOISE = {"V": 1e-4, "A": 1e-7}
# Where the circuit file does not say, a real oscilloscope may be this far off. The offset is a share of the swing.
_USUAL_GAIN_ERROR, _USUAL_OFFSET_SHARE, _LEAST_USUAL_OFFSET = 0.02, 0.02, {"V": 0.02, "A": 0.0}

Coupling = Literal["dc", "ac"]


class Levels(Settings):
    """A level for each kind of probe."""

    voltage: EitherWay | None = None
    """The level for voltage probes, in volts."""
    current: EitherWay | None = None
    """The level for current probes, in amperes."""

    @model_validator(mode="before")
    @classmethod
    def _names_its_kind(cls, given: object) -> object:
        if isinstance(given, str | int | float):
            raise AnalogdxError(f"say whether this is a voltage or a current, as in {{voltage: {given}}}")
        return given

    def of(self, probe: Probe) -> float | None:
        """Return the level for this probe's kind, or None if none is given."""
        return self.voltage if probe.unit == "V" else self.current


class Noise(Levels):
    """The RMS noise of each kind of probe."""

    voltage: Positive | None = None
    """The RMS noise of voltage probes, in volts."""
    current: Positive | None = None
    """The RMS noise of current probes, in amperes."""


class Load(Settings):
    """What a voltage probe puts between each of its nodes and ground."""

    resistance: Positive | None = None
    """The probe's input resistance, in ohms. By default it draws no current."""
    capacitance: Annotated[Quantity, Field(ge=0)] = 0.0
    """The probe's input capacitance, in farads."""


class Instrument(Settings):
    """The settings of the oscilloscope that every simulated run is recorded through."""

    noise: Noise = Noise()
    """The RMS noise of each sample.

    By default it is 0.4% of the run's range (0.12% with 12 bits or more), and at least 0.5% of the probe's swing on the
    nominal circuit.
    """
    bits: Annotated[Count, Field(ge=2, le=24)] = 8
    """The resolution of the analog-to-digital converter."""
    jitter: EitherWay | None = None
    """How early or late the trigger can be, in seconds. By default it is 2% of the time between samples."""
    gain_error: Tolerance | None = None
    """The largest error of a run's gain. By default a campaign has none, and a diagnoser allows for 2%."""
    offset: Levels = Levels()
    """The largest offset of a run. By default a campaign has none, and a diagnoser chooses what to allow for."""
    load: Load = Load()
    """The load that each voltage probe puts on the circuit."""
    coupling: Coupling | dict[str, Coupling] = "dc"
    """The coupling of all voltage probes, or of those that it names, as in `v(out): ac`. The others are then `dc`.

    `ac` puts a 10 Hz high-pass filter in the probe.
    """
    ranging: Literal["each_run", "all_runs"] = "each_run"
    """Whether each run is recorded on the range that a person would choose for it, or one range covers all runs."""
    range: dict[str, tuple[Quantity, Quantity]] = Field(default_factory=dict)
    """A fixed range of the converter for some probes, as in `v(out): [-5, 5]`. It takes the place of `ranging`."""

    @field_validator("coupling", mode="before")
    @classmethod
    def _is_dc_or_ac(cls, given: object) -> object:
        for name, word in given.items() if isinstance(given, dict) else [("", given)]:
            if word not in ("dc", "ac"):
                raise AnalogdxError(f"'{word}' is no coupling; write dc or ac, or name a probe, as in {{v(out): ac}}")
            if name and word == "ac" and Probe.parse(str(name)).unit != "V":
                raise AnalogdxError(f"{name} is a current, and only a voltage can be AC coupled")
        return given

    @field_validator("range")
    @classmethod
    def _has_a_width(cls, ranges: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        for name, (low, high) in ranges.items():
            if low == high:
                raise AnalogdxError(f"the two ends for {name} must differ")
        return ranges

    @property
    def assumed_gain_error(self) -> float:
        """The largest error of gain that a diagnoser allows for."""
        return _USUAL_GAIN_ERROR if self.gain_error is None else self.gain_error

    def assumed_offset(self, probe: Probe, swing: float) -> float:
        """Return the largest offset that a diagnoser allows for, on a probe whose signal has this swing."""
        usual = max(float(f"{_USUAL_OFFSET_SHARE * swing:.2g}"), _LEAST_USUAL_OFFSET[probe.unit])
        return usual if (stated := self.offset.of(probe)) is None else stated

    def jitter_for(self, step: float) -> float:
        """Return the trigger's jitter in seconds, for samples that are `step` seconds apart."""
        if self.jitter is not None and self.jitter > MAX_JITTER_STEPS * step:
            raise AnalogdxError(
                f"instrument.jitter: it is over {MAX_JITTER_STEPS} samples long; is a prefix missing, as in 0.1u?"
            )
        return _DEFAULT_JITTER_SHARE * step if self.jitter is None else self.jitter

    def noise_for(self, probes: Sequence[Probe], nominal: NDArray) -> tuple[float, ...]:
        """Return the least RMS noise of each probe, given the nominal circuit's probes × samples.

        A wide range may add to it, so an engine's error that is small beside this is small in every run.
        A default is rounded to two digits, so that it is the same whichever engine simulated the circuit.
        """
        swings = np.abs(nominal).max(axis=1) if np.iscomplexobj(nominal) else np.ptp(nominal, axis=1)
        return tuple(
            self.noise.of(probe) or max(float(f"{DEFAULT_NOISE_SHARE * swing:.2g}"), _LOWEST_DEFAULT_NOISE[probe.unit])
            for probe, swing in zip(probes, swings, strict=True)
        )

    def noise_share(self, probe: Probe) -> float:
        """Return a probe's RMS noise as a share of its range, which is 0 if the settings state the noise."""
        if self.noise.of(probe):
            return 0.0
        return _QUIET_RANGE_NOISE if self.bits >= _QUIET_BITS else _RANGE_NOISE

    def share_of_own_range(self, probe: Probe) -> float:
        """Return the `noise_share` of a voltage probe that is ranged for each run, and 0 for any other probe."""
        has_own_range = probe.unit == "V" and self.ranging != "all_runs" and not self.stated_range(probe)
        return self.noise_share(probe) * has_own_range

    def is_ac_coupled(self, probe: Probe) -> bool:
        """Return whether a probe's channel blocks DC."""
        if isinstance(self.coupling, str):
            return self.coupling == "ac" and probe.unit == "V"
        couplings = {Probe.parse(name).name.lower(): coupling for name, coupling in self.coupling.items()}
        return couplings.get(probe.name.lower()) == "ac"

    def check_probes(self, probes: Sequence[Probe]) -> None:
        """Raise an error if a setting names a probe that is not one of these."""
        for key, names in (("range", self.range), ("coupling", self.coupling)):
            with located(f"instrument.{key}"):
                for name in names if isinstance(names, dict) else ():
                    if Probe.parse(name).name.lower() not in (probe.name.lower() for probe in probes):
                        raise unknown("probe", name, (probe.name for probe in probes))

    def stated_range(self, probe: Probe) -> tuple[float, float] | None:
        """Return the lowest and the highest level that the settings give a probe's channel, if they give any."""
        ranges = {Probe.parse(name).name.lower(): (min(ends), max(ends)) for name, ends in self.range.items()}
        return ranges.get(probe.name.lower())
