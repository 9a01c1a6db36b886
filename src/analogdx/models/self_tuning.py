"""Classifiers that are a simpler one plus the optimiser that tunes it."""

from abc import abstractmethod
from typing import Any

from numpy.typing import NDArray

from analogdx.models.base import Classifier
from analogdx.models.search import SearchSpace, draw_seed, search


class SelfTuningClassifier(Classifier):
    evaluations: int
    population: int
    random_state: Any
    _optimiser: str

    @abstractmethod
    def _problem(self) -> tuple[Classifier, SearchSpace]:
        """A new inner classifier, and the parameters to search."""

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        inner, space = self._problem()
        seed = draw_seed(self.random_state)
        self.search_result_ = search(inner, X, codes, space, self.evaluations, seed, self._optimiser, self.population)
        self.best_estimator_ = inner.set_params(**self.search_result_.parameters).fit(X, codes)

    def _predict(self, X: NDArray) -> NDArray:
        return self.best_estimator_.predict(X)
