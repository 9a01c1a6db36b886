"""A capture's samples on a model's time grid, with the errors that each of them may have."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

_MOST_LEVELS = 2**13


@dataclass(frozen=True)
class Readings:
    """The readings of one or more boards. Each array has a row for each board."""

    samples: NDArray[np.float64]
    variances: NDArray[np.float64]
    """The variance that interpolation adds to each sample. Both arrays are boards × probes × samples."""
    quanta: NDArray[np.float64]
    """The converter's step, for each probe."""
    timing: NDArray[np.float64]
    """The largest error of the time origin, in samples."""
    stretch: NDArray[np.float64]
    """How many of these samples each measured sample must serve. It is above 1 for a slow capture."""
    noises: NDArray[np.float64]
    """The RMS noise that the capture itself shows, for each probe."""

    def __len__(self) -> int:
        return len(self.samples)

    @classmethod
    def on_grid(cls, samples: NDArray, noises: NDArray, steps: NDArray) -> Self:
        """Return boards that were sampled at the model's own times, by channels with these noises and steps.

        Those are given for each probe, or as boards × probes.
        """
        ones = np.ones(len(samples))
        return cls(samples, np.zeros(samples.shape), ones[:, None] * steps, 0 * ones, ones, ones[:, None] * noises)

    def take(self, rows: slice | list[int]) -> Self:
        """Return the readings of some of the boards."""
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))


def find_quantum(samples: NDArray, usual: float) -> float:
    """Return the step between a trace's levels. A trace on one or two levels cannot show it, and gets the `usual`."""
    gaps = np.diff(np.unique(samples[:: -(-len(samples) // _MOST_LEVELS)]))
    if len(gaps) < 2:
        return float(min(gaps[0], usual) if len(gaps) else usual)
    # Levels that were saved with few digits are a little uneven.
    smallest = np.quantile(gaps, 0.1, method="lower")
    single = gaps[gaps < 1.5 * smallest]
    return float(single.mean() if len(single) > 1 else min(smallest, usual))


def find_noise(samples: NDArray) -> float:
    """Return the RMS of a trace's white noise, from a quartile of its second differences, which edges hardly move."""
    return float(np.quantile(np.abs(np.diff(samples, 2)), 0.75) / (1.15 * np.sqrt(6))) if len(samples) > 2 else 0.0
