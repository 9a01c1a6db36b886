"""The processor time that the statistics take, modelled from sizes so that a budget gives the same result every time.

Each formula counts the operations of one method. Its constants were fitted by non-negative least squares to the times
of circuits with 13 to 153 classes and 10 to 10,000 runs of each, on the machine of docs/performance.md.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analogdx.inference.curved_mixture import component_count
from analogdx.inference.discriminant import elm_size
from analogdx.inference.projection import MOST_COORDINATES, rows_for_axes


@dataclass(frozen=True)
class Workload:
    """The sizes of a sample of runs. Every method whose name ends in `seconds` returns processor seconds."""

    counts: NDArray[np.float64]
    """The number of runs of each class."""
    samples: int
    """The number of samples of a run, over all its probes."""
    coordinates: int

    @classmethod
    def of(cls, counts: ArrayLike, samples: int, coordinates: int | None = None) -> Self:
        """Return the workload. Until a projection has shown the `coordinates`, each class is taken to add one."""
        sizes = np.asarray(counts, float)
        return cls(sizes, samples, coordinates or min(8 + len(sizes), samples, MOST_COORDINATES))

    @property
    def runs(self) -> float:
        """The number of runs of all classes."""
        return float(self.counts.sum())

    def share(self, share: float) -> Self:
        """Return the workload of this share of each class's runs."""
        return replace(self, counts=share * self.counts)

    def projection_seconds(self, most: int = MOST_COORDINATES) -> float:
        """Return the time to find up to `most` principal axes, and to record and project every run."""
        axes = min(self.runs, rows_for_axes(most)) * (2e-8 * self.samples + 1.7e-9 * most**2)
        return 1e-3 + axes + self.runs * self.samples * (8e-9 + 1.2e-10 * self.coordinates)

    def joining_seconds(self) -> float:
        """Return the time to join the coordinates of several probes."""
        return 5e-8 * self.runs * self.coordinates

    def mixture_seconds(self, readings: float = 0) -> float:
        """Return the time to fit a `CurvedMixture`, and to give its log densities at so many readings."""
        size = self.coordinates
        scoring = 5.5e-8 * size**2 + readings * (3.4e-8 + 2.3e-9 * size) if readings else 0
        return self._components * (9e-5 + 2.6e-8 * size**2 + scoring) + 7e-8 * self.runs * size

    def local_likelihood_seconds(self, readings: float) -> float:
        """Return the time for a `LocalLikelihood` at so many readings. More classes put more on each shortlist."""
        classes, squared = len(self.counts), self.coordinates**2
        listed, neighbours = min(1 + classes / 16, 5), self.counts @ self.counts / max(self.runs, 1)
        local = listed * readings * (4e-9 * squared + neighbours * (5e-9 + 2.8e-11 * squared))
        return self.mixture_seconds(readings) + 1.4e-4 * classes + float(local)

    def elm_seconds(self, rows: float) -> float:
        """Return the time to fit a `Discriminant` to so many rows."""
        used, nodes = elm_size(int(rows))
        return 2e-3 + used * nodes * (8e-9 + 1.3e-11 * nodes + 7e-11 * len(self.counts))

    def held_out_seconds(self, readings: float) -> float:
        """Return the time to get the ELM's votes on so many held-out readings, fit a `Blend`, and count the hits."""
        scores = readings * len(self.counts)
        return 4e-3 + 4e-6 * readings + 8e-8 * scores + 5e-7 * min(scores, 2e5)

    def screening_seconds(self, readings: float) -> float:
        """Return the time to record so many runs, and to score them by a `Likelihood` of this sample."""
        size = self.coordinates
        return readings * (self.samples * (2e-8 + 1e-10 * size**2) + 3e-8 * self._components * size + 6e-8 * size**2)

    @property
    def _components(self) -> float:
        return float(component_count(self.counts[self.counts > 0]).sum())
