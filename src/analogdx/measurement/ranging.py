"""Choosing the range of a channel."""

import numpy as np
from numpy.typing import NDArray


def cover(noise: float, nominal: NDArray, extremes: NDArray) -> list[float]:
    """Centre on the nominal trace, and double the range until it holds the `extremes`.

    Coarse steps mean that a new fault changes the range, and so other samples, only if it would clip.
    """
    centre = round((nominal.max() + nominal.min()) / 2 / noise) * noise
    reach = np.abs(extremes - centre).max(initial=0) + 5 * noise
    half_range = 2.0 ** np.ceil(np.log2(max(reach, np.ptp(nominal))))
    return [float(centre - half_range), float(centre + half_range)]
