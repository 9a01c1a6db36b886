"""Population-based minimisers on the unit cube, which need only the values of the objective.

Below, x is a point, p is the best position that it has visited, g is the best position that any point has visited,
and t/T is the share of the budget that is spent. Each r is a fresh uniform number in [0, 1] for each coordinate.

- `pso`, particle swarm optimisation: v ← w·v + c·r₁·(p − x) + c·r₂·(g − x), and x ← x + v.
- `qpso`, quantum-behaved PSO: x ← P ± α·|m − x|·ln(1/r₁). The attractor is P = r₂·p + (1 − r₂)·g, m is the mean of
  all p, and α = 1 − 0.5·t/T.
- `sqpso` is QPSO that also runs sequential quadratic programming (SQP) from g whenever g stops improving.
- `sca`, the sine-cosine algorithm: x ← x + 2·(1 − t/T)·sin(2π·r₁)·|2·r₂·g − x|, with the cosine half of the time.

QPSO and SQPSO follow Wang et al. (2021), doi:10.16078/j.tribology.2020027.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

Objective = Callable[[NDArray], NDArray]
"""A function that takes a matrix of points × dimensions, and returns the value at each point."""

# These are the usual constriction coefficients, w and c.
_INERTIA = 0.7298
_ACCELERATION = 1.49618
_TOP_SPEED = 0.5
# SQPSO's τ: a generation has stalled if it improves the best value by no more than this share of it.
_STALL = 1e-6
_SQP_SHARE_OF_BUDGET = 0.2
# A gradient costs an evaluation for each coordinate, and a hidden layer has thousands.
_MOST_SQP_COORDINATES = 30


@dataclass(frozen=True)
class Minimum:
    """The best point that a minimiser found, with its value."""

    point: NDArray
    value: float
    history: NDArray
    """The value of every evaluation, in order."""


class _BudgetExhausted(Exception):
    """Raised by the last allowed evaluation, to end the method wherever it is."""


class _BudgetedObjective:
    """An objective that remembers its best point, and stops its caller after a given number of evaluations."""

    def __init__(self, objective: Objective, evaluations: int, start: NDArray) -> None:
        self.objective, self.evaluations = objective, evaluations
        self.history: list[float] = []
        self.best_point, self.best_value = start, np.inf

    def __call__(self, points: NDArray) -> NDArray:
        values = np.array(self.objective(points[: self.left]), dtype=float)
        self.history.extend(values)
        if values.min() < self.best_value:
            self.best_point, self.best_value = points[values.argmin()].copy(), values.min()
        if not self.left:
            raise _BudgetExhausted
        return values

    @property
    def left(self) -> int:
        """The number of evaluations that remain."""
        return self.evaluations - len(self.history)


def _particle_swarm(budget: _BudgetedObjective, points: NDArray, rng: np.random.Generator) -> None:
    """Run global-best particle swarm optimisation from `points` until the budget ends."""
    velocity = np.zeros_like(points)
    best_points, best_values = points.copy(), budget(points)
    while True:
        global_best = best_points[best_values.argmin()]
        own, social = rng.random((2, *points.shape), dtype=points.dtype)
        velocity = _INERTIA * velocity + _ACCELERATION * (
            own * (best_points - points) + social * (global_best - points)
        )
        velocity.clip(-_TOP_SPEED, _TOP_SPEED, out=velocity)
        points = (points + velocity).clip(0, 1)
        _keep_better(best_points, best_values, points, budget(points))


def _quantum_swarm(
    budget: _BudgetedObjective, points: NDArray, rng: np.random.Generator, with_sqp: bool = False
) -> None:
    """Run QPSO from `points` until the budget ends, or SQPSO if `with_sqp` is true."""
    best_points, best_values = points.copy(), budget(points)
    after_sqp = math.inf
    while True:
        before = budget.best_value
        share, u, coin = rng.random((3, *points.shape), dtype=points.dtype)
        attractors = share * best_points + (1 - share) * budget.best_point
        alpha = 0.5 + 0.5 * budget.left / budget.evaluations
        reach = -alpha * np.abs(best_points.mean(axis=0) - points) * np.log1p(-u)
        points = (attractors + np.where(coin < 0.5, reach, -reach)).clip(0, 1)
        _keep_better(best_points, best_values, points, budget(points))

        tau = _STALL * abs(budget.best_value)
        has_stalled = before - budget.best_value <= tau
        # Without this, a swarm that has stalled for good would repeat the same SQP run until the budget ends.
        has_improved_since_sqp = after_sqp - budget.best_value > tau
        if with_sqp and has_stalled and has_improved_since_sqp:
            _refine_by_sqp(budget, rng)
            after_sqp = budget.best_value
            best = best_values.argmin()
            best_points[best], best_values[best] = budget.best_point, budget.best_value


def _keep_better(best_points: NDArray, best_values: NDArray, points: NDArray, values: NDArray) -> None:
    """Update each particle's best point and best value in place."""
    better = values < best_values
    best_points[better], best_values[better] = points[better], values[better]


