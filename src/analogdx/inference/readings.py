"""Measured samples on the model's own time grid, with what is doubtful about each."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

_MOST_LEVELS = 2**13


@dataclass(frozen=True)
class Readings:
    samples: NDArray[np.float64]
    variances: NDArray[np.float64]
    """Both are boards × probes × samples. The variances are those that interpolation adds."""
    quanta: NDArray[np.float64]
    """Boards × probes: the converter's step."""
    timing: NDArray[np.float64]
    """For each board: the standard error of its time zero, in samples."""
    stretch: NDArray[np.float64]
    """For each board: how many of these samples each measured one must serve."""
    noises: NDArray[np.float64]
    """Boards × probes: the RMS noise that the capture itself shows."""

    def __len__(self) -> int:
        return len(self.samples)

    @classmethod
    def on_grid(cls, samples: NDArray, noises: NDArray, steps: NDArray) -> Self:
        """Of boards that were sampled at the model's own times."""
        quanta = np.array([[find_quantum(*each) for each in zip(board, steps, strict=True)] for board in samples])
        count = len(samples)
        return cls(
            samples, np.zeros_like(samples), quanta, np.zeros(count), np.ones(count), np.tile(noises, (count, 1))
        )

    def take(self, rows: slice | list[int]) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))


def find_quantum(samples: NDArray, usual: float) -> float:
    """The step between the converter's levels. A trace on one or two of them cannot show it, and gets the `usual`."""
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
