"""Ridge regression by Cholesky factorisation, which gives every ELM its output weights.

For a matrix H of N rows and L columns, targets T and a positive C, the weights are

    β = (HᵀH + I/C)⁻¹ HᵀT      (the primal form), or
    β = Hᵀ (HHᵀ + I/C)⁻¹ T     (the dual form, which is the same and is cheaper where N < L).

An infinite C gives the solution of least norm, β = H⁺T, where H⁺ is the pseudo-inverse.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

# The largest share by which rounding in single precision may change β along its least determined direction.
_MOST_ROUNDING = 0.02
_INVERSE_ITERATIONS = 3


@dataclass(frozen=True)
class RidgeSolution:
    """The weights of a ridge regression, with the factorisation that gave them."""

    coef: NDArray
    """The weights β."""
    factor: NDArray | None
    """The lower Cholesky factor of HᵀH + I/C, or of HHᵀ + I/C where N < L. It is None for a pseudo-inverse."""


def solve_ridge(H: NDArray, T: NDArray, C: float) -> RidgeSolution:
    """Solve the ridge regression of T on H in double precision, whatever the precision of H."""
    H, T = H.astype(np.float64, copy=False), T.astype(np.float64, copy=False)
    if np.isposinf(C):
        # This works on H itself, since HᵀH has lost half the digits of its small singular values.
        return RidgeSolution(linalg.lstsq(H, T, cond=max(H.shape) * np.finfo(float).eps)[0], None)
    if len(H) < H.shape[1]:
        dual = solve_normal_equations(H @ H.T, T, C)
        return RidgeSolution(H.T @ dual.coef, dual.factor)
    return solve_normal_equations(H.T @ H, H.T @ T, C)


def solve_normal_equations(gram: NDArray, right: NDArray, C: float) -> RidgeSolution:
    """Solve (gram + I/C) β = right. Only the upper triangle of `gram` is read."""
    factor = _cholesky(gram, C)
    if factor is None:
        return RidgeSolution(_solve_singular(gram, right, C), None)
    return RidgeSolution(_substitute(factor, right, [len(gram)])[0], factor)


def solve_nested(gram: NDArray, right: NDArray, C: float, sizes: Sequence[int]) -> NDArray:
    """Return, for each of `sizes`, the weights that use only that many leading columns of H, padded with zeros.

    `gram` is HᵀH, of which only the upper triangle is read, and `right` is HᵀT. The Cholesky factor of a leading block
    is the leading block of the whole factor, so one factorisation serves every size.
    """
    factor = _cholesky(gram, C)
    if factor is not None:
        return _substitute(factor, right, sizes)
    solutions = np.zeros((len(sizes), *right.shape))
    for solution, size in zip(solutions, sizes, strict=True):
        solution[:size] = _solve_singular(gram[:size, :size], right[:size], C)
    return solutions


def solve_if_well_conditioned(gram: NDArray, right: NDArray, rounding: float, C: float) -> RidgeSolution | None:
    """Solve the normal equations, or return None if errors of size `rounding` in `gram` could change the solution."""
    factor = _cholesky(gram, C)
    if factor is None:
        return None
    # Independent errors in an L × L matrix move its eigenvalues by up to 2√L times their size.
    least_eigenvalue_allowed = 2 * np.sqrt(len(gram)) * rounding / _MOST_ROUNDING
    if least_eigenvalue_allowed > 1 / C:
        # Inverse iteration: the vector's norm tends to the reciprocal of the least eigenvalue.
        vector = np.random.default_rng(0).standard_normal(len(gram))
        for _ in range(_INVERSE_ITERATIONS):
            vector = _substitute(factor, vector / np.linalg.norm(vector), [len(gram)])[0]
        if least_eigenvalue_allowed * np.linalg.norm(vector) > 1:
            return None
    # A well-conditioned factor can be used in single precision, which makes leave-one-out outputs cheaper.
    return RidgeSolution(_substitute(factor, right, [len(gram)])[0], factor.astype(np.float32))


def _cholesky(gram: NDArray, C: float) -> NDArray | None:
    """Return the lower Cholesky factor of gram + I/C, or None if rounding has left that matrix singular."""
    if not C > 0:
        raise ValueError(f"C must be positive, not {C}")
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += 1 / C
    # The transpose is in Fortran order, which spares LAPACK a copy.
    factor, failed = linalg.lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)
    return None if failed else factor


def _solve_singular(gram: NDArray, right: NDArray, C: float) -> NDArray:
    """Solve by the pseudo-inverse, for a C so large that adding 1/C is lost in rounding."""
    return linalg.pinvh(gram + np.eye(len(gram)) / C, lower=False) @ right


def _substitute(factor: NDArray, right: NDArray, sizes: Sequence[int]) -> NDArray:
    """Solve by forward and back substitution, once for each leading block of the factor whose size is in `sizes`."""
    halfway = linalg.solve_triangular(factor, right.reshape(len(right), -1), lower=True, check_finite=False)
    truncated = np.hstack([halfway * (np.arange(len(right)) < size)[:, None] for size in sizes])
    solved = linalg.solve_triangular(factor, truncated, lower=True, trans="T", check_finite=False)
    return np.moveaxis(solved.reshape(len(right), len(sizes), -1), 1, 0).reshape(len(sizes), *right.shape)
