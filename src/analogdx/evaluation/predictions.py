"""What a model said about each split's test rows."""

import math
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class FitSummary:
    """How the model for one split came about. All is unknown for predictions made elsewhere."""

    fit_seconds: float | None = None
    """From the training rows to the final model: features and the whole search included."""
    evaluations: int | None = None
    validation_accuracy: float | None = None
    chosen: dict[str, Any] = field(default_factory=dict)
    train_runs: float = math.nan
    """Only for a model that is trained on runs of its own."""


@dataclass(frozen=True)
class Predictions:
    labels: list[NDArray]
    """For each split, in the order of its test rows."""
    fits: list[FitSummary]


Fit = FitSummary
