"""Principal components as features, and quadratic discriminant analysis on them."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import validate_data

from analogdx.models.base import Classifier, checked_rows
from analogdx.models.scaling import Scaling, WaveformScaler


class PrincipalComponents(TransformerMixin, BaseEstimator):
    """scikit-learn's PCA, with as many of `n_components` as the data have, so one config suits any window."""

    def __init__(self, n_components: int = 20, whiten: bool = False) -> None:
        self.n_components = n_components
        self.whiten = whiten

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        solver = "covariance_eigh" if len(rows) > rows.shape[1] else "full"
        self.pca_ = PCA(min(self.n_components, *rows.shape), whiten=self.whiten, svd_solver=solver).fit(rows)
        return self

    def transform(self, X: ArrayLike) -> NDArray:
        rows = checked_rows(self, X)
        return self.pca_.transform(rows)


class PCAQDAClassifier(Classifier):
    """Quadratic discriminant analysis on the leading `n_components`.

    `regularisation` times the variance of each component is added to every class's covariance,
    so a class may have fewer rows than components.
    """

    def __init__(self, n_components: int = 10, regularisation: float = 1e-4, scaling: Scaling = "shared") -> None:
        self.n_components = n_components
        self.regularisation = regularisation
        self.scaling = scaling

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        self.scaler_ = WaveformScaler(self.scaling)
        self.pca_ = PrincipalComponents(self.n_components, whiten=True)
        scores = self.pca_.fit_transform(self.scaler_.fit_transform(X))
        groups = [scores[codes == code] for code in range(len(self.classes_))]
        self.means_ = np.array([group.mean(axis=0) for group in groups])
        centred = [group - mean for group, mean in zip(groups, self.means_, strict=True)]
        covariances = np.array([rows.T @ rows / len(rows) for rows in centred])
        variances, axes = np.linalg.eigh(covariances)
        variances = np.maximum(variances + self.regularisation, 1e-15)
        self.whiteners_ = axes / np.sqrt(variances)[:, None, :]
        self.offsets_ = np.log(np.bincount(codes)) - np.log(variances).sum(axis=1) / 2

    def _predict(self, X: NDArray) -> NDArray:
        scores = self.pca_.transform(self.scaler_.transform(X))
        distances = np.square((scores - self.means_[:, None, :]) @ self.whiteners_).sum(axis=2)
        return (self.offsets_[:, None] - distances / 2).argmax(axis=0)
