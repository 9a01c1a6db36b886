"""Many fresh boards of every class, as the instrument sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.inference.coordinates import Cloud, Lens
from analogdx.inference.verdicts import Verdicts
from analogdx.measurement.adc import Channel
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Responses, Simulator
from analogdx.testability.attainable import THINNING
from analogdx.testability.bayes_rule import judge

STREAM = "survey"


@dataclass(frozen=True)
class Survey:
    lens: Lens
    cloud: Cloud
    priors: NDArray[np.float64]

    @classmethod
    def of(cls, simulator: Simulator, responses: Responses, channels: Sequence[Channel] | None = None) -> Self:
        channels = channels or simulator.channels(responses)
        return cls.of_probes(simulator, responses, channels, slice(None), simulator.workers.cores)

    @classmethod
    def of_probes(
        cls, simulator: Simulator, responses: Responses, channels: Sequence[Channel], probes: slice, cores: int = 1
    ) -> Self:
        true, centre = as_real(responses.waveforms[:, probes]), as_real(simulator.selection.nominal.waveforms[probes])
        lens = Lens.focus(channels[probes], true, responses.ids, centre)
        cloud = lens.cloud(true, responses.ids, responses.classes, cores)
        return cls(lens, cloud.take(responses.shares[cloud.classes] > 0), responses.shares)

    def learning_curve(self, cores: int) -> tuple[Verdicts, Verdicts]:
        """By all its runs, and by a part of them: the two ends of a learning curve."""
        full, thinned = (judge(self.cloud, self.priors, cores, each) for each in (1, THINNING))
        return full, thinned
