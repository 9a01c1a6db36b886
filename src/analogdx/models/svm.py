"""The RBF support vector machine, alone and tuned by the sine-cosine algorithm."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from analogdx.models.base import Classifier
from analogdx.models.pairwise_svm import MOST_ITERATIONS, PairwiseSVM, rbf, sort_by_class, squared_distances
from analogdx.models.scaling import SCALINGS, Scaling, WaveformScaler
from analogdx.models.search import ParameterRange, ParameterSet, SearchSpace, group_parameter_sets
from analogdx.models.self_tuning import SelfTuningClassifier

# Past this, a search leaves the kernel to libsvm's cache instead of holding rows × rows of it.
_MOST_ROWS_PRECOMPUTED = 12_000


class SVMClassifier(Classifier):
    """One against one, with the kernel exp(−gamma · mean squared difference) on scaled rows."""

    def __init__(self, C: float = 100.0, gamma: float = 1.0, scaling: Scaling = "shared") -> None:
        self.C = C
        self.gamma = gamma
        self.scaling = scaling

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        self.scaler_ = WaveformScaler(self.scaling)
        self.svc_ = SVC(C=self.C, gamma=self.gamma / X.shape[1], max_iter=MOST_ITERATIONS)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.svc_.fit(self.scaler_.fit_transform(X), codes)

    def _predict(self, X: NDArray) -> NDArray:
        return self.svc_.predict(self.scaler_.transform(X))

    def fit_predict_many(
        self, X: NDArray, y: NDArray, X_new: NDArray, parameter_sets: Sequence[ParameterSet]
    ) -> dict[int, NDArray]:
        """What each parameters would predict, with distances computed once and each kernel once."""
        models = [clone(self).set_params(**parameters) for parameters in parameter_sets]
        if len(X) > _MOST_ROWS_PRECOMPUTED:
            return {i: model.fit(X, y).predict(X_new) for i, model in enumerate(models)}
        predictions = {}
        classes, codes = np.unique(y, return_inverse=True)
        order, ends = sort_by_class(codes)
        for _, same_scaling in group_parameter_sets(parameter_sets, apart_from=("C", "gamma")):
            scaler = WaveformScaler(models[min(same_scaling)].scaling)
            rows = np.vstack([scaler.fit_transform(X)[order], scaler.transform(X_new)])
            distances = squared_distances(rows, rows[: len(X)])
            kernel = np.empty_like(distances)
            for gamma in {models[i].gamma for i in same_scaling}:
                rbf(distances, gamma / X.shape[1], out=kernel)
                for i in (i for i in same_scaling if models[i].gamma == gamma):
                    machine = PairwiseSVM.fit(kernel[: len(X)], ends, models[i].C)
                    predictions[i] = classes[machine.predict(kernel[len(X) :])]
        return predictions


class SCASVMClassifier(SelfTuningClassifier):
    """An RBF SVM whose C, gamma and scaling a sine-cosine search chooses on validation rows."""

    _optimiser = "sca"

    def __init__(self, evaluations: int = 100, population: int = 10, random_state: Any = None) -> None:
        self.evaluations = evaluations
        self.population = population
        self.random_state = random_state

    def _problem(self) -> tuple[Classifier, SearchSpace]:
        return SVMClassifier(), {
            "C": ParameterRange(1e-1, 1e5, log=True),
            "gamma": ParameterRange(1e-3, 1e2, log=True),
            "scaling": SCALINGS,
        }
