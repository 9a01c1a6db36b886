"""Choosing parameters on validation rows, which are cut from the training rows."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from analogdx.models.optimisers import minimize

ParameterSet = Mapping[str, Any]
VALIDATION_SHARE = 0.25


@dataclass(frozen=True)
class ParameterRange:
    low: float
    high: float
    log: bool = False
    integer: bool = False

    def at(self, share: float) -> float:
        low, high = self.low, self.high + self.integer
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        return min(int(value), int(self.high)) if self.integer else float(value)


SearchSpace = Mapping[str, ParameterRange | Sequence[Any]]


@dataclass(frozen=True)
class SearchResult:
    parameters: ParameterSet
    accuracy: float
    """On the validation rows. For a regressor it is R²."""
    evaluations: int


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


def validation_split(y: NDArray, seed: int) -> tuple[NDArray, NDArray]:
    """Rows to fit on and rows to validate on. Every class keeps a row to fit on, however few it has."""
    order = np.random.default_rng(seed).permutation(len(y))
    held = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        rows = order[y[order] == label]
        held[rows[: min(len(rows) - 1, math.ceil(VALIDATION_SHARE * len(rows)))]] = True
    return np.flatnonzero(~held), np.flatnonzero(held if held.any() else ~held)


def validation_rows(estimator: BaseEstimator, y: NDArray, seed: int) -> tuple[NDArray, NDArray]:
    """`validation_split`, with a regressor's rows as one class."""
    return validation_split(np.zeros(len(y)) if is_regressor(estimator) else y, seed)


def validation_error(estimator: BaseEstimator, predicted: NDArray, truth: NDArray) -> float:
    """The share of wrong labels, or a regressor's squared error as a share of the variance."""
    if is_regressor(estimator):
        return float(np.mean((predicted - truth) ** 2) / (truth.var() or 1.0))
    return float(np.mean(predicted != truth))


def group_parameter_sets(
    parameter_sets: Sequence[ParameterSet], apart_from: Collection[str]
) -> Iterator[tuple[ParameterSet, dict[int, ParameterSet]]]:
    """Candidates that agree apart from the named parameters: what they share, and each by its position."""
    groups: dict[str, tuple[ParameterSet, dict[int, ParameterSet]]] = {}
    for position, parameters in enumerate(parameter_sets):
        shared = {name: value for name, value in parameters.items() if name not in apart_from}
        groups.setdefault(repr(shared), (shared, {}))[1][position] = parameters
    return iter(groups.values())


def fit_predict_many(
    estimator: BaseEstimator, X: NDArray, y: NDArray, X_new: NDArray, parameter_sets: Sequence[ParameterSet]
) -> list[NDArray]:
    """What each parameters predicts for `X_new`. An estimator that can share work offers this method itself."""
    predictions: dict[int, NDArray] = {}
    if isinstance(estimator, Pipeline):
        prefix = f"{estimator.steps[-1][0]}__"
        own = {name for parameters in parameter_sets for name in parameters if name.startswith(prefix)}
        for shared, group in group_parameter_sets(parameter_sets, apart_from=own):
            steps = clone(estimator).set_params(**shared)
            features = steps[:-1]
            rows, new_rows = (features.fit_transform(X, y), features.transform(X_new)) if len(features) else (X, X_new)
            last = [{name[len(prefix) :]: each[name] for name in each if name in own} for each in group.values()]
            predictions.update(zip(group, fit_predict_many(steps[-1], rows, y, new_rows, last), strict=True))
    elif _shares_work(type(estimator)):
        predictions = estimator.fit_predict_many(X, y, X_new, parameter_sets)
    else:
        return [clone(estimator).set_params(**each).fit(X, y).predict(X_new) for each in parameter_sets]
    return [predictions[position] for position in range(len(parameter_sets))]


def _shares_work(kind: type) -> bool:
    """Not where a subclass has changed `fit` or `predict` behind the back of an inherited short cut."""
    for ancestor in kind.__mro__:
        if "fit_predict_many" in vars(ancestor):
            return True
        if {"fit", "predict", "_fit", "_predict"} & vars(ancestor).keys():
            return False
    return False


def search(
    estimator: BaseEstimator,
    X: NDArray,
    y: NDArray,
    space: SearchSpace,
    evaluations: int,
    seed: int,
    optimiser: str = "grid",
    population: int = 10,
    split: tuple[NDArray, NDArray] | None = None,
) -> SearchResult:
    """The best parameters of at most `evaluations`; of equals, the first.

    `grid` tries every combination, and samples at random where those are too many or a range is given.
    `split` has the rows to fit on and the rows to validate on, which by default are random.
    """
    fit_rows, held_rows = split or validation_rows(estimator, y, seed)
    rows = X[fit_rows], y[fit_rows], X[held_rows]

    def errors(parameter_sets: Sequence[ParameterSet]) -> NDArray:
        predictions = fit_predict_many(estimator, *rows, parameter_sets)
        return np.array([validation_error(estimator, each, y[held_rows]) for each in predictions])

    if optimiser == "grid":
        parameter_sets = _grid(space, evaluations, np.random.default_rng(seed))
        found = errors(parameter_sets)
        return SearchResult(parameter_sets[found.argmin()], float(1 - found.min()), len(parameter_sets))
    best = minimize(
        lambda points: errors([_parameters_at(space, point) for point in points]),
        len(space),
        optimiser,
        evaluations,
        population,
        seed,
    )
    return SearchResult(_parameters_at(space, best.point), float(1 - best.value), len(best.history))


def _grid(space: SearchSpace, evaluations: int, rng: np.random.Generator) -> list[ParameterSet]:
    lists = [values for values in space.values() if not isinstance(values, ParameterRange)]
    count = math.prod(map(len, lists))
    if len(lists) < len(space) or count > 100 * evaluations:
        return [_parameters_at(space, point) for point in rng.random((evaluations, len(space)))]
    grid = [dict(zip(space, values, strict=True)) for values in product(*lists)]
    return [grid[position] for position in np.sort(rng.permutation(count)[:evaluations])]


def _parameters_at(space: SearchSpace, point: NDArray) -> ParameterSet:
    return {
        name: values.at(share)
        if isinstance(values, ParameterRange)
        else values[min(int(share * len(values)), len(values) - 1)]
        for (name, values), share in zip(space.items(), point, strict=True)
    }
