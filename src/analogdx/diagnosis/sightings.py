"""Readings as coordinates, each board with the uncertainty that its own capture leaves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.inference.readings import Readings

# White noise up to this share of the nominal swing is put down to the instrument, whatever the circuit file says.
NOISIEST = 0.02
# Samples that stay on one level share their rounding error, but a long run of them still bounds the signal.
_LONGEST_RUN = 50


@dataclass(frozen=True)
class Sightings:
    """Each array has a row for each board. All is in units of the circuit file's noise."""

    points: NDArray[np.float64]
    covariances: NDArray[np.float64]
    scatters: NDArray[np.float64]
    """The variance of a sample that the instrument accounts for."""
    leftovers: NDArray[np.float64]
    """The variance of what the coordinates cannot express, as a multiple of that."""


def sight(bench: BenchSetup, centre: NDArray, axes: NDArray, readings: Readings) -> Sightings:
    """By weighted least squares. `axes` are probes × samples × coordinates."""
    noises, flat_axes = bench.noises[:, None], axes.reshape(-1, axes.shape[2])
    traces = (readings.samples - centre) / noises
    rows, rounding = traces.reshape(len(traces), -1), np.square(readings.quanta / bench.noises)[..., None] / 12

    rough = (rows - rows @ flat_axes @ flat_axes.T).reshape(traces.shape)
    white = np.square(1.05 * np.median(np.abs(np.diff(rough)), axis=2, keepdims=True))
    scatters = np.maximum(1 + rounding, np.minimum(white, np.square(NOISIEST * bench.swings[:, None] / noises)))
    steps = np.diff(readings.samples, prepend=readings.samples[..., :1], append=readings.samples[..., -1:]) / noises
    slips = readings.timing[:, None, None] * np.maximum(np.abs(steps[..., 1:]), np.abs(steps[..., :-1]))
    own = scatters + readings.variances / noises**2
    # Without noise to dither it, the rounding error also comes again in each period.
    repeats = 1 + (max(bench.periods, 1) - 1) * np.clip(1 - 1 / np.sqrt(rounding + 1e-9), 0, 1)
    runs = _run_lengths(readings.samples)
    shared = rounding * (np.minimum(runs * repeats, _LONGEST_RUN) - 1)
    # A slip in time is one shift of the whole trace only where that is smooth. At an edge it is anyone's guess.
    edges = np.square(readings.timing[:, None, None] * np.diff(steps))
    weights = 1 / ((own + shared + edges) * readings.stretch[:, None, None]).reshape(rows.shape)

    covariances = np.linalg.inv(flat_axes.T @ (weights[:, :, None] * flat_axes))
    points = np.einsum("nde,ne->nd", covariances, (weights * rows) @ flat_axes)
    allowed = (own + 2 * rounding * (runs > 3) + slips**2).reshape(rows.shape)
    # A noiseless flat trace leaves nothing over, and nor does a window with as few samples as coordinates.
    leftovers = np.maximum(np.mean(np.square(rows - points @ flat_axes.T) / allowed, axis=1), 1e-12)

    covariances *= np.maximum(leftovers, 1)[:, None, None]
    shift = readings.timing[:, None] * ((steps[..., 1:] + steps[..., :-1]).reshape(rows.shape) @ flat_axes) / 2
    levels = axes.sum(axis=1)
    covariances += shift[:, :, None] * shift[:, None, :] + np.einsum("np,pd,pe->nde", rounding[..., 0], levels, levels)
    return Sightings(points, covariances, scatters.mean(axis=(1, 2)), leftovers)


def _run_lengths(samples: NDArray) -> NDArray[np.intp]:
    """For each sample: how many in a row have its value."""
    runs = np.cumsum(np.diff(samples, prepend=np.nan) != 0).reshape(samples.shape)
    return np.bincount(runs.ravel())[runs]
