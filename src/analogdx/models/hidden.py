"""The random hidden layer of every ELM: H = g(XW + b), with g the logistic sigmoid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import get_blas_funcs


def product(left: NDArray, right: NDArray) -> NDArray:
    """By SciPy's BLAS, which also does the solving: NumPy has its own, and their threads would fight for the cores."""
    a, b = (each if each.flags.f_contiguous else each.T for each in (right, left))
    return get_blas_funcs("gemm", (a, b))(1, a, b, trans_a=a is right, trans_b=b is left).T


def sigmoid_in_place(z: NDArray) -> NDArray:
    """By way of tanh, which NumPy vectorises and which cannot overflow."""
    z *= 0.5
    np.tanh(z, out=z)
    z *= 0.5
    z += 0.5
    return z


@dataclass(frozen=True)
class HiddenLayer:
    weights: NDArray
    biases: NDArray

    @classmethod
    def from_uniforms(cls, uniforms: NDArray, gain: float) -> Self:
        """From nodes × (inputs + 1) numbers in [0, 1]. Unit inputs give XW a spread of `gain`."""
        centred = 2 * uniforms - 1
        return cls(centred[:, 1:].T * float(gain * np.sqrt(3 / (uniforms.shape[1] - 1))), centred[:, 0])

    @classmethod
    def draw(cls, inputs: int, nodes: int, gain: float, random: np.random.RandomState) -> Self:
        """Node by node, so that a wider layer begins with the narrower one."""
        if nodes < 1:
            raise ValueError(f"a layer needs at least one node, not {nodes}")
        return cls.from_uniforms(random.random_sample((nodes, inputs + 1)), gain)

    def __call__(self, X: NDArray) -> NDArray:
        """In the precision of X."""
        H = self.centred(X)
        H *= 0.5
        H += 0.5
        return H

    def centred(self, X: NDArray) -> NDArray:
        """2H − 1, which is tanh of half the argument."""
        weights, biases = (np.multiply(each, 0.5, dtype=X.dtype) for each in (self.weights, self.biases))
        z = product(X, weights)
        z += biases
        return np.tanh(z, out=z)
