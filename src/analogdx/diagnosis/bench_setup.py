"""The bench that a diagnoser was trained for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

INPUT = "input"


@dataclass(frozen=True)
class BenchSetup:
    """The probes, the window and the stimulus that a capture must have. Times are in seconds."""

    probes: list[str]
    units: list[str]
    start: float
    step: float
    nominal: NDArray[np.float64]
    """The nominal board's response, as probes × samples."""
    noises: NDArray[np.float64]
    quanta: NDArray[np.float64]
    """The converter's step for each probe. `noises` holds the RMS noise."""
    period: float
    """The period of the stimulus, or 0 if it has none."""
    is_running: bool
    """Whether the window sees the steady state, and not the switch-on."""
    slowest_step: float
    stimulus: NDArray[np.float64]
    """The times and levels of the stimulus's corners. It is empty unless that is a piecewise linear or sine voltage."""
    input_names: list[str]
    is_loaded: bool
    """Whether the generator has a resistance, so that the board changes its signal."""
    input_delay: float
    """How far that, or AC coupling, may shift the input's channel against the stimulus.

    On a free-running circuit, it is how far the trigger on the first probe may be off.
    """
    description: list[str]
    jitter: float = 0.0
    """How far time zero may be from the start of the stimulus."""
    input_gain: float | None = None
    """The signal at the generator's terminals on a healthy board, as a multiple of the stimulus. Format 1 lacks it."""

    @property
    def samples(self) -> int:
        """The number of samples in the window."""
        return int(self.nominal.shape[1])

    @property
    def axis(self) -> NDArray[np.float64]:
        """The times of the samples."""
        return self.start + self.step * np.arange(self.samples)

    @property
    def swings(self) -> NDArray[np.float64]:
        """The nominal response from peak to peak, for each probe."""
        return np.ptp(self.nominal, axis=1)

    @property
    def periods(self) -> int:
        """The number of whole periods in the window."""
        return int(self.samples * self.step / self.period + 1e-3) if self.period else 0

    @property
    def probed_input(self) -> str | None:
        """The probe that sits on the generator's terminals, if one does."""
        return next((probe for probe in self.probes if probe.lower() == self.input_names[-1].lower()), None)

    @property
    def is_free_running(self) -> bool:
        """Whether the steady state has no stimulus to follow, so that an edge of the first probe gives time zero."""
        return self.is_running and not self.period

    @property
    def aligns_by_phase(self) -> bool:
        """Whether a capture without the input can be aligned by its phase alone."""
        return self.is_running and self.periods > 0

    @property
    def aligns_on_input(self) -> bool:
        """Whether the input's trace gives time zero. Phase does better if a board can delay it by 2% of a period."""
        return not self.aligns_by_phase or self.input_delay <= 0.02 * self.period