def _refine_by_sqp(budget: _BudgetedObjective, rng: np.random.Generator) -> None:
    """Run SciPy's SLSQP from the best point, on a random subset of its coordinates.

    Gradients are forward differences, and each of their evaluations counts against the budget.
    """
    start = budget.best_point
    scale = abs(budget.best_value) or 1.0
    allowance = _BudgetedObjective(budget, math.ceil(_SQP_SHARE_OF_BUDGET * budget.evaluations), start)
    free = rng.permutation(len(start))[: min(_MOST_SQP_COORDINATES, max(1, allowance.evaluations // 4))]
    step = np.sqrt(np.finfo(start.dtype).eps)
    known = {start[free].astype(float).tobytes(): budget.best_value / scale}

    def values(coordinates: NDArray) -> NDArray:
        points = np.tile(start, (len(coordinates), 1))
        points[:, free] = coordinates.clip(0, 1)
        return allowance(points) / scale

    def value(x: NDArray) -> float:
        if x.tobytes() not in known:
            known[x.tobytes()] = values(x[None])[0]
        return known[x.tobytes()]

    def gradient(x: NDArray) -> NDArray:
        steps = np.where(x + step > 1, -step, step)
        return (values(x + np.diag(steps)) - value(x)) / steps

    with suppress(_BudgetExhausted):
        options = {"maxiter": allowance.evaluations, "ftol": 1e-10}
        bounds = optimize.Bounds(0, 1)
        optimize.minimize(
            value, start[free].astype(float), jac=gradient, method="SLSQP", bounds=bounds, options=options
        )
    if not budget.left:
        raise _BudgetExhausted


def _sine_cosine(budget: _BudgetedObjective, points: NDArray, rng: np.random.Generator) -> None:
    """Run the sine-cosine algorithm from `points` until the budget ends."""
    generations = math.ceil(budget.evaluations / len(points))
    for generation in count(1):
        budget(points)
        angle, weight, coin = rng.random((3, *points.shape))
        wave = np.where(coin < 0.5, np.sin(2 * np.pi * angle), np.cos(2 * np.pi * angle))
        reach = 2 * (1 - generation / generations)
        # Steps vanish at the origin, so it is put at the cube's centre. In a corner it would trap every clipped point.
        points = (points + reach * wave * np.abs(2 * weight * (budget.best_point - 0.5) - (points - 0.5))).clip(0, 1)


METHODS: dict[str, Callable[[_BudgetedObjective, NDArray, np.random.Generator], None]] = {
    "pso": _particle_swarm,
    "qpso": _quantum_swarm,
    "sqpso": partial(_quantum_swarm, with_sqp=True),
    "sca": _sine_cosine,
}


def minimize(
    objective: Objective,
    dimensions: int,
    method: str,
    evaluations: int,
    population: int,
    seed: int,
    dtype: type = np.float64,
) -> Minimum:
    """Minimise `objective` over the unit cube of so many `dimensions`, and return the best point found.

    `method` is a key of `METHODS`. It starts from `population` random points of the type `dtype`, and evaluates the
    objective at exactly `evaluations` points in all.
    """
    if evaluations < 1 or population < 1:
        raise ValueError(f"evaluations and population must be at least 1, not {evaluations} and {population}")
    if method not in METHODS:
        raise ValueError(f"the optimiser must be one of {', '.join(METHODS)}, not {method!r}")
    rng = np.random.default_rng(seed)
    start: NDArray = rng.random((population, dimensions)).astype(dtype)
    budget = _BudgetedObjective(objective, evaluations, start[0])
    with suppress(_BudgetExhausted):
        METHODS[method](budget, start, rng)
    return Minimum(budget.best_point, budget.best_value, np.array(budget.history))
