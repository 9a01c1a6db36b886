"""How many runs of each class a stage takes, when its time must pay for simulating them and for analysing them."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analogdx.simulation.budget import FEWEST_RUNS, Budget, affordable, cost
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Simulator

MOST_OVERRUN = 1.2
"""The factor by which work may pass its budget, since costs are only predicted, before it is refused or left out."""
_LEAST_SECONDS, _SAMPLES_AT_LEAST_SECONDS = 6e-4, 800


def runs_within(
    seconds: float,
    seconds_for: Callable[[NDArray[np.intp]], float],
    most: ArrayLike,
    enough: ArrayLike = FEWEST_RUNS,
    fewest: ArrayLike = FEWEST_RUNS,
) -> list[int]:
    """Return the largest counts of runs, in the proportions of `most`, whose cost is within these seconds.

    Every class gets `enough` runs if all can have them, and otherwise at least the `fewest`, whatever those cost. No
    class gets more than the larger of `most` and `enough`.
    """
    shape, enough = np.asarray(most, np.intp), np.maximum(enough, fewest)
    floors = enough if seconds_for(np.broadcast_to(enough, shape.shape)) <= seconds else fewest
    ceilings = np.maximum(shape, enough)

    def counts(largest: int) -> NDArray[np.intp]:
        return np.clip(largest * shape // shape.max(), floors, ceilings)

    sizes = range(int(np.max(ceilings / shape) * shape.max()) + 2)
    if seconds_for(ceilings) <= seconds:
        return ceilings.tolist()
    return counts(bisect_right(sizes, seconds, key=lambda largest: seconds_for(counts(largest))) - 1).tolist()


def most_runs(simulator: Simulator, seconds: float, most: int, needs: NDArray | float = 1.0) -> list[int]:
    """Return the most runs of each class that a stage takes when it may simulate for so many seconds.

    Very quick runs count at their `counted_seconds`, since more of them would take memory and gain next to nothing.
    """
    seconds = seconds * (1 + 1e-9) + simulator.start_up_seconds(range(len(simulator.methods)))
    return affordable(simulator, seconds, most, needs, counted_seconds(simulator) - simulator.seconds)


def counted_seconds(simulator: Simulator) -> NDArray[np.float64]:
    """Return the seconds that a run of each class counts as, which are at least a floor that grows with its samples."""
    return np.maximum(simulator.seconds, _LEAST_SECONDS * max(samples_of(simulator) / _SAMPLES_AT_LEAST_SECONDS, 1))


def seconds_to_use(budget: Budget, usual: float, needed: float) -> float:
    """Return how much of its budget a command plans to spend in all.

    A budget that the user stated is there to be spent. Of the default one, a command takes the `usual` seconds, or
    more if the rest of its work has `needed` them.
    """
    return budget.seconds if budget.is_firm else min(max(budget.spent + 1.01 * needed, usual), budget.seconds)


def require_fewest_runs(simulator: Simulator, seconds_for: Callable[[NDArray[np.intp]], float]) -> None:
    """Raise a default budget, or refuse a stated one, if the cost of the fewest runs is well beyond it."""
    classes = len(simulator.methods)
    purpose = f"{FEWEST_RUNS} runs of each of the {classes:,} classes and their analysis"
    simulator.budget.require(seconds_for(np.full(classes, FEWEST_RUNS)) / MOST_OVERRUN, purpose)


def simulation_seconds(simulator: Simulator, counts: ArrayLike, is_new_test: bool = False) -> float:
    """Return the processor time of so many runs of each class, under the simulator's own test or under a new one."""
    return cost(simulator, np.asarray(counts, int).tolist()) + is_new_test * simulator.seconds_to_vary


def healthy_run_seconds(simulator: Simulator) -> float:
    """Return the processor seconds of one more run of the healthy class, among many."""
    return float(simulator.seconds[0])


def samples_of(simulator: Simulator) -> int:
    """Return the number of real samples in one run, over all its probes."""
    return as_real(simulator.selection.nominal.waveforms).size
