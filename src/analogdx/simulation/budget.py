"""How many runs a stretch of processor time pays for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.simulator import Simulator

FEWEST_RUNS = 10
# What a run is charged at the least, for up to so many samples: it covers working with the run, and bounds the memory.
_LEAST_SECONDS, _SAMPLES_AT_LEAST_COST = 6e-4, 800
# However large the budget, no one simulation holds more.
_MOST_BYTES = 2 * 10**9


@dataclass
class Budget:
    seconds: float
    spent: float = 0.0

    def charge(self, simulator: Simulator, counts: Sequence[int]) -> None:
        self.spent += cost(simulator, counts)


def charges(simulator: Simulator) -> NDArray[np.float64]:
    """Seconds for a run of each class."""
    samples = simulator.selection.nominal.waveforms.nbytes / 8
    return np.maximum(simulator.seconds, _LEAST_SECONDS * max(samples / _SAMPLES_AT_LEAST_COST, 1))


def affordable(simulator: Simulator, seconds: float, most: int, needs: NDArray | float = 1.0) -> list[int]:
    """Runs for each class, by its need. A slow class gets fewer, by the root of its cost, for the least variance."""
    costs, seconds = charges(simulator), seconds - cost(simulator, [0] * len(simulator.methods))
    shares = needs / np.sqrt(costs)
    counts = np.minimum(seconds * shares / (shares @ costs), most)
    counts *= min(_MOST_BYTES / max(counts.sum() * simulator.selection.nominal.waveforms.nbytes, 1), 1)
    return np.maximum(counts, FEWEST_RUNS).astype(int).tolist()


def cost(simulator: Simulator, counts: Sequence[int]) -> float:
    """Of so many runs of each of the first classes."""
    start_up = math.fsum(engine_named(method.engine).seconds_to_start for method in simulator.methods[: len(counts)])
    return float(charges(simulator)[: len(counts)] @ counts) + start_up
