"""The distributions from which parts' values are drawn, by inverse transform sampling.

A number u that is uniform between 0 and 1 becomes a value between the ends a and b:

    uniform   a + (b − a) u
    log       a (b / a)^u
    normal    (a + b) / 2 + σ Φ⁻¹(Φ(−3) + u (1 − 2 Φ(−3))), with σ = (b − a) / 6

Here Φ is the standard normal distribution function, so the last is a normal distribution truncated at ±3σ.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Shape = Literal["normal", "uniform", "log"]

_SIGMAS_AT_TOLERANCE = 3.0


def quantile(shape: Shape, start: float, end: float, fractions: NDArray) -> NDArray[np.float64]:
    """Return the values that lie these `fractions` of the probability from `start` towards `end`."""
    if shape == "log":
        return start * (end / start) ** fractions
    if shape == "normal":
        # scipy.special takes longer to import than everything else that reads a config.
        from scipy.special import ndtr, ndtri

        tail = ndtr(-_SIGMAS_AT_TOLERANCE)
        fractions = 0.5 + ndtri(tail + fractions * (1 - 2 * tail)) / (2 * _SIGMAS_AT_TOLERANCE)
    return start + (end - start) * fractions
