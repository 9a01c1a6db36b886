"""Generalised multiple kernel learning (GMKL), alone and tuned by a particle swarm.

The kernel has a weight d[m] for each feature m, and the weights are learnt along with the SVM:

    K(x, x') = exp(−Σ d[m] (x[m] − x'[m])²),    minimise J(d) + sigma · Σ d[m] over d > 0.

J(d) is the SVM's optimal dual value, Σ α[i] − ½ Σ α[i] α[j] y[i] y[j] K[i, j]. Since α is optimal, it can be held
fixed in the gradient: ∂J/∂d[m] = ½ Σ α[i] α[j] y[i] y[j] K[i, j] (x[i, m] − x[j, m])².
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analogdx.models.base import Classifier, checked_rows
from analogdx.models.pairwise_svm import PairwiseSVM, class_scores, rbf, sort_by_class, squared_distances
from analogdx.models.scaling import WaveformScaler
from analogdx.models.search import ParameterRange, SearchSpace
from analogdx.models.self_tuning import SelfTuningSVM

_FIRST_STEP = 1.0


def product_kernel(rows: NDArray, columns: NDArray, weights: NDArray) -> NDArray[np.float32]:
    """Return the kernel exp(−Σ d (x − x')²) between each of `rows` and each of `columns`, with `weights` as d."""
    distances = squared_distances(rows * np.sqrt(weights), columns * np.sqrt(weights))
    return rbf(distances, 1.0, out=distances)


def dual_objective(X: NDArray, ends: NDArray, weights: NDArray, C: float) -> tuple[float, NDArray, PairwiseSVM]:
    """Return J(d) averaged over the pairs of classes, its gradient with respect to d, and the fitted SVM.

    The rows of `X` are sorted by class, `ends` is as in `PairwiseSVM`, and `weights` is d.
    """
    kernel = product_kernel(X, X, weights)
    machine = PairwiseSVM.fit(kernel, ends, C)
    support = np.flatnonzero(machine.alphas.any(axis=1))
    pairs = math.comb(len(ends) - 1, 2)
    # Picking out the support vectors pays only where they are few.
    support = support if len(support) < 0.7 * len(X) else np.arange(len(X))
    vectors = X[support]
    terms = machine.pair_products(support)
    terms *= kernel if len(support) == len(X) else kernel.take(support, axis=0).take(support, axis=1)
    sums = terms.sum(axis=1)
    gradient = sums @ vectors**2 - np.einsum("im,im->m", vectors, terms @ vectors)
    return (machine.alphas.sum() - sums.sum() / 2) / pairs, gradient / pairs, machine


class GMKLSVMClassifier(Classifier):
    """Support vector machine that learns its kernel, by generalised multiple kernel learning (GMKL).

    The kernel is exp(−Σ d (x − x')²) on standardised features, with one weight d for each feature. The weights
    minimise the SVM's dual value plus `sigma` · Σd, by gradient descent on log d, which keeps them positive.
    A step that does not lower that sum is halved.

    Parameters
    ----------
    C : float, default=100.0
        The SVM's penalty on violations of the margin.
    sigma : float, default=1.0
        The strength of the L1 penalty on the kernel weights. A larger value leaves fewer features in use.
    steps : int, default=5
        The number of steps of gradient descent. Each costs one fit of the SVM.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features,)
        The kernel weights d.
    objective_ : float
        The penalised dual value at those weights.
    machine_ : PairwiseSVM
        The SVM at those weights.

    Notes
    -----
    The method is that of Varma and Babu (2009).
    """

    def __init__(self, C: float = 100.0, sigma: float = 1.0, steps: int = 5) -> None:
        self.C = C
        self.sigma = sigma
        self.steps = steps

    def decision_function(self, X: ArrayLike) -> NDArray:
        """Return a score for each class and each row of `X`, as `SVMClassifier.decision_function` does."""
        kernel = self._kernel(checked_rows(self, X))
        return class_scores(self.machine_.pair_margins(kernel), self.machine_.predict(kernel), len(self.classes_))

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        self.scaler_ = WaveformScaler("column")
        order, ends = sort_by_class(codes)
        self.rows_ = self.scaler_.fit_transform(X)[order]
        trial = np.full(X.shape[1], 1 / X.shape[1])
        self.objective_ = np.inf
        step = _FIRST_STEP
        for _ in range(self.steps + 1):
            value, gradient, machine = dual_objective(self.rows_, ends, trial, self.C)
            value += self.sigma * trial.sum()
            if value < self.objective_:
                self.objective_ = value
                self.weights_ = trial
                self.machine_ = machine
                slope = (gradient + self.sigma) * trial
            else:
                step /= 2
            trial = self.weights_ * np.exp(-step * slope / (np.abs(slope).max() or 1.0))

    def _predict(self, X: NDArray) -> NDArray:
        return self.machine_.predict(self._kernel(X))

    def _kernel(self, X: NDArray) -> NDArray[np.float32]:
        return product_kernel(self.scaler_.transform(X), self.rows_, self.weights_)


class PSOGMKLSVMClassifier(SelfTuningSVM):
    """PSO-GMKL-SVM: a `GMKLSVMClassifier` whose C and sigma are chosen by particle swarm optimisation.

    The swarm searches C from 1 to 1e4 and sigma from 1 to 1e5, on log scales, for the best accuracy on a quarter of
    the training rows. The chosen model is then fitted to all of them.

    Parameters
    ----------
    evaluations : int, default=30
        The number of pairs of C and sigma to try.
    population : int, default=6
        The number of particles.
    steps : int, default=5
        As in `GMKLSVMClassifier`.
    random_state : int, RandomState or None, default=None
        The seed of the swarm and of the choice of validation rows.

    Attributes
    ----------
    best_estimator_ : GMKLSVMClassifier
        The final model.
    search_result_ : SearchResult
        The chosen parameters and their validation accuracy.
    """

    _optimiser = "pso"

    def __init__(self, evaluations: int = 30, population: int = 6, steps: int = 5, random_state: Any = None) -> None:
        self.evaluations = evaluations
        self.population = population
        self.steps = steps
        self.random_state = random_state

    def _problem(self) -> tuple[Classifier, SearchSpace]:
        space = {"C": ParameterRange(1, 1e4, log=True), "sigma": ParameterRange(1, 1e5, log=True)}
        return GMKLSVMClassifier(steps=self.steps), space
