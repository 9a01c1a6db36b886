"""All that a diagnoser knows of one way to align captures, and the evidence that it draws from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.diagnosis.patches import Patches
from analogdx.diagnosis.sightings import sight
from analogdx.inference.bells import log_sum_by, whiten
from analogdx.inference.readings import Readings

# A patch is scored with the capture's own noise if a rough score puts it within this of the best, in log likelihood.
_PLAUSIBLE, _MOST_PATCHES = 25.0, 40
_NUMBERS_AT_ONCE = 2**20
# The prior for the logarithm of a value that is listed as one number: a real fault is only near it.
_NEAR_LISTED = 0.3


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each board."""

    scores: NDArray[np.float64]
    """For each class: the log likelihood."""
    distances: NDArray[np.float64]
    """For each class: the squared distance to its nearest patch, in standard deviations."""
    leftovers: NDArray[np.float64]
    """How many times more is left unexplained than the best patch allows for."""
    scatters: NDArray[np.float64]
    logs: NDArray[np.float64]
    """Classes × changes × 2: the mean and variance of each faulty value's logarithm. NaN for a remote class."""
    explanations: NDArray[np.float64]
    """The coordinates of the likeliest board."""


@dataclass(frozen=True)
class View:
    centre: NDArray[np.float64]
    axes: NDArray[np.float64]
    healthy_band: NDArray[np.float64]
    patches: Patches
    slopes: NDArray[np.float64]
    """Classes × changes × coordinates: how a value that is listed as one number moves the board. Else 0."""

    def weigh(self, bench: BenchSetup, readings: Readings) -> Evidence:
        size = max(self.axes.size, self.patches.means.size, _MOST_PATCHES * self.patches.dimensions**2 // 4)
        step = max(_NUMBERS_AT_ONCE // size, 1)
        parts = [
            self._weigh(bench, readings.take(slice(start, start + step))) for start in range(0, len(readings), step)
        ]
        return Evidence(*map(np.concatenate, zip(*parts, strict=True)))

    def _weigh(self, bench: BenchSetup, readings: Readings) -> tuple[NDArray, ...]:
        seen, patches, classes = sight(bench, self.centre, self.axes, readings), self.patches, len(self.slopes)
        offsets = patches.offsets(seen.points)
        # An oscillation that is free of the trigger shows only in what the coordinates leave over.
        leftovers = seen.leftovers[:, None] / (1 + patches.roughness / seen.scatters[:, None])
        unrest = -2 * np.log1p(np.square(np.log(leftovers * np.maximum(1 / seen.leftovers, 1)[:, None])))
        scores = patches.rough_scores(offsets, np.median(np.einsum("ndd->nd", seen.covariances), axis=1)) + unrest

        order = np.sort(scores, axis=1)
        kept = scores >= np.maximum(order[:, -1] - _PLAUSIBLE, order[:, -min(_MOST_PATCHES, len(order.T))])[:, None]
        everyone = np.arange(len(scores))
        kept[everyone, scores[:, patches.classes == 0].argmax(axis=1)] = True
        boards, chosen = np.nonzero(kept)
        exact, whitened, factors = patches.exact_scores(chosen, offsets[chosen, boards], seen.covariances[boards])
        exact += unrest[kept]
        pairs, closer = np.zeros(scores.shape, np.intp), np.full(scores.shape, -np.inf)
        pairs[kept], closer[kept] = np.arange(len(boards)), exact
        scores = np.where(kept, closer, scores + (closer.max(axis=1) - order[:, -1])[:, None])

        distances = np.full((len(scores), classes), np.inf)
        np.minimum.at(distances, (boards, patches.classes[chosen]), np.square(whitened).sum(axis=1))
        best = closer.argmax(axis=1)
        pulls = np.linalg.solve(factors[pairs[everyone, best]].mT, whitened[pairs[everyone, best], :, None])
        explanations = seen.points - (seen.covariances @ pulls)[..., 0]
        logs = self._values(boards, chosen, exact, offsets[chosen, boards], whitened, factors)
        return (
            log_sum_by(scores, patches.classes, classes),
            distances,
            leftovers[everyone, best],
            seen.scatters,
            logs,
            explanations,
        )

    def _values(
        self, boards: NDArray, chosen: NDArray, scores: NDArray, offsets: NDArray, whitened: NDArray, factors: NDArray
    ) -> NDArray[np.float64]:
        """Each patch's estimate by Gaussian conditioning, averaged over a class's patches by their likelihood."""
        size, covariances = self.patches.dimensions, self.patches.covariances
        places = boards, self.patches.classes[chosen]
        tops = np.full((boards[-1] + 1, len(self.slopes)), -np.inf)
        np.maximum.at(tops, places, scores)
        weights, moments = np.exp(scores - tops[places]), np.zeros((*tops.shape, self.slopes.shape[1], 3))
        for change in range(self.slopes.shape[1]):
            slopes, column = self.slopes[places[1], change], size + change
            is_listed = slopes.any(axis=1)
            links = whiten(factors, np.where(is_listed[:, None], slopes, covariances[chosen, :size, column]))
            pull, firmness = np.sum(links * whitened, axis=1), np.square(links).sum(axis=1)
            listed_variance = 1 / (_NEAR_LISTED**-2 + firmness)
            variance = np.where(
                is_listed, listed_variance, np.maximum(covariances[chosen, column, column] - firmness, 0)
            )
            mean = np.where(is_listed, listed_variance, 1) * pull - offsets[:, column]
            np.add.at(
                moments[:, :, change],
                places,
                np.column_stack([np.ones_like(mean), mean, variance + mean**2]) * weights[:, None],
            )
        with np.errstate(invalid="ignore"):
            means, squares = moments[..., 1] / moments[..., 0], moments[..., 2] / moments[..., 0]
        return np.stack([means, np.maximum(squares - means**2, 0)], axis=-1)
