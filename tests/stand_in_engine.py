"""A third engine, written as an engine's package is. It knows one circuit: the RC low-pass, by its closed form."""

import numpy as np

from analogdx.measurement.measurements import Transient
from analogdx.simulation.engines.base import Engine
from analogdx.simulation.runs import Outcome

NAME = "stand-in"
SECONDS_PER_RUN = 1e-3


def load():
    return StandInEngine()


class StandInEngine(Engine):
    name = NAME
    summary = "The responses are the closed form of an RC low-pass."
    measurements = (Transient,)
    runs_per_task = 100

    def why_unsupported(self, setup):
        return super().why_unsupported(setup) or ("" if "c1" in setup.deck.elements else "there is no C1")

    def estimate_seconds(self, setup):
        return SECONDS_PER_RUN

    def simulate(self, setup, draws, runs, rows):
        runs.waveforms[rows] = self.step_responses(setup, draws.take(rows))
        runs.outcomes[rows] = Outcome.FINE
        return {}

    def step_responses(self, setup, draws):
        values = dict(zip(draws.parts, draws.values.T, strict=True))
        times = np.maximum(setup.measurement.axis + draws.delays[:, None], 0)
        return 1 - np.exp(-times / (values["R1"] * values["C1"])[:, None])[:, None]
