"""Principal components as features, and quadratic discriminant analysis on them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.utils.validation import validate_data

from analogdx.models.base import Classifier, checked_rows
from analogdx.models.scaling import Scaling, WaveformScaler
from analogdx.models.search import ParameterSet, group_parameter_sets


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
        self._fit_classes(self._fit_scores(X), codes)

    def _predict(self, X: NDArray) -> NDArray:
        return self._classify(self.pca_.transform(self.scaler_.transform(X)))

    def fit_predict_many(
        self, X: NDArray, y: NDArray, X_new: NDArray, parameter_sets: Sequence[ParameterSet]
    ) -> dict[int, NDArray]:
        """What each parameters would predict, at the cost of one PCA for each scaling."""
        predictions = {}
        for _, group in group_parameter_sets(parameter_sets, apart_from=("n_components", "regularisation")):
            models = {i: clone(self).set_params(**parameters) for i, parameters in group.items()}
            widest = max(models.values(), key=lambda model: model.n_components)
            rows, codes = widest._training_rows(X, y)
            scores, new_scores = widest._fit_scores(rows), widest.pca_.transform(widest.scaler_.transform(X_new))
            for i, model in models.items():
                model._fit_classes(scores[:, : model.n_components], codes)
                predictions[i] = widest.classes_[model._classify(new_scores[:, : model.n_components])]
        return predictions

    def _fit_scores(self, X: NDArray) -> NDArray:
        self.scaler_ = WaveformScaler(self.scaling)
        self.pca_ = PrincipalComponents(self.n_components, whiten=True)
        return self.pca_.fit_transform(self.scaler_.fit_transform(X))

    def _fit_classes(self, scores: NDArray, codes: NDArray) -> None:
        groups = [scores[codes == code] for code in range(codes.max() + 1)]
        self.means_ = np.array([group.mean(axis=0) for group in groups])
        centred = [group - mean for group, mean in zip(groups, self.means_, strict=True)]
        covariances = np.array([rows.T @ rows / len(rows) for rows in centred])
        variances, axes = np.linalg.eigh(covariances)
        variances = np.maximum(variances + self.regularisation, 1e-15)
        self.whiteners_ = axes / np.sqrt(variances)[:, None, :]
        self.offsets_ = np.log(np.bincount(codes)) - np.log(variances).sum(axis=1) / 2

    def _classify(self, scores: NDArray) -> NDArray:
        distances = np.square((scores - self.means_[:, None, :]) @ self.whiteners_).sum(axis=2)
        return (self.offsets_[:, None] - distances / 2).argmax(axis=0)
