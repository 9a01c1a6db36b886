"""A synthetic step response, for a plant whose data are not public."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from analogdx.studies.identification.settings import SyntheticStep


def step_record(step: SyntheticStep, seed: int) -> NDArray:
    """Return a synthetic record, with the input in its first column and the output in its second.

    Each time constant τ is a filter y(t) = p·y(t − 1) + (1 − p)·u(t − 1), with p = exp(−1/τ). The gain is set so that
    the last row, before its noise is added, is at the stated level.
    """
    response = stepped = (np.arange(step.rows) >= step.at).astype(float)
    for pole in np.exp(-1 / np.array(step.time_constants)):
        response = lfilter([0, 1 - pole], [1, -pole], response)
    noise = np.random.default_rng(seed).normal(0, step.noise, step.rows)
    levels = np.interp(stepped, [0, 1], step.input), np.interp(response, [0, response[-1]], step.output) + noise
    return np.column_stack(levels)
