"""A survey: simulated boards of every class, as the instrument records them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.inference.projection import MOST_COORDINATES, ProjectedRuns, Projection
from analogdx.measurement.adc import Channel
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Responses, Simulator


@dataclass(frozen=True)
class Survey:
    """The projected runs, and the classes' priors. Those are equal, but for the runs that gave no measurement."""

    runs: ProjectedRuns
    priors: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        simulator: Simulator,
        responses: Responses,
        channels: Sequence[Channel],
        probes: slice | list[int] = slice(None),
        coordinates: int = MOST_COORDINATES,
    ) -> Self:
        """Record the responses through the channels, and project them. `probes` selects some of the channels."""
        waveforms, ids, priors = as_real(responses.waveforms[:, probes]), responses.ids, responses.shares
        used = [channels[index] for index in np.arange(len(channels))[probes]]
        centre = as_real(simulator.selection.nominal.waveforms[probes])
        projection = Projection.fit(used, waveforms, ids, centre, coordinates)
        runs = projection.project(used, waveforms, ids, responses.classes, simulator.workers.cores)
        return cls(runs.take(priors[runs.classes] > 0), priors)

    def among(self, other: "Survey") -> Self:
        """Return the survey of only those classes that the other one has too."""
        priors = self.priors * (other.priors > 0)
        return type(self)(self.runs.take(priors[self.runs.classes] > 0), priors)

    def first_runs(self, counts: Sequence[int]) -> ProjectedRuns:
        """Return as many runs of each class as would be left of `counts` simulated ones."""
        return self.runs.take(self.runs.ranks < (np.array(counts) * self.priors)[self.runs.classes])
