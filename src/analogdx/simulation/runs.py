"""What an engine is given, and what it fills in."""

import math
import mmap
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.stimulus import Drive
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import Measurement
from analogdx.measurement.probes import Probe

# An unstable linear model reaches 1e175 V without a word from ngspice.
PHYSICAL_LIMIT = 1e6


class Outcome(IntEnum):
    """How a run ended. Those up to UNSETTLED are measurements."""

    FINE = 1
    OSCILLATES = 2
    UNSETTLED = 3
    UNSTABLE = 4
    FAILED = 5
    PENDING = 0


class UnstableError(SimulationError):
    """The circuit's own doing, which no solver option can mend."""

    def __str__(self) -> str:
        return "the circuit is unstable: its response grows without bound, or leaves no small-signal response"


@dataclass(frozen=True)
class Solver:
    """How ngspice goes about a run."""

    level: int = 0
    """0 is ngspice's default. Each level more about halves the error."""
    slow_parts: tuple[str, ...] = ()
    """The capacitors and inductors that remember more than a period of the stimulus."""
    density: float = 0.0
    """The pilots' solver points for each sample at level 0. A run that needs far more is stuck."""
    safer: bool = False


@dataclass(frozen=True)
class Setup:
    """What the runs of one class share."""

    deck: Deck
    probes: tuple[Probe, ...]
    measurement: Measurement
    timeout: float
    noise: tuple[float, ...]
    """For each probe: the measure of what is too small to matter."""
    solver: Solver = Solver()
    instances: Instances = field(default_factory=Instances)

    def with_solver(self, **changes: Any) -> Self:
        """Return the setup with these fields of its `Solver` changed."""
        return replace(self, solver=replace(self.solver, **changes))

    @cached_property
    def drive(self) -> Drive:
        return Drive.of(self.deck)

    @cached_property
    def largest_capacitance(self) -> float:
        """On the board: a macromodel's farads stand for poles."""
        return max((part.value or 0.0 for part in self.deck.passives if part.kind == "c"), default=0.0)

    @cached_property
    def noise_column(self) -> NDArray[np.float64]:
        return np.array(self.noise)[:, None]


@dataclass(frozen=True)
class Runs:
    """The arrays are shared with the workers, so a crash loses only the run that caused it."""

    waveforms: NDArray
    """Runs × probes × samples. An AC sweep gives complex values."""
    axis: NDArray[np.float64]
    """Runs × samples under the paper protocol, and runs × 0 otherwise."""
    outcomes: NDArray[np.uint8]
    rescued: NDArray[np.bool_]
    """Which runs needed the safer options."""
    causes: dict[int, str] = field(default_factory=dict)
    """Why a run is no measurement, by row."""

    @classmethod
    def empty(cls, setup: Setup, count: int, shared: bool = True) -> Self:
        """Memory that is not `shared` is quicker to fill, but only threads can fill it."""
        measurement = setup.measurement
        zeros = _shared if shared else np.zeros
        return cls(
            zeros((count, len(setup.probes), measurement.samples), complex if measurement.is_small_signal else float),
            zeros((count, measurement.samples if measurement.keeps_solver_points else 0), float),
            zeros((count,), np.uint8),
            zeros((count,), bool),
        )

    def part(self, start: int, count: int) -> Self:
        rows = slice(start, start + count)
        return type(self)(self.waveforms[rows], self.axis[rows], self.outcomes[rows], self.rescued[rows])

    @property
    def measured(self) -> NDArray[np.bool_]:
        return (self.outcomes >= Outcome.FINE) & (self.outcomes <= Outcome.UNSETTLED)


def _shared(shape: tuple[int, ...], dtype: type) -> NDArray:
    size = math.prod(shape)
    return np.frombuffer(mmap.mmap(-1, max(size * np.dtype(dtype).itemsize, 1)), dtype, size).reshape(shape)
