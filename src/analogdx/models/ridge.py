"""Regularised least squares: β = (HᵀH + I/C)⁻¹HᵀT."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg


def solve_ridge(H: NDArray, T: NDArray, C: float) -> NDArray:
    if len(H) < H.shape[1]:
        return H.T @ next(solve_nested(H @ H.T, T, C, [len(H)]))
    return next(solve_nested(H.T @ H, H.T @ T, C, [H.shape[1]]))


def solve_nested(gram: NDArray, right: NDArray, C: float, sizes: Sequence[int]) -> Iterator[NDArray]:
    """The solution for the first L columns of H, for each L in `sizes`.

    The Cholesky factor of a leading block is the leading block of the factor, so one serves them all.
    """
    if not C > 0:
        raise ValueError(f"C must be positive, not {C}")
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += 1 / C
    try:
        # The transpose of a symmetric matrix is itself in Fortran order, which spares LAPACK a copy.
        factor = linalg.cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        # 1/C is lost in rounding, which leaves the pseudo-inverse.
        yield from (linalg.pinvh(gram[:size, :size] + np.eye(size) / C) @ right[:size] for size in sizes)
        return
    for size in sizes:
        yield linalg.cho_solve((factor[:size, :size], True), right[:size], check_finite=False)
