"""PSO-ELM: a particle swarm searches the hidden layer, and the output weights stay least squares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.models.base import Classifier, one_hot
from analogdx.models.elm import ELMClassifier
from analogdx.models.hidden import HiddenLayer
from analogdx.models.optimisers import minimize
from analogdx.models.ridge import solve_ridge
from analogdx.models.scaling import SCALINGS, WaveformScaler
from analogdx.models.search import Choice, draw_seed, search, validation_split

_START_SPACE = {"scaling": SCALINGS, "gain": (0.3, 1.0), "C": tuple(10.0**power for power in range(-1, 8))}


class PSOELMClassifier(Classifier):
    """A particle is a whole hidden layer, and its fitness the squared error on validation rows.

    Before the swarm sets out, a plain ELM's grid chooses the scaling, the gain and C.
    """

    def __init__(
        self, n_hidden: int = 200, evaluations: int = 600, population: int = 20, random_state: Any = None
    ) -> None:
        self.n_hidden = n_hidden
        self.evaluations = evaluations
        self.population = population
        self.random_state = random_state

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        seed = draw_seed(self.random_state)
        start = search(ELMClassifier(self.n_hidden, random_state=seed), X, codes, _START_SPACE, 100, seed)
        gain, C = start.parameters["gain"], start.parameters["C"]
        self.scaler_ = WaveformScaler(start.parameters["scaling"])
        scaled, targets = self.scaler_.fit_transform(X), one_hot(codes)
        fit_rows, held_rows = validation_split(codes, seed)
        # Single precision is ample for XW, which takes most of the time. The solve stays double.
        ordered = scaled[np.concatenate([fit_rows, held_rows])].astype(np.float32)

        def layer(point: NDArray) -> HiddenLayer:
            return HiddenLayer.from_uniforms(point.reshape(self.n_hidden, -1), gain)

        def held_outputs(point: NDArray) -> NDArray:
            H_fit, H_held = np.split(layer(point)(ordered).astype(np.float64), [len(fit_rows)])
            return H_held @ solve_ridge(H_fit, targets[fit_rows], C)

        def fitness(points: NDArray) -> NDArray:
            return np.array([np.mean((held_outputs(point) - targets[held_rows]) ** 2) for point in points])

        dimensions = self.n_hidden * (X.shape[1] + 1)
        best = minimize(fitness, dimensions, "pso", self.evaluations, self.population, seed, np.float32)
        accuracy = np.mean(held_outputs(best.point).argmax(axis=1) == codes[held_rows])
        self.choice_ = Choice(start.parameters, float(accuracy), start.evaluations + len(best.history))
        self.history_ = best.history
        self.hidden_ = layer(best.point)
        self.coef_ = solve_ridge(self.hidden_(scaled), targets, C)

    def _predict(self, X: NDArray) -> NDArray:
        return (self.hidden_(self.scaler_.transform(X)) @ self.coef_).argmax(axis=1)
