"""What every classifier here does with its input and its labels."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """Subclasses see a checked float64 matrix, and classes numbered from 0."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._fit(*self._training_rows(X, y))
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        codes = self._predict(checked_rows(self, X))
        return self.classes_[codes]

    @abstractmethod
    def _fit(self, X: NDArray, codes: NDArray) -> None: ...

    @abstractmethod
    def _predict(self, X: NDArray) -> NDArray: ...

    def _training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training rows hold only one class.")
        return rows, codes


def checked_rows(fitted: BaseEstimator, X: ArrayLike) -> NDArray:
    check_is_fitted(fitted)
    return validate_data(fitted, X, dtype=np.float64, reset=False)


def one_hot(codes: NDArray) -> NDArray:
    return np.eye(codes.max() + 1)[codes]
