"""Waveforms as points with a few coordinates, in units of the instrument's noise."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.dataset import ranks_within
from analogdx.measurement.adc import Channel
from analogdx.processes import in_threads

_MOST_COORDINATES = 48
# A direction in which the runs vary by less than this share of the noise's variance tells nothing.
_FAINTEST = 0.003
# Runs farther than this from the healthy ones count for no more, or opens and shorts would take every coordinate.
_FAR = 300.0
_ROWS_FOR_AXES, _POWER_STEPS = 1500, 2
_NUMBERS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Cloud:
    """Simulated runs, class after class. Each array has a row for each run."""

    means: NDArray[np.float64]
    """What the instrument would read on average."""
    variances: NDArray[np.float64]
    """How its readings scatter about that."""
    readings: NDArray[np.float64]
    """What it read once."""
    classes: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def ranks(self) -> NDArray[np.intp]:
        """Each run's place within its class."""
        return ranks_within(self.classes)

    def take(self, rows: NDArray) -> Self:
        return type(self)(self.means[rows], self.variances[rows], self.readings[rows], self.classes[rows])

    @classmethod
    def stack(cls, clouds: Sequence[Self]) -> Self:
        """The runs of one after those of another."""
        return cls(*(np.concatenate([getattr(cloud, each.name) for cloud in clouds]) for each in fields(cls)))

    @classmethod
    def join(cls, clouds: Sequence[Self]) -> Self:
        """The same runs, as several probes see them together."""
        means, variances, readings = (
            np.hstack([getattr(cloud, name) for cloud in clouds]) for name in ("means", "variances", "readings")
        )
        axes = leading_axes(means[spread_rows(len(means))])
        return cls(means @ axes, variances @ axes**2, readings @ axes, clouds[0].classes)


def spread_rows(count: int) -> slice:
    return slice(None, None, -(-count // _ROWS_FOR_AXES))


def leading_axes(rows: NDArray) -> NDArray[np.float64]:
    """Orthonormal columns that span the rows, by subspace iteration."""
    rows = rows / np.sqrt(len(rows) * (1 + np.square(rows).sum(axis=1, keepdims=True) / _FAR**2))
    axes = np.random.default_rng(0).standard_normal((rows.shape[1], min(_MOST_COORDINATES + 8, *rows.shape)))
    for _ in range(_POWER_STEPS):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    variances, turns = np.linalg.eigh((rows @ axes).T @ (rows @ axes))
    return axes @ turns[:, ::-1][:, : np.clip(np.sum(variances > _FAINTEST), 1, _MOST_COORDINATES)]


@dataclass(frozen=True)
class Lens:
    """From runs × probes × samples to coordinates. It is found without the runs' labels."""

    channels: Sequence[Channel]
    centre: NDArray[np.float64]
    """Probes × samples: the middle of the healthy runs."""
    axes: NDArray[np.float64]
    """Probes × samples × coordinates."""

    @classmethod
    def focus(cls, channels: Sequence[Channel], true: NDArray, ids: NDArray, centre: NDArray) -> Self:
        rows = spread_rows(len(true))
        axes = leading_axes(_offsets(channels, true[rows], ids[rows], centre))
        return cls(channels, centre, axes.reshape(*centre.shape, -1))

    def cloud(self, true: NDArray, ids: NDArray, classes: NDArray[np.intp], cores: int = 1) -> Cloud:
        """Of true responses, once the instrument has measured them."""
        means, variances, readings = np.zeros((3, len(true), self.axes.shape[2]))

        def project(rows: slice) -> None:
            for index, (channel, axes) in enumerate(zip(self.channels, self.axes, strict=True)):
                traces, scaled = true[rows, index], axes / channel.scatter
                mean, variance = channel.moments(traces, ids[rows])
                means[rows] += (mean - self.centre[index]) @ scaled
                variances[rows] += np.square(axes).sum(axis=0) if variance is None else variance @ scaled**2
                channel.measure(traces, ids[rows], mean)
                readings[rows] += (mean - self.centre[index]) @ scaled

        in_threads(project, _pieces(true), cores)
        return Cloud(means, variances, readings, classes)

    def outline(self, true: NDArray, ids: NDArray, cores: int = 1) -> tuple[NDArray, NDArray]:
        """The mean readings alone, and the variance of a sample that their coordinates leave out."""
        means, left = np.empty((len(true), self.axes.shape[2])), np.empty(len(true))

        def project(rows: slice) -> None:
            offsets = _offsets(self.channels, true[rows], ids[rows], self.centre)
            means[rows] = offsets @ self.axes.reshape(offsets.shape[1], -1)
            left[rows] = (np.einsum("ns,ns->n", offsets, offsets) - np.square(means[rows]).sum(axis=1)) / offsets.shape[
                1
            ]

        in_threads(project, _pieces(true), cores)
        return means, np.maximum(left, 0)


def _offsets(channels: Sequence[Channel], true: NDArray, ids: NDArray, centre: NDArray) -> NDArray[np.float64]:
    by_probe = zip(channels, true.swapaxes(0, 1), centre, strict=True)
    return np.hstack(
        [(channel.moments(traces, ids)[0] - middle) / channel.scatter for channel, traces, middle in by_probe]
    )


def _pieces(true: NDArray) -> list[slice]:
    step = max(_NUMBERS_AT_ONCE // true.shape[2], 1)
    return [slice(start, start + step) for start in range(0, len(true), step)]
