"""The interface of an engine: what it supports, what a run costs, and how it simulates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analogdx.circuit.draws import Draws
from analogdx.measurement.measurements import Measurement
from analogdx.measurement.ranging import chosen_range
from analogdx.simulation.engines.registry import REFERENCE, engine_named
from analogdx.simulation.runs import OFF_SCREEN_ERROR, Runs, Setup, Solver
from analogdx.simulation.workers import Workers

ERROR_SHARE_OF_NOISE = 0.2
"""The largest error that an engine may have, as a share of the instrument's RMS noise."""


def error_scale(setup: Setup, peaks: NDArray, ranges: ArrayLike) -> NDArray[np.float64]:
    """Return what errors are measured in, for responses with these peaks. The probes are along the last axis.

    That is the noise on the finest range whose offset reaches the peak, or more for a peak beyond the widest range.
    """
    noise = np.maximum(setup.noise, np.greater(peaks, ranges) * peaks * (OFF_SCREEN_ERROR / ERROR_SHARE_OF_NOISE))
    if not any(setup.noise_shares):
        return noise
    bottom, top = chosen_range(peaks, peaks)
    return np.maximum(noise, np.multiply(setup.noise_shares, top - bottom))


@dataclass(frozen=True)
class Pilots:
    """A few trial runs of one class, on which an engine's error is measured before the class is simulated."""

    setup: Setup
    draws: Draws
    jitter: float
    """How early or late the trigger can be, in seconds."""
    limits: NDArray[np.float64]
    """Probes × 2: the widest range of each channel. The instrument cannot see an error that lies beyond it."""
    tunes_step: bool = True
    """Whether to choose a step. If not, the setup's own is kept, and only the slow parts are looked for."""


@dataclass(frozen=True)
class Method:
    """How one class is simulated. Data sets and models store one of these for each class."""

    engine: str
    """The name of the engine."""
    solver: Solver
    error: float | None = None
    """The largest error that pilots or the check found, as a share of the noise. None if it is not known."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Return the method that a data set or a model has stored. An unknown engine is an `AnalogdxError`."""
        solver = Solver(**stored["solver"] | {"slow_parts": tuple(stored["solver"]["slow_parts"])})
        return cls(engine_named(stored["engine"]).name, solver, stored["error"])

    @property
    def is_reference(self) -> bool:
        """Whether the class runs on the reference engine, so that `solver` holds a step chosen for ngspice."""
        return self.engine == REFERENCE

    @property
    def misses_error_bound(self) -> bool:
        """Whether the error was measured, and is more than an engine may have."""
        return self.error is not None and not self.error <= ERROR_SHARE_OF_NOISE


class Engine(ABC):
    """A way to compute the responses of many boards. An engine keeps only caches, and `registry` finds it by name."""

    name: ClassVar[str]
    """The `NAME` of the engine's package."""
    summary: ClassVar[str]
    """A sentence for the report, which says how the responses were computed."""
    measurements: ClassVar[tuple[type[Measurement], ...]]
    """The types of measurement that the engine can make."""
    runs_per_task: ClassVar[int]
    """The most runs that one call of `simulate` is given."""
    is_fragile: ClassVar[bool] = False
    """Whether a run can hang or crash. Such runs are made in worker processes, and stored as they finish."""
    releases_lock: ClassVar[bool] = True
    """Whether its work releases the interpreter's lock, so that threads can share it. If not, processes do."""
    lanes: ClassVar[int] = 1
    """How many runs the engine makes at once, so that fewer cost about as much."""
    tunes_solver: ClassVar[bool] = False
    """Whether `run_pilots` must choose solver settings for each class."""
    has_fixed_cost: ClassVar[bool] = True
    """Whether every run costs `estimate_seconds`. If not, `simulate` records each run's cost in `Runs.seconds`."""
    controls_error: ClassVar[bool] = False
    """Whether the engine chooses each run's steps by the instrument's noise, so that a response depends on that."""

    def why_unsupported(self, setup: Setup) -> str:
        """Return why the engine cannot run this setup, or an empty string if it can.

        This checks the type of measurement. An engine that does not understand every circuit extends it.
        """
        if type(setup.measurement) not in self.measurements:
            return f"it does not make a {setup.measurement.kind}"
        return ""

    @abstractmethod
    def estimate_seconds(self, setup: Setup) -> float:
        """Return about how much processor time one run takes.

        The estimate follows from sizes and not from a clock, so that choices of engine and budgets repeat.
        """

    def seconds_to_start(self, setup: Setup) -> float:
        """Return about how much processor time the setup's deck costs, however few runs it has."""
        return 0.0

    def describe_size(self, setup: Setup) -> str:
        """Return the size that the engine's cost grows with, in words such as "300 parts"."""
        return f"{len(setup.deck.elements)} parts"

    def prepare(self, setup: Setup, nominal: Draws, workers: Workers) -> None:  # noqa: B027 (it is optional)
        """Do what is needed once for a circuit, in the main process, before its `nominal` board is first run."""

    @abstractmethod
    def simulate(self, setup: Setup, draws: Draws, runs: Runs, rows: NDArray[np.intp]) -> dict[int, str]:
        """Simulate these rows of `draws` into the same rows of `runs`, and return the cause of each failure by row.

        A row that is marked `Outcome.UNSOLVED` is then given to ngspice. A fragile engine works through the rows in
        order and may stop early, leaving the rest `Outcome.PENDING`.
        """

    def run_pilots(self, pilots: Pilots) -> Method:
        """Return the solver settings for a class, and the error that its pilots have with them. Call it in a worker."""
        return Method(self.name, pilots.setup.solver)

    def export_cache(self) -> Any:  # noqa: B027 (it is optional)
        """Return what this worker has prepared that later calls can use, for `import_cache` in its parent."""

    def import_cache(self, cache: Any) -> None:  # noqa: B027 (it is optional)
        """Take in what `export_cache` has returned in a worker."""

    def needs_process(self, setup: Setup) -> bool:
        """Return whether worker processes may make this setup's runs, so that its `Runs` must be shared."""
        return self.is_fragile or bool(setup.instances.statements) or not self.releases_lock
