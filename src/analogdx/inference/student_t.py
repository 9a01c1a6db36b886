"""The multivariate Student t distribution, of which every density here is made.

In d dimensions, with k degrees of freedom and a scale matrix LLᵀ, the log density at an offset x from the centre is

    −(k + d) / 2 · log(1 + |L⁻¹x|² / k) − log |L|

plus a constant. Its tails are heavier than a Gaussian's, so a slight error in its shape cannot rule a class out.
"""

import numpy as np
from numpy.typing import NDArray

DEGREES_OF_FREEDOM = 20.0


def log_kernel(squared_distances: NDArray, dimensions: int) -> NDArray[np.float64]:
    """Return the first term of the log density, for squared Mahalanobis distances |L⁻¹x|²."""
    return -(DEGREES_OF_FREEDOM + dimensions) / 2 * np.log1p(squared_distances / DEGREES_OF_FREEDOM)


def log_density(factors: NDArray, whitened: NDArray) -> NDArray[np.float64]:
    """Return the log density for a stack of Cholesky factors L and their whitened offsets L⁻¹x."""
    log_determinants = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    return log_kernel(np.square(whitened).sum(axis=1), whitened.shape[1]) - log_determinants


def whiten(factors: NDArray, offsets: NDArray) -> NDArray[np.float64]:
    """Return L⁻¹x for a stack of Cholesky factors and offsets, by the forward substitution that NumPy lacks."""
    whitened = np.empty_like(offsets)
    for column in range(offsets.shape[1]):
        known = np.einsum("nd,nd->n", factors[:, column, :column], whitened[:, :column])
        whitened[:, column] = (offsets[:, column] - known) / factors[:, column, column]
    return whitened
