"""The likelihood of a capture under each class, and the estimate of each class's faulty values.

The mixture holds no noise, so a capture with the covariance C is scored by each component with Σ + C. Given the
capture's error e, a faulty value's logarithm z follows from the component's prediction ẑ by Gaussian conditioning:

    mean = ẑ + Σzx (Σ + C)⁻¹ e,    variance = Σzz − Σzx (Σ + C)⁻¹ Σxz.

A fault that is listed at one value has no spread in z to learn from. With its sensitivity s = dx/dz, it has

    variance = 1 / (0.3⁻² + sᵀ(Σ + C)⁻¹ s),    mean = ẑ + variance · sᵀ(Σ + C)⁻¹ e.

The estimates of a class's components are averaged by their likelihood.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.inference.curved_mixture import CurvedMixture
from analogdx.inference.density import log_sum_by_class, shortlist
from analogdx.inference.observation_model import observe
from analogdx.inference.projection import Projection
from analogdx.inference.readings import Readings
from analogdx.inference.student_t import log_density, whiten

# The full covariance is slow, so it only scores the components that isotropic noise puts within this log likelihood.
_MARGIN, _MOST_LISTED = 25.0, 40
# This is the prior standard deviation of z about a single listed value, which a real fault is only near.
_LISTED_DEVIATION = 0.3
_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Evidence:
    """What the likelihood makes of captures. Each array has a row for each board."""

    log_likelihoods: NDArray[np.float64]
    distances: NDArray[np.float64]
    """For each class, the squared Mahalanobis distance to its nearest component. Off the shortlist it is ∞."""
    residuals: NDArray[np.float64]
    """What the coordinates cannot express, as a multiple of what the likeliest component expects."""
    noise_variances: NDArray[np.float64]
    log_values: NDArray[np.float64]
    """Classes × changes × 2, for the mean and the variance of z. They are NaN for a class that is far behind."""
    denoised: NDArray[np.float64]
    """The expected noise-free coordinates, under the likeliest component."""


@dataclass(frozen=True)
class Likelihood:
    """The noise-free density of every class, ready to score captures of any quality."""

    projection: Projection
    mixture: CurvedMixture
    sensitivities: NDArray[np.float64]
    """Classes × changes × coordinates of dx/dz, for the values that are listed as one number, and otherwise 0."""
    healthy_band: NDArray[np.float64]
    """The lower and the upper edge between which 99% of healthy boards' samples lie, each as probes × samples."""

    def score(self, readings: Readings) -> Evidence:
        """Return the evidence for each board of the readings."""
        size = max(self.projection.axes.size, self.mixture.means.size, 10 * self.mixture.dimensions**2)
        step = max(_NUMBERS_AT_ONCE // size, 1)
        pieces = [self._score(readings.take(slice(start, start + step))) for start in range(0, len(readings), step)]
        return Evidence(*map(np.concatenate, zip(*pieces, strict=True)))

    def _score(self, readings: Readings) -> tuple[NDArray, ...]:
        """Return the fields of `Evidence`, in order."""
        seen, mixture, size = observe(self.projection, readings), self.mixture, self.mixture.dimensions
        errors, everyone = mixture.errors(seen.points), np.arange(len(readings))
        scores = mixture.isotropic_scores(errors, np.median(np.einsum("ndd->nd", seen.covariances), axis=1))
        is_listed = shortlist(scores, _MARGIN, _MOST_LISTED)
        # The alarm rests on healthy's likelihood, however small that is. Its components come first.
        is_listed[everyone, scores[:, mixture.classes == 0].argmax(axis=1)] = True

        # From here on, arrays have a row for each pair of a board and a component on its shortlist.
        boards, components = np.nonzero(is_listed)
        errors, places = errors[components, boards], (boards, mixture.classes[components])
        factors = np.linalg.cholesky(mixture.covariances[components, :size, :size] + seen.covariances[boards])
        whitened = whiten(factors, errors[:, :size])
        scores[is_listed] = exact = log_density(factors, whitened) + mixture.log_weights[components]
        by_class = log_sum_by_class(scores, mixture.classes, len(self.sensitivities))
        distances = np.full(by_class.shape, np.inf)
        np.minimum.at(distances, places, np.square(whitened).sum(axis=1))

        moments = np.zeros((*by_class.shape, self.sensitivities.shape[1], 3))
        means, variances = self._log_values(components, errors, whitened, factors)
        weights = np.exp(exact - by_class[places])[:, None, None]
        np.add.at(moments, places, weights * np.stack([np.ones_like(means), means, variances + means**2], axis=-1))
        with np.errstate(invalid="ignore"):
            means, squares = moments[..., 1] / moments[..., 0], moments[..., 2] / moments[..., 0]
        log_values = np.stack([means, np.maximum(squares - means**2, 0)], axis=-1)

        best = np.lexsort((-exact, boards))[boards.searchsorted(everyone)]  # each board's likeliest pair
        noises = (seen.covariances @ np.linalg.solve(factors[best].mT, whitened[best, :, None]))[..., 0]
        residuals = seen.residuals / (1 + mixture.residuals[components[best]] / seen.noise_variances)
        return by_class, distances, residuals, seen.noise_variances, log_values, seen.points - noises

    def _log_values(self, components: NDArray, errors: NDArray, whitened: NDArray, factors: NDArray) -> NDArray:
        """Return the mean and the variance of z, each as pairs × changes."""
        size, covariances = self.mixture.dimensions, self.mixture.covariances
        estimates = np.empty((2, len(components), self.sensitivities.shape[1]))
        for change, column in enumerate(range(size, errors.shape[1])):
            slopes = self.sensitivities[self.mixture.classes[components], change]
            is_single = slopes.any(axis=1)
            links = whiten(factors, np.where(is_single[:, None], slopes, covariances[components, :size, column]))
            shift, information = np.sum(links * whitened, axis=1), np.square(links).sum(axis=1)
            conditional = np.maximum(covariances[components, column, column] - information, 0)
            variance = np.where(is_single, 1 / (_LISTED_DEVIATION**-2 + information), conditional)
            estimates[:, :, change] = (
                np.where(is_single, variance * shift, shift) - errors[:, column],
                variance,
            )  # e = −ẑ
        return estimates
