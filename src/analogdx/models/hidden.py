"""The random hidden layer of every ELM: H = g(XW + b), where g is the logistic sigmoid."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.linalg import get_blas_funcs


def matrix_product(left: NDArray, right: NDArray) -> NDArray:
    """Return `left @ right`, computed by SciPy's BLAS.

    SciPy also does the solving. NumPy has a BLAS of its own, and the two pools of threads would compete for the cores.
    """
    a, b = (each if each.flags.f_contiguous else each.T for each in (right, left))
    return get_blas_funcs("gemm", (a, b))(1, a, b, trans_a=a is right, trans_b=b is left).T


def sigmoid_in_place(z: NDArray) -> NDArray:
    """Overwrite `z` with its logistic sigmoid and return it. It uses tanh, which is fast and cannot overflow."""
    z *= 0.5
    np.tanh(z, out=z)
    z *= 0.5
    z += 0.5
    return z


@cache
def _centred_derivative(order: int) -> list[float]:
    """Return a derivative of the sigmoid, rescaled to span [−1, 1], as a polynomial in t = tanh(z/2).

    The coefficients come highest power first. Every derivative is such a polynomial, since dt/dz = (1 − t²)/2.
    """
    derivative = Polynomial([0, 1])
    for _ in range(order):
        derivative = derivative.deriv() * Polynomial([1, 0, -1])
    extremes = derivative(np.append(derivative.deriv().roots().real.clip(-1, 1), 1))
    return ((2 * derivative - extremes.max() - extremes.min()) / np.ptp(extremes)).coef[::-1].tolist()


@dataclass(frozen=True)
class HiddenLayer:
    """A layer of sigmoid nodes. Calling it on a matrix X returns H."""

    weights: NDArray
    """The matrix W, of inputs × nodes."""
    biases: NDArray
    """The vector b, with one entry for each node."""
    derivatives: int = 0
    """How many derivatives of the sigmoid follow each node's own column of H. Each is rescaled to span [0, 1]."""

    @classmethod
    def from_uniforms(cls, uniforms: NDArray, gain: float, derivatives: int = 0) -> Self:
        """Return the layer that a matrix of nodes × (1 + inputs) numbers in [0, 1] stands for.

        The first column gives biases in [−1, 1]. The others give weights, scaled so that XW has the standard deviation
        `gain` when the numbers are uniform and the inputs have unit variance.
        """
        centred = 2 * uniforms - 1
        return cls(centred[:, 1:].T * float(gain * np.sqrt(3 / (uniforms.shape[1] - 1))), centred[:, 0], derivatives)

    @classmethod
    def draw(cls, inputs: int, nodes: int, gain: float, random: np.random.RandomState, derivatives: int = 0) -> Self:
        """Return a random layer. It is drawn node by node, so a wider layer begins with the narrower one."""
        if nodes < 1:
            raise ValueError(f"a layer needs at least one node, not {nodes}")
        if derivatives < 0:
            raise ValueError(f"derivatives must be 0 or more, not {derivatives}")
        return cls.from_uniforms(random.random_sample((nodes, inputs + 1)), gain, derivatives)

    def __call__(self, X: NDArray) -> NDArray:
        """Return H for the rows of `X`, in the precision of `X`."""
        H = self.centred(X)
        H *= 0.5
        H += 0.5
        return H

    def centred(self, X: NDArray) -> NDArray:
        """Return 2H − 1 for the rows of `X`. For the sigmoid's own columns that is tanh((XW + b)/2)."""
        weights, biases = (np.multiply(each, 0.5, dtype=X.dtype) for each in (self.weights, self.biases))
        z = matrix_product(X, weights)
        z += biases
        t = np.tanh(z, out=z)
        if not self.derivatives:
            return t
        columns = [t]
        for order in range(1, self.derivatives + 1):
            # Horner's rule, in place.
            highest, *rest = _centred_derivative(order)
            columns.append(np.full_like(t, highest))
            for coefficient in rest:
                columns[-1] *= t
                columns[-1] += coefficient
        return np.stack(columns, axis=2).reshape(len(X), -1)
