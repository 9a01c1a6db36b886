"""The base classes of the classifiers, which check their input and map labels to and from class numbers."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier whose subclasses see a checked float64 matrix, and classes numbered from 0."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the classifier to the rows of `X`, whose labels are `y`, and return it."""
        self._fit(*self._training_rows(X, y))
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the predicted label of each row of `X`."""
        codes = self._predict(checked_rows(self, X))
        return self.classes_[codes]

    @abstractmethod
    def _fit(self, X: NDArray, codes: NDArray) -> None:
        """Fit to checked rows. `codes` has each row's position in `classes_`."""

    @abstractmethod
    def _predict(self, X: NDArray) -> NDArray:
        """Return the position in `classes_` of each checked row's predicted class."""

    def _training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
        """Check the training data, set `classes_`, and return the rows and their class numbers."""
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training rows hold only one class, and a classifier needs at least two.")
        return rows, codes


class SoftmaxClassifier(Classifier):
    """A classifier that scores every class, predicts the highest, and takes a softmax for its probabilities.

    A subclass sets `temperature_` when it is fitted, as `analogdx.models.calibration` describes.
    """

    temperature_: float

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Return the probability of each class for each row of `X`, with columns in the order of `classes_`.

        The probabilities are calibrated on leave-one-out scores of the training rows, so they hold for rows that are
        drawn as those were. The most probable class is the one that `predict` returns.
        """
        scores = self._scores(checked_rows(self, X))
        return softmax(scores / self.temperature_, axis=1)

    @abstractmethod
    def _scores(self, X: NDArray) -> NDArray:
        """Return rows × classes of scores, where a higher score means a more likely class."""

    def _predict(self, X: NDArray) -> NDArray:
        return self._scores(X).argmax(axis=1)


def checked_rows(fitted: BaseEstimator, X: ArrayLike) -> NDArray:
    """Return `X` as a float64 matrix, after checking that the estimator is fitted and that `X` has its columns."""
    check_is_fitted(fitted)
    return validate_data(fitted, X, dtype=np.float64, reset=False)


def one_hot(codes: NDArray) -> NDArray:
    """Return a matrix of rows × classes that is 1 in the column of each row's class number, and 0 elsewhere."""
    return np.eye(codes.max() + 1)[codes]
