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
"""Each test function, with the usual bound on a coordinate. All take points × dimensions and have the minimum 0."""


class ComparisonSettings(Settings):
    """The size of a comparison of the optimisers."""

    dimensions: Annotated[Count, Field(ge=2)] = 10
    """The number of coordinates of each test function."""
    evaluations: Count = 6000
    """How many times each optimiser may evaluate a function in one run."""
    population: Count = 20
    """The number of particles in each swarm."""
    seeds: Annotated[Count, Field(ge=2)] = 20
    """The number of independent runs on each function."""


def convergence(settings: ComparisonSettings, seed: int, tick: Callable[[], object] = lambda: None) -> pd.DataFrame:
    """Return a table of the best value so far against evaluations, for each function, run and optimiser.

    Within a run, all optimisers start from the same swarm. `tick` is called after each run, to show progress.
    """
    checkpoints = np.unique(np.linspace(1, settings.evaluations, _CHECKPOINTS).round().astype(int))
    curves = []
    for name, run in product(FUNCTIONS, range(settings.seeds)):
        objective = _on_unit_cube(*FUNCTIONS[name])
        run_seed = seed_for(seed, name, run)
        for optimiser in OPTIMISERS:
            best = minimize(
                objective, settings.dimensions, optimiser, settings.evaluations, settings.population, run_seed
            )
            curves.append(np.minimum.accumulate(best.history)[checkpoints - 1])
        tick()
    keys = {"function": FUNCTIONS, "run": range(settings.seeds), "optimiser": OPTIMISERS, "evaluations": checkpoints}
    index = pd.MultiIndex.from_product(list(map(list, keys.values())), names=list(keys))
    return pd.DataFrame({"best": np.concatenate(curves)}, index).reset_index()


def _on_unit_cube(function: Callable[[NDArray], NDArray], bound: float) -> Callable[[NDArray], NDArray]:
    """Return the function with its domain, ±`bound` in each coordinate, mapped onto the unit cube."""
    return lambda points: function(bound * (2 * points - 1))
