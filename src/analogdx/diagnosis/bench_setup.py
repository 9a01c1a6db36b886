"""The bench that a diagnoser was trained for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

INPUT = "input"


@dataclass(frozen=True)
class BenchSetup:
    probes: list[str]
    units: list[str]
    start: float
    step: float
    nominal: NDArray[np.float64]
    """Probes × samples."""
    noises: NDArray[np.float64]
    quanta: NDArray[np.float64]
    """For each probe: the RMS noise, and the converter's step."""
    period: float
    """Of the stimulus, or 0."""
    is_running: bool
    """Whether the window sees the steady state, and not the switch-on."""
    slowest_step: float
    stimulus: NDArray[np.float64]
    """Its corners' times and levels. Empty unless it is a voltage of lines or a sine."""
    input_names: list[str]
    is_loaded: bool
    """Whether the generator has a resistance, so that the board changes its signal."""
    input_delay: float
    """By about how much that, or AC coupling, may shift the input channel against the stimulus."""
    description: list[str]
    jitter: float = 0.0
    """How far time zero may be from the start of the stimulus, in seconds."""
    input_gain: float | None = None
    """The signal at the generator's terminals on a healthy board, as a multiple of the stimulus. Format 1 lacks it."""

    @property
    def samples(self) -> int:
        return int(self.nominal.shape[1])

    @property
    def axis(self) -> NDArray[np.float64]:
        return self.start + self.step * np.arange(self.samples)

    @property
    def swings(self) -> NDArray[np.float64]:
        return np.ptp(self.nominal, axis=1)

    @property
    def periods(self) -> int:
        """How many whole ones the window holds."""
        return int(self.samples * self.step / self.period + 1e-3) if self.period else 0

    @property
    def probed_input(self) -> str | None:
        """The probe that sits on the generator's terminals, if one does."""
        return next((probe for probe in self.probes if probe.lower() == self.input_names[-1].lower()), None)

    @property
    def aligns_by_phase(self) -> bool:
        return self.is_running and self.periods > 0
