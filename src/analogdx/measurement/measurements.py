"""What is measured and when: the DC operating point, a transient in a window of time, or a sweep in frequency.

`Window` and `Sweep` are the sections of a circuit file. A `Measurement` is what they come to once their defaults are
filled in. It answers the questions that the rest of the program has, so that no caller needs to test for its type.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from analogdx.errors import AnalogdxError
from analogdx.settings import Count, Positive, Quantity, Settings
from analogdx.wording import span

Protocol = Literal["bench", "paper"]
"""`bench` samples evenly, through the instrument. `paper` keeps ngspice's own time points, and adds no noise."""
MAX_SAMPLES = 1_000_000


class Window(Settings):
    """The stretch of time that a transient is recorded in, as a circuit file gives it."""

    start: Annotated[Quantity, Field(ge=0)] = 0.0
    """The time of the first sample, in seconds. Sample k is taken at start + k (stop − start) / samples."""
    stop: Quantity | None = None
    """When the window ends. By default that is after two periods of the stimulus, or else where `.tran` ends."""
    samples: Annotated[Count, Field(ge=2, le=MAX_SAMPLES)] = 400
    """The number of samples that each probe records."""
    settle: bool | None = None
    """Whether to record the steady state and not the switch-on. True by default if the window holds a whole period.

    If no source repeats, the steady state is the circuit's own oscillation, and the first probe triggers the window.
    """
    initial_conditions: bool | None = None
    """Whether to start from the netlist's initial conditions, not its operating point. By default if it says `uic`."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise AnalogdxError("'stop' must come after 'start'")
        return self


class Sweep(Settings):
    """The frequencies of an AC sweep, as a circuit file gives them."""

    start: Positive
    """The lowest frequency, in hertz."""
    stop: Quantity
    """The highest frequency, in hertz."""
    points_per_decade: Annotated[Count, Field(le=10_000)] = 20
    """The number of frequencies in each decade, which are evenly spaced on a logarithmic scale."""

    @model_validator(mode="after")
    def _has_two_points(self) -> Self:
        if self.stop < self.start * 10 ** (1 / self.points_per_decade):
            raise AnalogdxError("'stop' must lie at least one point above 'start'")
        return self


class Measurement(ABC):
    """What each probe records of one run. The defaults here suit a measurement that does not unfold in time.

    A data set's `deck_sha256` covers the repr of its measurement, so subclasses must keep their names and fields.
    """

    kind: ClassVar[str]
    """The word for this type of measurement in messages."""
    axis_unit: ClassVar[str] = "s"
    """The unit of `axis`."""
    is_time_stepped: ClassVar[bool] = False
    """Whether a solver steps through time for it, so that its error depends on the size of the step."""
    is_small_signal: ClassVar[bool] = False
    """Whether its samples are complex gains of the circuit linearised about its operating point."""
    timing_tolerance: ClassVar[float] = 0.0
    """How early or late an engine's sample may be, as a share of its time after the trigger."""

    samples: int
    """The number of samples that each probe records."""
    settle_period: float | None = None
    """The period of the sources, if the circuit is measured in its periodic steady state."""
    initial_conditions: bool = False
    """Whether the circuit starts from the netlist's own initial conditions, and not from its operating point."""

    @property
    @abstractmethod
    def axis(self) -> NDArray[np.float64]:
        """The time or the frequency of each sample."""

    @property
    def keeps_solver_points(self) -> bool:
        """Whether each run is stored at the solver's own time points, and not at those of `axis`."""
        return False

    @property
    def has_trigger(self) -> bool:
        """Whether the samples are timed from a trigger, which is a little early or late in each run."""
        return False

    @property
    def is_settled(self) -> bool:
        """Whether the circuit is measured in its steady state, and not from switch-on."""
        return bool(self.settle_period)

    @abstractmethod
    def describe(self) -> tuple[str, str]:
        """Return a heading and a line of text that tell the user what is measured."""

    def sample_points(self, delay: float) -> NDArray[np.float64]:
        """Return where a response is sampled, if the trigger comes `delay` seconds after the simulation's time zero."""
        return self.axis + delay if self.has_trigger else self.axis

    def as_transient(self, reason: str = "this works on waveforms in time") -> "Transient":
        """Return this measurement if it is a transient, and else raise an error that gives the `reason` to need one."""
        raise AnalogdxError(f"{reason}, so it needs a 'window' in place of the '{self.kind}'")

    def frequency_band(self) -> "AcSweep":
        """Return a sweep over the frequencies that this measurement can see."""
        raise AnalogdxError(f"a {self.kind} covers no band of frequencies")

    def under_paper_protocol(self) -> "Measurement":
        """Return the measurement as the protocol `paper` makes it, which only a transient can be."""
        raise AnalogdxError(f"the paper protocol is for transients, and this is a {self.kind}")


