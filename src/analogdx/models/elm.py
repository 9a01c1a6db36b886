"""The extreme learning machine: a random hidden layer, and output weights by ridge regression."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from analogdx.models.base import Classifier, checked_rows, one_hot
from analogdx.models.hidden import HiddenLayer
from analogdx.models.ridge import solve_nested, solve_ridge
from analogdx.models.scaling import Scaling, WaveformScaler
from analogdx.models.search import Candidate, group_candidates


class _ELM(BaseEstimator):
    def __init__(
        self,
        n_hidden: int = 100,
        C: float = 1e3,
        gain: float = 1.0,
        scaling: Scaling = "column",
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.C = C
        self.gain = gain
        self.scaling = scaling
        self.random_state = random_state

    def hidden_output(self, X: ArrayLike) -> NDArray:
        """H, the matrix that the output weights `coef_` multiply."""
        rows = checked_rows(self, X)
        return self.hidden_(self._encode(self.scaler_.transform(rows)))

    def _fit_hidden(self, X: NDArray) -> NDArray:
        random = check_random_state(self.random_state)
        self.scaler_ = WaveformScaler(self.scaling)
        code = self._fit_code(self.scaler_.fit_transform(X), random)
        self.hidden_ = HiddenLayer.draw(code.shape[1], self.n_hidden, self.gain, random)
        return self.hidden_(code)

    def _fit_code(self, scaled: NDArray, random: np.random.RandomState) -> NDArray:
        """Learn what the hidden layer takes as its input. Here that is the input itself."""
        return scaled

    def _encode(self, scaled: NDArray) -> NDArray:
        return scaled


class ELMClassifier(Classifier, _ELM):
    """`n_hidden` is the literature's L, and a larger `C` regularises less.

    `gain` is the spread of a hidden node's input: the smaller, the nearer the network is to linear.
    """

    _solved_together: tuple[str, ...] = ("C", "n_hidden")

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        self.coef_ = solve_ridge(self._fit_hidden(X), one_hot(codes), self.C)

    def _predict(self, X: NDArray) -> NDArray:
        return (self.hidden_(self._encode(self.scaler_.transform(X))) @ self.coef_).argmax(axis=1)

    def predict_candidates(
        self, X: NDArray, y: NDArray, X_new: NDArray, candidates: Sequence[Candidate]
    ) -> dict[int, NDArray]:
        """What each candidate would predict, at the cost of one hidden layer for every C and L."""
        predictions = {}
        for shared, group in group_candidates(candidates, apart_from=self._solved_together):
            model = clone(self).set_params(**shared)
            sizes = {i: candidate.get("n_hidden", model.n_hidden) for i, candidate in group.items()}
            penalties = {i: candidate.get("C", model.C) for i, candidate in group.items()}
            rows, codes = model.set_params(n_hidden=max(sizes.values()))._training_rows(X, y)
            H, H_new = model._fit_hidden(rows), model.hidden_output(X_new)
            gram, right = H.T @ H, H.T @ one_hot(codes)
            for C in set(penalties.values()):
                members = [i for i in group if penalties[i] == C]
                for i, beta in zip(members, solve_nested(gram, right, C, [sizes[i] for i in members]), strict=True):
                    predictions[i] = model.classes_[(H_new[:, : len(beta)] @ beta).argmax(axis=1)]
        return predictions


class ELMRegressor(RegressorMixin, _ELM):
    """The parameters are those of `ELMClassifier`. Targets are centred, so their mean is not penalised."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        self.intercept_ = targets.mean(axis=0)
        self.coef_ = solve_ridge(self._fit_hidden(rows), targets - self.intercept_, self.C)
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        return self.hidden_output(X) @ self.coef_ + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
