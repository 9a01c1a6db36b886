"""Generalised multiple kernel learning (Varma and Babu, 2009), alone and tuned by a particle swarm."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from analogdx.models.base import Classifier
from analogdx.models.scaling import WaveformScaler
from analogdx.models.search import Interval, Space
from analogdx.models.self_tuning import SelfTuningClassifier
from analogdx.models.svm import fit_svc

_FIRST_STEP = 1.0


def product_kernel(rows: NDArray, columns: NDArray, weights: NDArray) -> NDArray:
    """The product of one RBF kernel for each feature: exp(−Σ d (x − x')²)."""
    left, right = rows * np.sqrt(weights), columns * np.sqrt(weights)
    exponent = left @ (2 * right.T)
    exponent -= np.square(left).sum(axis=1)[:, None]
    exponent -= np.square(right).sum(axis=1)
    return np.exp(exponent, out=exponent)


def dual_objective(X: NDArray, codes: NDArray, weights: NDArray, C: float) -> tuple[float, NDArray, SVC]:
    """The SVM's optimal dual value, averaged over the pairs of classes; its gradient in d; and the SVM."""
    kernel = product_kernel(X, X, weights)
    svc = fit_svc(kernel, codes, C=C, kernel="precomputed")
    ends = np.concatenate([[0], np.cumsum(svc.n_support_)])
    pairs = list(combinations(range(len(svc.classes_)), 2))
    value, gradient = 0.0, np.zeros_like(weights)
    for first, second in pairs:
        # libsvm keeps a class's coefficients against each other class in a row of their own.
        ours, theirs = np.arange(*ends[first : first + 2]), np.arange(*ends[second : second + 2])
        signed = np.concatenate([svc.dual_coef_[second - 1, ours], svc.dual_coef_[first, theirs]])
        support, signed = svc.support_[np.concatenate([ours, theirs])][signed != 0], signed[signed != 0]
        terms = np.outer(signed, signed) * kernel[np.ix_(support, support)]
        vectors = X[support]
        value += np.abs(signed).sum() - terms.sum() / 2
        gradient += terms.sum(axis=1) @ vectors**2 - np.einsum("im,im->m", vectors, terms @ vectors)
    return value / len(pairs), gradient / len(pairs), svc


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
        self.rows_ = self.scaler_.fit_transform(X)
        trial = np.full(X.shape[1], 1 / X.shape[1])
        self.objective_, step = np.inf, _FIRST_STEP
        for _ in range(self.steps + 1):
            value, gradient, svc = dual_objective(self.rows_, codes, trial, self.C)
            value += self.sigma * trial.sum()
            if value < self.objective_:
                self.objective_, self.weights_, self.svc_ = value, trial, svc
                slope = (gradient + self.sigma) * trial
            else:
                step /= 2
            trial = self.weights_ * np.exp(-step * slope / (np.abs(slope).max() or 1.0))

    def _predict(self, X: NDArray) -> NDArray:
        return self.svc_.predict(product_kernel(self.scaler_.transform(X), self.rows_, self.weights_))


class PSOGMKLSVMClassifier(SelfTuningClassifier):
    """GMKL, with its C and sigma chosen by a particle swarm on validation rows."""

    _optimiser = "pso"

    def __init__(self, evaluations: int = 30, population: int = 6, steps: int = 5, random_state: Any = None) -> None:
        self.evaluations = evaluations
        self.population = population
        self.steps = steps
        self.random_state = random_state

    def _problem(self) -> tuple[Classifier, Space]:
        space = {"C": Interval(1, 1e4, log=True), "sigma": Interval(1, 1e5, log=True)}
        return GMKLSVMClassifier(steps=self.steps), space
