"""A swarm searches an ELM's hidden layer, and the output weights stay least squares."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import validate_data

from analogdx.models.base import Classifier, checked_rows, one_hot
from analogdx.models.derived import DerivedELMClassifier
from analogdx.models.elm import ELMClassifier, ELMRegressor
from analogdx.models.hidden import HiddenLayer
from analogdx.models.optimisers import minimize
from analogdx.models.ridge import solve_ridge
from analogdx.models.scaling import SCALINGS
from analogdx.models.search import SearchResult, draw_seed, search, validation_error, validation_rows

ELM_GRID = {"scaling": SCALINGS, "gain": (0.3, 1.0), "C": tuple(10.0**power for power in range(-1, 8))}


class _SwarmELM(BaseEstimator):
    def __init__(
        self,
        estimator: Any = None,
        optimiser: str = "sqpso",
        evaluations: int = 600,
        population: int = 20,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.optimiser = optimiser
        self.evaluations = evaluations
        self.population = population
        self.random_state = random_state

    def _tune(self, elm: ELMClassifier | ELMRegressor, X: NDArray, y: NDArray, targets: NDArray) -> None:
        """`targets` is what the ELM's output weights are solved for, given `y`."""
        seed = draw_seed(self.random_state)
        start = search(elm.set_params(random_state=seed), X, y, ELM_GRID, 100, seed)
        code = elm.set_params(**start.parameters).fit(X, y).hidden_input(X)
        fit_rows, held_rows = validation_rows(elm, y, seed)
        # XW takes most of a large fit's time, and may be in single precision. The solve stays double.
        dtype = elm.working_precision(X)
        ordered: NDArray = code[np.concatenate([fit_rows, held_rows])].astype(dtype)

        def layer(point: NDArray) -> HiddenLayer:
            return HiddenLayer.from_uniforms(point.reshape(elm.n_hidden, -1), elm.gain, elm.derivatives)

        def fitness(point: NDArray) -> float:
            H = layer(point)(ordered).astype(np.float64, copy=False)
            outputs = H[len(fit_rows) :] @ solve_ridge(H[: len(fit_rows)], targets[fit_rows], elm.C)
            return np.mean((outputs - targets[held_rows]) ** 2)

        def solve_on(rows: NDArray | slice) -> None:
            elm.coef_ = solve_ridge(elm.hidden_(code[rows]), targets[rows], elm.C)

        budget = self.optimiser, self.evaluations, self.population, seed, dtype
        best = minimize(
            lambda points: np.array(list(map(fitness, points))), elm.n_hidden * (code.shape[1] + 1), *budget
        )
        elm.hidden_ = layer(best.point)
        solve_on(fit_rows)
        accuracy = 1 - validation_error(elm, elm.predict(X[held_rows]), y[held_rows])
        solve_on(slice(None))
        self.best_estimator_, self.history_ = elm, best.history
        self.search_result_ = SearchResult(start.parameters, accuracy, start.evaluations + len(best.history))


class SwarmELMClassifier(Classifier, _SwarmELM):
    """A particle is the whole hidden layer of `estimator`, and its fitness the squared error on validation rows.

    `estimator` is any ELM, by default the plain one; of a stack, the last layer is searched.
    Before the swarm sets out, a grid chooses its scaling, gain and C. `optimiser` is pso, qpso or sqpso.
    """

    def _new_elm(self) -> ELMClassifier:
        return ELMClassifier() if self.estimator is None else clone(self.estimator)

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        self._tune(self._new_elm(), X, codes, one_hot(codes))

    def _predict(self, X: NDArray) -> NDArray:
        return self.best_estimator_.predict(X)


class SwarmELMRegressor(RegressorMixin, _SwarmELM):
    """As `SwarmELMClassifier`, for an `ELMRegressor` or a `DerivedELMRegressor`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        elm = ELMRegressor() if self.estimator is None else clone(self.estimator)
        self._tune(elm, rows, targets, targets - targets.mean())
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        rows = checked_rows(self, X)
        return self.best_estimator_.predict(rows)


class PSOELMClassifier(SwarmELMClassifier):
    """The plain ELM under a particle swarm."""

    optimiser = "pso"

    def __init__(
        self, n_hidden: int = 200, evaluations: int = 600, population: int = 20, random_state: Any = None
    ) -> None:
        self.n_hidden = n_hidden
        self.evaluations = evaluations
        self.population = population
        self.random_state = random_state

    def _new_elm(self) -> ELMClassifier:
        return ELMClassifier(self.n_hidden)


class SQPSODerivedELMClassifier(PSOELMClassifier):
    """The derived ELM under SQPSO, as Wang et al. combine them."""

    optimiser = "sqpso"

    def __init__(
        self,
        n_hidden: int = 40,
        derivatives: int = 2,
        evaluations: int = 600,
        population: int = 20,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_hidden, evaluations, population, random_state)
        self.derivatives = derivatives

    def _new_elm(self) -> ELMClassifier:
        return DerivedELMClassifier(self.n_hidden, self.derivatives)
