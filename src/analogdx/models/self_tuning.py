"""The base class of the SVMs that search for their own parameters each time that they are fitted."""

from abc import abstractmethod
from typing import Any

from numpy.typing import ArrayLike, NDArray

from analogdx.models.base import Classifier, checked_rows
from analogdx.models.search import SearchSpace, draw_seed, search


class SelfTuningSVM(Classifier):
    """An inner SVM, with the optimiser that chooses its parameters on validation rows before the final fit."""

    evaluations: int
    population: int
    random_state: Any
    _optimiser: str

    def decision_function(self, X: ArrayLike) -> NDArray:
        """Return the tuned SVM's score for each class and each row of `X`: see `SVMClassifier.decision_function`."""
        rows = checked_rows(self, X)
        return self.best_estimator_.decision_function(rows)

    @abstractmethod
    def _problem(self) -> tuple[Classifier, SearchSpace]:
        """Return a new inner SVM, and the space of its parameters to search."""

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        inner, space = self._problem()
        seed = draw_seed(self.random_state)
        self.search_result_ = search(inner, X, codes, space, self.evaluations, seed, self._optimiser, self.population)
        self.best_estimator_ = inner.set_params(**self.search_result_.parameters).fit(X, codes)

    def _predict(self, X: NDArray) -> NDArray:
        return self.best_estimator_.predict(X)
