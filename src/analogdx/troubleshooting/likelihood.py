"""The likelihood of all the readings of one board under the factor model y = μ + F u + e.

Real boards differ from their netlists in ways that no tolerance covers, so each e has Student's t distribution with ν
degrees of freedom. That is a normal distribution whose variance v is scaled by an unknown s. The scales are found by
iteratively reweighted least squares, as s = max(1, (ν + r² / v) / (ν + 1)) for the residual r. The log-likelihood is
then the variational bound

    log N(y; μ, F Fᵀ + diag(s v)) − (ν / 2) Σ (1 / s − 1 + log s).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.troubleshooting.cases import Moments

_DEGREES = 5.0
_ITERATIONS = 3


@dataclass(frozen=True)
class Fit:
    """How some hypotheses fit the readings. Each array has a row for each hypothesis."""

    log_likelihoods: NDArray[np.float64]
    factors: NDArray[np.float64]
    """The posterior mean of u."""
    precisions: NDArray[np.float64]
    """The inverse of its posterior covariance."""


def separate_scores(observed: NDArray, means: NDArray, variances: NDArray) -> NDArray[np.float32]:
    """Return each feature's log-likelihood if it were the only one, up to a constant."""
    squares = np.square(observed.astype(np.float32) - means) / variances
    scales = _scales(squares)
    return -(squares / scales + np.log(scales * variances)) / 2 - _penalties(scales)


def fit(observed: NDArray, moments: Moments, is_used: NDArray | bool = True) -> Fit:
    """Fit hypotheses × features to the observed features, or to those of them that each hypothesis uses."""
    errors, factors, variances = observed - moments.means, moments.factors.astype(float), moments.variances
    scales = _scales(np.square(errors) / moments.total_variances)
    for iteration in range(_ITERATIONS):
        weights = is_used / (scales * variances)
        weighted = factors.mT * weights[:, None]
        precisions = weighted @ factors + np.eye(factors.shape[-1])
        best = np.linalg.solve(precisions, weighted @ errors[..., None])
        squares = np.square(errors - (factors @ best)[..., 0])
        if iteration < _ITERATIONS - 1:
            scales = _scales(squares / variances)
    each = weights * squares + is_used * (np.log(scales * variances) + 2 * _penalties(scales))
    total = each.sum(axis=1) + np.square(best).sum(axis=(1, 2)) + np.linalg.slogdet(precisions)[1]
    return Fit(-total / 2, best[..., 0], precisions)


def _scales(squares: NDArray) -> NDArray:
    return np.maximum((_DEGREES + squares) / (_DEGREES + 1), 1)


def _penalties(scales: NDArray) -> NDArray:
    return _DEGREES / 2 * (1 / scales - 1 + np.log(scales))
