"""The least-squares support vector machine (LSSVM), for regression."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import validate_data

from analogdx.models.base import checked_rows
from analogdx.models.ridge import solve_normal_equations
from analogdx.models.scaling import Scaling, WaveformScaler
from analogdx.models.search import ParameterSet, group_parameter_sets


def _solve(kernel: NDArray, y: NDArray, C: float) -> tuple[NDArray, float]:
    """Return the α and b that solve (K + I/C)α + b = y with Σα = 0, where K is `kernel`."""
    for_y, for_ones = solve_normal_equations(kernel, np.column_stack([y, np.ones(len(y))]), C).coef.T
    bias = for_y.sum() / for_ones.sum()
    return for_y - bias * for_ones, bias


class LSSVMRegressor(RegressorMixin, BaseEstimator):
    """Least-squares support vector machine (LSSVM) for regression.

    It predicts Σ α[i] K(x, x[i]) + b, where α and b solve the linear system (K + I/C)α + b = y with Σα = 0.
    The kernel is K(x, x') = exp(−gamma · mean((x − x')²)) on scaled rows, as in `SVMClassifier`.

    Parameters
    ----------
    C : float, default=100.0
        The weight of the squared errors, so a larger C regularises less.
    gamma : float, default=1.0
        The kernel's rate of decay with the mean squared difference of two rows.
    scaling : {"shared", "column", "range"}, default="column"
        How the columns of X are centred and scaled: see `WaveformScaler`.

    Attributes
    ----------
    support_vectors_ : ndarray of shape (n_samples, n_features)
        The scaled training rows, all of which are support vectors.
    dual_coef_ : ndarray of shape (n_samples,)
        The coefficients α.
    intercept_ : float
        The offset b.
    """

    def __init__(self, C: float = 100.0, gamma: float = 1.0, scaling: Scaling = "column") -> None:
        self.C = C
        self.gamma = gamma
        self.scaling = scaling

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the regressor to the rows of `X`, whose targets are `y`, and return it."""
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self.dual_coef_, self.intercept_ = _solve(self._fit_kernel(rows), targets, self.C)
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the predicted target for each row of `X`."""
        return self._kernel(checked_rows(self, X)) @ self.dual_coef_ + self.intercept_

    def fit_predict_many(
        self, X: NDArray, y: NDArray, X_new: NDArray, parameter_sets: Sequence[ParameterSet]
    ) -> dict[int, NDArray]:
        """Return each parameter set's predictions for `X_new`, by its position. All values of C share a kernel."""
        predictions = {}
        for shared, group in group_parameter_sets(parameter_sets, apart_from=("C",)):
            model = clone(self).set_params(**shared)
            kernel, new_kernel = model._fit_kernel(X), model._kernel(X_new)
            for i, parameters in group.items():
                alphas, bias = _solve(kernel, y, parameters.get("C", model.C))
                predictions[i] = new_kernel @ alphas + bias
        return predictions

    def _fit_kernel(self, X: NDArray) -> NDArray:
        """Fit the scaler, store the training rows, and return their kernel matrix."""
        self.scaler_ = WaveformScaler(self.scaling)
        self.support_vectors_ = self.scaler_.fit_transform(X)
        return self._kernel(X)

    def _kernel(self, X: NDArray) -> NDArray:
        # Unlike the SVM's kernel this is in double precision, because a large C would magnify the rounding.
        return np.exp(-self.gamma / X.shape[1] * cdist(self.scaler_.scale(X), self.support_vectors_, "sqeuclidean"))
