"""How many runs an amount of processor time pays for.

Runs are shared among the classes by optimal (Neyman) allocation with unequal costs. A class with the need w and the
cost c of one run gets a number of runs in proportion to w / √c, which minimises the sum of w² / runs for the time
spent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.simulator import Simulator

FEWEST_RUNS = 10
# A run is charged at least this for each so many samples, which covers the work of using it and bounds the memory.
_LEAST_SECONDS, _SAMPLES_AT_LEAST_COST = 6e-4, 800
# However large the budget, the waveforms of one simulation take no more memory than this.
_MOST_BYTES = 2 * 10**9


@dataclass
class Budget:
    """The processor seconds that a command may spend on simulation, and how many it has spent."""

    seconds: float
    spent: float = 0.0

    def charge(self, simulator: Simulator, counts: Sequence[int]) -> None:
        """Add the `cost` of so many runs of each class to what has been spent."""
        self.spent += cost(simulator, counts)


def charges(simulator: Simulator) -> NDArray[np.float64]:
    """Return the processor seconds that one run of each class is charged."""
    samples = simulator.selection.nominal.waveforms.nbytes / 8
    return np.maximum(simulator.seconds, _LEAST_SECONDS * max(samples / _SAMPLES_AT_LEAST_COST, 1))


def affordable(simulator: Simulator, seconds: float, most: int, needs: NDArray | float = 1.0) -> list[int]:
    """Return how many runs of each class these processor `seconds` pay for.

    `needs` weighs the classes against each other. A class gets at most `most` runs, but always at least `FEWEST_RUNS`.
    """
    costs = charges(simulator)
    seconds -= cost(simulator, [0] * len(simulator.methods))
    shares = needs / np.sqrt(costs)
    counts = np.minimum(seconds * shares / (shares @ costs), most)
    counts *= min(_MOST_BYTES / max(counts.sum() * simulator.selection.nominal.waveforms.nbytes, 1), 1)
    return np.maximum(counts, FEWEST_RUNS).astype(int).tolist()


def cost(simulator: Simulator, counts: Sequence[int]) -> float:
    """Return the processor seconds that so many runs of each class take. `counts` may cover only the first classes."""
    start_up = math.fsum(engine_named(method.engine).seconds_to_start for method in simulator.methods[: len(counts)])
    return float(charges(simulator)[: len(counts)] @ counts) + start_up
