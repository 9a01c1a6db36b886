"""Reducing waveforms to a few coordinates, by principal component analysis.

A waveform y becomes the point x = Aᵀ(y − c) / s, where c is the nominal waveform, s the RMS error of one sample, and A
has orthonormal columns. On the nominal board's range, white noise therefore has a variance of 1 in every coordinate. No
label is used to find A.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.dataset import ranks_within
from analogdx.measurement.adc import Channel
from analogdx.processes import in_threads

# A direction in which the runs vary by less than this share of the noise's variance gets no coordinate.
_LEAST_VARIANCE = 0.003
# Runs count as if no farther than this from the nominal one, or opens and shorts would take every coordinate.
_LARGEST_NORM = 300.0
_ROWS_FOR_AXES, _NUMBERS_AT_ONCE = 1500, 2**17
MOST_COORDINATES = 48
"""The usual limit on the number of coordinates."""


@dataclass(frozen=True)
class ProjectedRuns:
    """The coordinates of simulated runs, sorted by class. Each array has a row for each run."""

    means: NDArray[np.float64]
    """What the instrument would read on average."""
    variances: NDArray[np.float64]
    """The variance of its readings about that mean."""
    readings: NDArray[np.float64]
    """What it read once, with noise."""
    residuals: NDArray[np.float64]
    """The mean square, over the samples, of the part of the mean that the coordinates cannot express."""
    classes: NDArray[np.intp]

    @property
    def ranks(self) -> NDArray[np.intp]:
        """Each run's position within its class, from 0."""
        return ranks_within(self.classes)

    def take(self, rows: NDArray) -> Self:
        """Return the runs that an array of row numbers or a mask selects."""
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def joined(self, others: Sequence[Self], most: int = MOST_COORDINATES) -> Self:
        """Return these runs with the coordinates that other probes have of them added, and reduced to `most` again."""
        parts = [self, *others]
        means = np.hstack([each.means for each in parts])
        axes = _principal_axes(means[_some_rows(len(means), most)], most)
        variances = np.hstack([each.variances for each in parts]) @ axes**2
        readings = np.hstack([each.readings for each in parts]) @ axes
        return replace(self, means=means @ axes, variances=variances, readings=readings)


@dataclass(frozen=True)
class Projection:
    """The map from probes × samples to coordinates."""

    centre: NDArray[np.float64]
    """c, as probes × samples."""
    scales: NDArray[np.float64]
    """s, for each probe."""
    axes: NDArray[np.float64]
    """A, as probes × samples × coordinates."""

    @classmethod
    def fit(
        cls,
        channels: Sequence[Channel],
        waveforms: NDArray,
        ids: NDArray,
        centre: NDArray,
        most: int = MOST_COORDINATES,
    ) -> Self:
        """Find up to `most` principal axes of noise-free runs × probes × samples, as the channels record them."""
        rows, scales = _some_rows(len(ids), most), np.array([channel.scatter for channel in channels])
        means = [channel.moments(waveforms[rows, index], ids[rows])[0] for index, channel in enumerate(channels)]
        offsets = (np.stack(means, axis=1) - centre) / scales[:, None]
        return cls(centre, scales, _principal_axes(offsets.reshape(len(offsets), -1), most).reshape(*centre.shape, -1))

    def project(
        self, channels: Sequence[Channel], waveforms: NDArray, ids: NDArray, classes: NDArray, cores: int = 1
    ) -> ProjectedRuns:
        """Return the coordinates of noise-free runs once these channels have recorded them. `ids` seed the noise."""
        means, variances, readings = np.zeros((3, len(ids), self.axes.shape[2]))
        energies = np.zeros(len(ids))

        def project_rows(rows: slice) -> None:
            for index, channel in enumerate(channels):
                axes, centre, scale = self.axes[index], self.centre[index], self.scales[index]
                mean, variance = channel.moments(waveforms[rows, index], ids[rows])
                offsets = (mean - centre) / scale
                means[rows] += offsets @ axes
                energies[rows] += np.einsum("ns,ns->n", offsets, offsets)
                weights = np.square(axes / scale)
                variances[rows] += variance @ (weights if variance.shape[1] > 1 else weights.sum(axis=0, keepdims=True))
                channel.measure(waveforms[rows, index], ids[rows], out=offsets)
                readings[rows] += (offsets - centre) @ (axes / scale)

        step = max(_NUMBERS_AT_ONCE // waveforms.shape[2], 1)
        in_threads(project_rows, [slice(start, start + step) for start in range(0, len(ids), step)], cores)
        residuals = np.maximum(energies - np.square(means).sum(axis=1), 0) / self.centre.size
        return ProjectedRuns(means, variances, readings, residuals, classes)


def rows_for_axes(axes: int) -> int:
    """Return the most runs from which so many principal axes are found."""
    return _ROWS_FOR_AXES * axes // MOST_COORDINATES


def _some_rows(count: int, axes: int) -> slice:
    return slice(None, None, -(-count // rows_for_axes(axes)))


def _principal_axes(rows: NDArray, most: int) -> NDArray[np.float64]:
    from sklearn.utils.extmath import randomized_svd  # a diagnosis must not wait for scikit-learn

    rows = rows / np.sqrt(len(rows) * (1 + np.square(rows).sum(axis=1, keepdims=True) / _LARGEST_NORM**2))
    count = min(most, *rows.shape)
    _, deviations, axes = randomized_svd(rows, count, n_iter=2, power_iteration_normalizer="QR", random_state=0)
    return axes[: max(np.sum(deviations**2 > _LEAST_VARIANCE), 1)].T
