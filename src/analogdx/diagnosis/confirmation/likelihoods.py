"""Floors on the classes' likelihoods, for densities that were fitted to few runs.

Of a class with n training runs, about 1/n lies where none of them fell, so its density cannot rule it out by more than
that. Each class's likelihood, relative to the best one's, therefore has a floor:

    1 / (n + 5)      while no simulation has settled the matter,
    20 / (n + 20)    once a simulation of the class has reproduced the capture.

A search from few runs can also miss. So the classes whose searches failed share half of the first floor among them, and
the nearest misses get the most. The share of a class that could not be simulated in training counts as a class with
n = 0, whatever a search finds.
"""

import numpy as np
from numpy.typing import NDArray

_PRIOR_RUNS, _RUNS_A_CONFIRMATION_IS_WORTH, _MISSED = 5, 20, 0.5


def floored_likelihoods(
    likelihoods: NDArray,
    counts: NDArray,
    shares: NDArray,
    is_confirmed: NDArray | bool = False,
    refuting_misfits: NDArray | None = None,
) -> NDArray[np.float64]:
    """Return each class's relative likelihood, from its density's, its count of runs and the share that was measured.

    `refuting_misfits` holds the misfit at which the search of a class failed, and NaN for the other classes.
    """
    floors = open_floors(counts)
    simulated = np.maximum(likelihoods, floors)
    if refuting_misfits is not None:
        is_refuted = ~np.isnan(refuting_misfits)
        nearness = 1 / np.square(1 + refuting_misfits[is_refuted])
        simulated[is_refuted] = _MISSED * floors[is_refuted] * nearness / nearness.sum()
    return np.maximum(shares * simulated + (1 - shares) / _PRIOR_RUNS, is_confirmed * confirmed_floors(counts))


def open_floors(counts: NDArray) -> NDArray[np.float64]:
    """Return the least relative likelihood that classes with so many training runs have until they are simulated."""
    return 1 / (counts + _PRIOR_RUNS)


def confirmed_floors(counts: NDArray) -> NDArray[np.float64]:
    """Return the least relative likelihood that classes with so many training runs have once they are confirmed."""
    return 1 / (1 + counts / _RUNS_A_CONFIRMATION_IS_WORTH)
