"""The observation model: a capture's coordinates, and how uncertain its own errors leave them.

Each sample gets a variance v, which is the sum of

- the noise and the converter's rounding, or the white noise that the capture itself shows if that is more;
- the rounding again for every other sample in a run on one level, since those share a single error;
- the error of interpolation, and at a sharp edge that of the time origin.

With W = diag(1 / v), weighted least squares gives x = C AᵀW y and its covariance C = (AᵀW A)⁻¹. An error in the time
origin moves all samples together, so it adds one more direction to C. Everything is in units of the projection's noise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.inference.projection import Projection
from analogdx.inference.readings import Readings
from analogdx.measurement.ranging import most_range_noise

NOISIEST = 0.02
"""The share of the nominal swing up to which white noise is put down to the instrument, and not to the board.

A capture on a wide range may have as much as that range gives.
"""
# The median absolute difference of two independent normal samples is their standard deviation over this.
_MEDIAN_TO_DEVIATION = 1.05
# However long a run on one level is, it still bounds the signal.
_LONGEST_RUN = 50


@dataclass(frozen=True)
class Observations:
    """The coordinates x of captures, and their covariances C. Each array has a row for each board."""

    points: NDArray[np.float64]
    covariances: NDArray[np.float64]
    noise_variances: NDArray[np.float64]
    """The variance of a sample's noise and rounding."""
    residuals: NDArray[np.float64]
    """The mean of (y − Ax)² / v, which is about 1 if the coordinates express the capture."""


def observe(projection: Projection, readings: Readings) -> Observations:
    """Return the coordinates of each board's readings."""
    scales, axes = projection.scales[:, None], projection.axes.reshape(projection.centre.size, -1)
    levels, timing = readings.samples / scales, readings.timing[:, None, None]
    samples = (levels - projection.centre / scales).reshape(len(levels), -1)

    rounding = np.square(readings.quanta[..., None] / scales) / 12
    unexplained = (samples - samples @ axes @ axes.T).reshape(levels.shape)
    white = _MEDIAN_TO_DEVIATION * np.median(np.abs(np.diff(unexplained)), axis=2, keepdims=True)
    most_white = NOISIEST * np.ptp(projection.centre, axis=1, keepdims=True) / scales
    most_white = np.maximum(most_white, most_range_noise(readings.samples)[..., None] / scales)
    noise = np.maximum(1 + rounding, np.square(np.minimum(white, most_white)))
    steps = np.diff(levels, prepend=levels[..., :1], append=levels[..., -1:])
    variances = (
        noise
        + rounding * (np.minimum(_run_lengths(readings.samples), _LONGEST_RUN) - 1)
        + readings.variances / scales**2
        + np.square(timing * np.diff(steps))
    )
    weights = 1 / variances.reshape(samples.shape)
    covariances = np.linalg.inv(axes.T @ (weights[:, :, None] * axes))

    def coordinates(traces: NDArray) -> NDArray:
        return np.einsum("nde,ne->nd", covariances, (weights * traces.reshape(samples.shape)) @ axes)

    # The time origin's error is uniform within its bound, so its variance is a third of that squared.
    points, shifts = coordinates(samples), coordinates(timing * (steps[..., 1:] + steps[..., :-1]) / 2) / np.sqrt(3)
    residuals = np.mean(np.square(samples - points @ axes.T) * weights, axis=1)
    # As in a regression, larger residuals than expected mean that the variances were too small.
    covariances *= (np.maximum(residuals, 1) * readings.stretch)[:, None, None]
    covariances += shifts[:, :, None] * shifts[:, None, :]
    return Observations(points, covariances, noise.mean(axis=(1, 2)), residuals)


def _run_lengths(samples: NDArray) -> NDArray[np.intp]:
    """Return, for each sample, how many samples in a row have its value."""
    runs = np.cumsum(np.diff(samples, prepend=np.nan) != 0).reshape(samples.shape)
    return np.bincount(runs.ravel())[runs]
