"""Comparing the optimisers on standard test functions, at equal numbers of evaluations."""

from collections.abc import Callable
from itertools import product
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field
from scipy.optimize import rosen

from analogdx.models.optimisers import minimize
from analogdx.seeds import seed_for
from analogdx.settings import Count, Settings

OPTIMISERS = ("pso", "qpso", "sqpso")
_CHECKPOINTS = 100


def _sphere(x: NDArray) -> NDArray:
    return np.sum(x**2, axis=1)


def _rastrigin(x: NDArray) -> NDArray:
    return np.sum(x**2 + 10 * (1 - np.cos(2 * np.pi * x)), axis=1)


def _griewank(x: NDArray) -> NDArray:
    return _sphere(x) / 4000 + 1 - np.prod(np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))), axis=1)


def _ackley(x: NDArray) -> NDArray:
    ripple = np.cos(2 * np.pi * x).mean(axis=1)
    return 20 * (1 - np.exp(-0.2 * np.sqrt(_sphere(x) / x.shape[1]))) + np.e - np.exp(ripple)


FUNCTIONS: dict[str, tuple[Callable[[NDArray], NDArray], float]] = {
    "sphere": (_sphere, 100),
    "rosenbrock": (lambda x: rosen(x.T), 30),
    "rastrigin": (_rastrigin, 5.12),
    "griewank": (_griewank, 600),
    "ackley": (_ackley, 32),
}
"""Each takes points × dimensions and has the minimum 0. The number is the usual bound on a coordinate."""


class ComparisonSettings(Settings):
    dimensions: Annotated[Count, Field(ge=2)] = 10
    evaluations: Count = 6000
    population: Count = 20
    seeds: Annotated[Count, Field(ge=2)] = 20


def convergence(settings: ComparisonSettings, seed: int, tick: Callable[[], object] = lambda: None) -> pd.DataFrame:
    """The best value so far, for each function, run and optimiser. A run starts them all from the same swarm."""
    spent = np.unique(np.linspace(1, settings.evaluations, _CHECKPOINTS).round().astype(int))
    curves = []
    for name, run in product(FUNCTIONS, range(settings.seeds)):
        budget = settings.evaluations, settings.population, seed_for(seed, name, run)
        for optimiser in OPTIMISERS:
            history = minimize(_on_unit_cube(*FUNCTIONS[name]), settings.dimensions, optimiser, *budget).history
            curves.append(np.minimum.accumulate(history)[spent - 1])
        tick()
    keys = {"function": FUNCTIONS, "run": range(settings.seeds), "optimiser": OPTIMISERS, "evaluations": spent}
    index = pd.MultiIndex.from_product(list(map(list, keys.values())), names=list(keys))
    return pd.DataFrame({"best": np.concatenate(curves)}, index).reset_index()


def _on_unit_cube(function: Callable[[NDArray], NDArray], bound: float) -> Callable[[NDArray], NDArray]:
    return lambda points: function(bound * (2 * points - 1))
