"""What the class densities and the simulations have shown of one capture."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # the simulator is slow to load, and a model of format 1 has no use for it
    from analogdx.diagnosis.confirmation.board_fit import FittedBoard
    from analogdx.diagnosis.confirmation.setup_errors import SetupError


@dataclass(frozen=True)
class Conclusion:
    """The findings from which an answer is worded. With neither flag set, the verdict is `unknown`."""

    is_healthy: bool
    is_faulty: bool
    probabilities: NDArray[np.float64]
    logs: NDArray[np.float64]
    """The faulty values' logarithms, laid out as in `Screening`."""
    false_alarms: float | None
    """The false-alarm rate of the test that gave the verdict, or None where simulation alone decided."""
    boards: "dict[int, FittedBoard]" = field(default_factory=dict)
    """For each confirmed class: the simulated board that reproduces the capture."""
    setup_errors: "list[SetupError]" = field(default_factory=list)
    """The set-up errors under which a healthy board reproduces it too, the likeliest first."""
    amplitude: float = 1.0
    """The factor by which the input's channel differs from the model's stimulus, or 1 if it agrees."""
    is_cut_short: bool = False
    """Whether the budget ended while classes were still being searched."""
    explanation: "tuple[FittedBoard, NDArray[np.float64]] | None" = None
    """The board to show, and its waveforms on the capture's time axis."""
    equally_fitting: list[int] = field(default_factory=list)
    """The faults that fit the capture so well that they are in the set of candidates, whatever their probability."""
    refuted: list[int] = field(default_factory=list)
    """The classes that simulation, or the distance of their stored runs, speaks against."""
