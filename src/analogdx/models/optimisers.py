"""Derivative-free minimisers on the unit cube, behind one `minimize`."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A method yields a population of points, and is sent back their values.
Steps = Generator[NDArray, NDArray, None]

# Clerc and Kennedy's constriction coefficients.
_INERTIA, _PULL = 0.7298, 1.49618
_TOP_SPEED = 0.5


@dataclass(frozen=True)
class Minimum:
    point: NDArray
    value: float
    history: NDArray
    """The value of every evaluation, in order."""


def _particle_swarm(points: NDArray, generations: int, rng: np.random.Generator) -> Steps:
    """Kennedy and Eberhart's global-best swarm."""
    velocity = np.zeros_like(points)
    best_points, best_values = points.copy(), (yield points)
    while True:
        leader = best_points[best_values.argmin()]
        own, social = rng.random((2, *points.shape), dtype=points.dtype)
        velocity = _INERTIA * velocity + _PULL * (own * (best_points - points) + social * (leader - points))
        velocity.clip(-_TOP_SPEED, _TOP_SPEED, out=velocity)
        points = (points + velocity).clip(0, 1)
        values = yield points
        better = values < best_values
        best_points[better], best_values[better] = points[better], values[better]


def _sine_cosine(points: NDArray, generations: int, rng: np.random.Generator) -> Steps:
    """Mirjalili's sine-cosine algorithm, with a = 2."""
    best_point, best_value = points[0], np.inf
    for generation in range(1, generations + 1):
        values = yield points
        if values.min() < best_value:
            best_point, best_value = points[values.argmin()], values.min()
        angle, weight, coin = rng.random((3, *points.shape))
        wave = np.where(coin < 0.5, np.sin(2 * np.pi * angle), np.cos(2 * np.pi * angle))
        reach = 2 * (1 - generation / generations)
        # Steps vanish at the origin, so that is the cube's centre: in a corner it would hold every clipped point.
        points = (points + reach * wave * np.abs(2 * weight * (best_point - 0.5) - (points - 0.5))).clip(0, 1)


METHODS = {"pso": _particle_swarm, "sca": _sine_cosine}


def minimize(
    objective: Callable[[NDArray], NDArray],
    dimensions: int,
    method: str,
    evaluations: int,
    population: int,
    seed: int,
    dtype: type = np.float64,
) -> Minimum:
    """`objective` takes points × dimensions, and is given exactly `evaluations` points in all."""
    if evaluations < 1 or population < 1:
        raise ValueError("evaluations and population must be at least 1")
    rng = np.random.default_rng(seed)
    start: NDArray = rng.random((population, dimensions)).astype(dtype)
    steps = METHODS[method](start, -(-evaluations // population), rng)
    points, history = next(steps), list[float]()
    best_point, best_value = points[0], np.inf
    while True:
        values = np.array(objective(points[: evaluations - len(history)]), dtype=float)
        history.extend(values)
        if values.min() < best_value:
            best_point, best_value = points[values.argmin()].copy(), values.min()
        if len(history) == evaluations:
            return Minimum(best_point, best_value, np.array(history))
        points = steps.send(values)
