"""Leave-one-out outputs of a ridge regression, in closed form and so without refitting.

In the notation of `analogdx.models.ridge`, the residuals are MT, where M = I − H(HᵀH + I/C)⁻¹Hᵀ. Had row i been left
out of the fit, its output would have been

    T[i] − (MT)[i] / M[i, i].

In the dual form M = (HHᵀ + I/C)⁻¹ / C, and the constant C cancels.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from analogdx.models.hidden import matrix_product
from analogdx.models.ridge import RidgeSolution

_EPSILON = np.finfo(float).eps


def leave_one_out_outputs(
    solution: RidgeSolution, rows_of_H: Callable[[NDArray], NDArray], T: NDArray, C: float, rows: NDArray
) -> NDArray:
    """Return the output that each of the training `rows` would get from a fit to all the others.

    `rows_of_H` returns the rows of H at given positions, so that a large H need not be held in memory.
    """
    if solution.factor is None:
        residuals, diagonal = _pseudo_inverse_terms(rows_of_H(np.arange(len(T))).astype(float), T, C, rows)
    elif len(T) < len(solution.coef):
        unit_vectors = (np.arange(len(T)) == rows[:, None]).astype(float)
        residuals = linalg.cho_solve((solution.factor, True), T, check_finite=False)[rows]
        diagonal = _quadratic_forms(solution.factor, unit_vectors)
    else:
        H = rows_of_H(rows).astype(solution.factor.dtype, copy=False)
        residuals = T[rows] - matrix_product(H, solution.coef.astype(H.dtype))
        diagonal = np.maximum(1 - _quadratic_forms(solution.factor, H), _EPSILON)
    return T[rows] - residuals / diagonal[:, None]


def _quadratic_forms(factor: NDArray, vectors: NDArray) -> NDArray:
    """Return vᵀA⁻¹v for each row v of `vectors`, which is overwritten. `factor` is the lower Cholesky factor of A."""
    solved = linalg.solve_triangular(factor, vectors.T, lower=True, overwrite_b=True, check_finite=False)
    return np.einsum("ij,ij->j", solved, solved)


def _pseudo_inverse_terms(H: NDArray, T: NDArray, C: float, rows: NDArray) -> tuple[NDArray, NDArray]:
    """Return MT and the diagonal of M at `rows`, from the singular value decomposition of H.

    A pseudo-inverse acts like a ridge penalty at the level below which it discards singular values.
    """
    U, singular_values, _ = linalg.svd(H, full_matrices=False)
    tolerance = max(H.shape) * _EPSILON
    # With a finite C the solver inverted the Gram matrix, whose eigenvalues are the squared singular values.
    penalty = singular_values[0] ** 2 * (tolerance**2 if np.isposinf(C) else tolerance)
    unexplained = penalty / (singular_values**2 + penalty)
    residuals, diagonal = (U[rows] * unexplained) @ (U.T @ T), U[rows] ** 2 @ unexplained
    if len(H) > H.shape[1]:
        # What lies outside the span of H is not explained at all.
        residuals += T[rows] - U[rows] @ (U.T @ T)
        diagonal += np.maximum(1 - np.sum(U[rows] ** 2, axis=1), _EPSILON)
    return residuals, diagonal
