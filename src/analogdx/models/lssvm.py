"""Suykens and Vandewalle's least-squares support vector machine, for regression."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import validate_data

from analogdx.models.base import checked_rows
from analogdx.models.ridge import solve_nested
from analogdx.models.scaling import Scaling, WaveformScaler
from analogdx.models.search import ParameterSet, group_parameter_sets


def _solve(kernel: NDArray, y: NDArray, C: float) -> tuple[NDArray, float]:
    """α and b of (K + I/C)α + b = y, with Σα = 0."""
    for_y, for_ones = solve_nested(kernel, np.column_stack([y, np.ones(len(y))]), C, [len(y)])[0].T
    bias = for_y.sum() / for_ones.sum()
    return for_y - bias * for_ones, bias


class LSSVMRegressor(RegressorMixin, BaseEstimator):
    """The kernel is `SVMClassifier`'s: exp(−gamma · mean squared difference) on scaled rows."""

    def __init__(self, C: float = 100.0, gamma: float = 1.0, scaling: Scaling = "column") -> None:
        self.C = C
        self.gamma = gamma
        self.scaling = scaling

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self.dual_coef_, self.intercept_ = _solve(self._fit_kernel(rows), targets, self.C)
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        return self._kernel(checked_rows(self, X)) @ self.dual_coef_ + self.intercept_

    def fit_predict_many(
        self, X: NDArray, y: NDArray, X_new: NDArray, parameter_sets: Sequence[ParameterSet]
    ) -> dict[int, NDArray]:
        """What each parameters would predict, with one kernel for every C."""
        predictions = {}
        for shared, group in group_parameter_sets(parameter_sets, apart_from=("C",)):
            model = clone(self).set_params(**shared)
            kernel, new_kernel = model._fit_kernel(X), model._kernel(X_new)
            for i, parameters in group.items():
                alphas, bias = _solve(kernel, y, parameters.get("C", model.C))
                predictions[i] = new_kernel @ alphas + bias
        return predictions

    def _fit_kernel(self, X: NDArray) -> NDArray:
        self.scaler_ = WaveformScaler(self.scaling)
        self.support_vectors_ = self.scaler_.fit_transform(X)
        return self._kernel(X)

    def _kernel(self, X: NDArray) -> NDArray:
        # In double precision, unlike the SVM's: a large C would magnify the rounding.
        return np.exp(-self.gamma / X.shape[1] * cdist(self.scaler_.scale(X), self.support_vectors_, "sqeuclidean"))