@dataclass(frozen=True)
class Dc(Measurement):
    """The DC operating point: one sample of each probe, with capacitors open and inductors shorted.

    Each source is held at its DC value. One that has only a waveform is held at that waveform's value at time zero.
    """

    kind = "DC measurement"
    samples = 1

    @cached_property
    def axis(self) -> NDArray[np.float64]:
        """Time zero, as the one point."""
        return np.zeros(1)

    def describe(self) -> tuple[str, str]:
        """Return a heading and a line that name the operating point."""
        return "DC", "the operating point"


@dataclass(frozen=True)
class Transient(Measurement):
    """Evenly spaced samples in time, from `start` up to but not including `stop`."""

    kind = "transient"
    is_time_stepped = True

    start: float
    stop: float
    samples: int
    settle_period: float | None = None
    protocol: Protocol = "bench"
    initial_conditions: bool = False

    @property
    def step(self) -> float:
        """The time between two samples, in seconds."""
        return (self.stop - self.start) / self.samples

    @cached_property
    def axis(self) -> NDArray[np.float64]:
        """The time of each sample, in seconds after the trigger."""
        return self.start + np.arange(self.samples) * self.step

    @property
    def keeps_solver_points(self) -> bool:
        """Whether each run is stored at the solver's own time points, as it is under the protocol `paper`."""
        return self.protocol == "paper"

    @property
    def has_trigger(self) -> bool:
        """Whether the samples are timed from a trigger, as they are under the protocol `bench`."""
        return self.protocol == "bench"

    def end(self, jitter: float) -> float:
        """Return how long a run from switch-on must last, if the trigger can be up to `jitter` seconds late."""
        return self.stop + jitter if self.has_trigger else self.stop

    def describe(self) -> tuple[str, str]:
        """Return a heading and a line with the window's samples, its times and the state that it starts from."""
        origin = "from the netlist's initial conditions" if self.initial_conditions else "from switch-on"
        times = span([self.start, self.stop], "s")
        return "Window", f"{self.samples} samples, {times}, {'settled' if self.settle_period else origin}"

    def as_transient(self, reason: str = "") -> Self:
        """Return this transient itself."""
        return self

    def frequency_band(self) -> "AcSweep":
        """Return a sweep over whole decades, from the inverse of the window's length to the Nyquist frequency."""
        lowest = math.floor(math.log10(1 / (self.stop - self.start)))
        highest = max(math.ceil(math.log10(0.5 / self.step)), lowest + 1)
        return AcSweep(10.0**lowest, 10.0**highest)

    def under_paper_protocol(self) -> "Transient":
        """Return the same window, seen from switch-on and at the solver's own time points."""
        return Transient(self.start, self.stop, self.samples, None, "paper", self.initial_conditions)


@dataclass(frozen=True)
class FreeRunning(Transient):
    """A window on the steady state of a circuit whose sources do not repeat, such as an oscillator.

    The circuit is switched on, is disturbed a little so that it leaves an unstable operating point, and runs until it
    is steady. Time zero is then a rising edge of the first probe, by the rule of `edge_trigger`, and the samples are
    those of an exactly periodic waveform. A circuit that comes to rest gives flat samples.
    """

    kind = "measurement of a free-running circuit"
    # The period is itself a result, and any error in it moves the late edges by more than the noise would hide.
    timing_tolerance = 1e-4

    switch_on_time: float = 0.0
    """The time from switch-on until every source has its final level, in seconds."""

    @property
    def is_settled(self) -> bool:
        """Whether the circuit is measured in its steady state, which it always is."""
        return True

    def describe(self) -> tuple[str, str]:
        """Return a heading and a line with the window's samples, its times and its trigger."""
        times = span([self.start, self.stop], "s")
        return "Window", f"{self.samples} samples, {times}, running freely, triggered as the first probe rises"


@dataclass(frozen=True)
class AcSweep(Measurement):
    """The complex gain from the stimulus to each probe, at frequencies evenly spaced on a logarithmic scale."""

    kind = "sweep"
    axis_unit = "Hz"
    is_small_signal = True

    start: float
    stop: float
    points_per_decade: int = 60

    @property
    def samples(self) -> int:  # type: ignore[override]
        """The number of frequencies. The last one is at or just below `stop`."""
        return math.floor(math.log10(self.stop / self.start) * self.points_per_decade + 1e-9) + 1

    @cached_property
    def axis(self) -> NDArray[np.float64]:
        """The frequencies, in hertz."""
        return self.start * 10 ** (np.arange(self.samples) / self.points_per_decade)

    def describe(self) -> tuple[str, str]:
        """Return a heading and a line with the sweep's number of points and its range."""
        return "Sweep", f"{self.samples} points, {span(self.axis, 'Hz')}"

    def frequency_band(self) -> Self:
        """Return this sweep itself."""
        return self
