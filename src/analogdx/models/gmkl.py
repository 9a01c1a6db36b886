"""Generalised multiple kernel learning (Varma and Babu, 2009), alone and tuned by a particle swarm."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.models.base import Classifier
from analogdx.models.pairwise_svm import PairwiseSVM, rbf, sort_by_class, squared_distances
from analogdx.models.scaling import WaveformScaler
from analogdx.models.search import ParameterRange, SearchSpace
from analogdx.models.self_tuning import SelfTuningClassifier

_FIRST_STEP = 1.0


def product_kernel(rows: NDArray, columns: NDArray, weights: NDArray) -> NDArray[np.float32]:
    """The product of one RBF kernel for each feature: exp(−Σ d (x − x')²)."""
    distances = squared_distances(rows * np.sqrt(weights), columns * np.sqrt(weights))
    return rbf(distances, 1.0, out=distances)


def dual_objective(X: NDArray, ends: NDArray, weights: NDArray, C: float) -> tuple[float, NDArray, PairwiseSVM]:
    """The SVM's optimal dual value, averaged over the pairs of classes; its gradient in d; and the SVM."""
    kernel = product_kernel(X, X, weights)
    machine = PairwiseSVM.fit(kernel, ends, C)
    support, pairs = np.flatnonzero(machine.alphas.any(axis=1)), math.comb(len(ends) - 1, 2)
    # Picking out the support vectors pays only where they are few.
    support = support if len(support) < 0.7 * len(X) else np.arange(len(X))
    terms, vectors = machine.pair_products(support), X[support]
    terms *= kernel if len(support) == len(X) else kernel.take(support, axis=0).take(support, axis=1)
    sums = terms.sum(axis=1)
    gradient = sums @ vectors**2 - np.einsum("im,im->m", vectors, terms @ vectors)
    return (machine.alphas.sum() - sums.sum() / 2) / pairs, gradient / pairs, machine


class GMKLSVMClassifier(Classifier):
    """An SVM that learns a kernel weight d for each feature, under the penalty `sigma` · Σd.

    The weights follow `steps` steps of gradient descent on log d, which keeps them positive.
    """

    def __init__(self, C: float = 100.0, sigma: float = 1.0, steps: int = 5) -> None:
        self.C = C
        self.sigma = sigma
        self.steps = steps

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        self.scaler_ = WaveformScaler("column")
        order, ends = sort_by_class(codes)
        self.rows_ = self.scaler_.fit_transform(X)[order]
        trial = np.full(X.shape[1], 1 / X.shape[1])
        self.objective_, step = np.inf, _FIRST_STEP
        for _ in range(self.steps + 1):
            value, gradient, machine = dual_objective(self.rows_, ends, trial, self.C)
            value += self.sigma * trial.sum()
            if value < self.objective_:
                self.objective_, self.weights_, self.machine_ = value, trial, machine
                slope = (gradient + self.sigma) * trial
            else:
                step /= 2
            trial = self.weights_ * np.exp(-step * slope / (np.abs(slope).max() or 1.0))

    def _predict(self, X: NDArray) -> NDArray:
        return self.machine_.predict(product_kernel(self.scaler_.transform(X), self.rows_, self.weights_))


class PSOGMKLSVMClassifier(SelfTuningClassifier):
    """GMKL, with its C and sigma chosen by a particle swarm on validation rows."""

    _optimiser = "pso"

    def __init__(self, evaluations: int = 30, population: int = 6, steps: int = 5, random_state: Any = None) -> None:
        self.evaluations = evaluations
        self.population = population
        self.steps = steps
        self.random_state = random_state

    def _problem(self) -> tuple[Classifier, SearchSpace]:
        space = {"C": ParameterRange(1, 1e4, log=True), "sigma": ParameterRange(1, 1e5, log=True)}
        return GMKLSVMClassifier(steps=self.steps), space
