"""Searching one class for a board whose simulation reproduces a capture.

A run of a nonlinear board is too dear for finite differences, so this is Gauss-Newton without derivatives, in the
manner of Ralston and Jennrich's DUD. The Jacobian J of the residuals r comes from a local ridge regression on the
model's stored runs and on the boards tried so far. From the best board z, the step d minimises

    w |r + J d|² + |z + d|²

within the parameters' bounds. The second term keeps the parts near their nominal values. Where the response changes
abruptly with the faulty value, no linear model holds, so the search also bisects any gap between two runs that may hide
the capture, as in Piyavskii's method.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.confirmation.board_simulator import AS_STATED, BenchChange, BoardBatch, BoardSimulator, Response
from analogdx.diagnosis.confirmation.goodness_of_fit import Comparison
from analogdx.diagnosis.confirmation.parameter_space import ParameterSpace

_DATA_WEIGHT = 50.0
# Before any run is seen, a faulty value is expected to move the response this many times as much as a tolerance.
_FAULT_RELEVANCE = 10.0
# A round must cut the misfit to this share to count as progress. Below the second number, a fit is not worth refining.
_PROGRESS, _CLOSE_ENOUGH = 0.85, 0.6
# Exploring boards are added to a round while they take less than this many seconds together.
_SECONDS_TO_EXPLORE = 0.03
_MOST_NEIGHBOURS = 80
# The path between two runs' responses may be this many times their distance. A narrower share of the range is no gap.
_WINDING, _NARROWEST_GAP = 1.3, 0.01


@dataclass(frozen=True)
class FittedBoard:
    """A board that was simulated for this capture."""

    job: BoardBatch
    response: Response
    misfit: float
    input_gain: float | None


class BoardFit:
    """The state of one search. A caller runs the boards of `next_job`, and hands their responses to `record`."""

    def __init__(
        self,
        simulator: BoardSimulator,
        comparison: Comparison,
        index: int,
        change: BenchChange = AS_STATED,
        most_stored: int | None = None,
    ) -> None:
        self.simulator, self.comparison, self.index, self.change = simulator, comparison, index, change
        self.space = ParameterSpace.of(simulator, index, change)
        self.best: FittedBoard | None = None
        self.stalls = 0
        """How many rounds in a row have made no progress."""
        self._rng = np.random.default_rng(index)
        self._starts: list[NDArray] = []

        values, waveforms = (each[:most_stored] for each in simulator.stored_runs(index))
        if change != AS_STATED:
            values[:, simulator.parameters.index(simulator.amplitude)] *= change.amplitude
            waveforms = _carried_over(waveforms, simulator.model.bench.nominal, simulator.nominal_response(change))
        self._stored = len(values)
        self._points = self.space.coordinates(values)
        self._residuals = comparison.residuals(waveforms) if len(values) else np.empty((0, 0))
        self._misfits = np.linalg.norm(self._residuals, axis=1)

    @property
    def misfit(self) -> float:
        """The least misfit so far, among the stored runs too."""
        return float(self._misfits[self._base]) if len(self._misfits) else np.inf

    @property
    def reproduces(self) -> bool:
        return self.best is not None and self.best.misfit <= 1

    @property
    def is_finished(self) -> bool:
        """Whether a board reproduces the capture, and more rounds would hardly improve on it."""
        return self.best is not None and self.best.misfit <= (1 if self.stalls else _CLOSE_ENOUGH)

    def is_within_reach(self) -> bool:
        """Return whether the capture may lie in a gap, or is about as near to the runs as they are to each other."""
        residuals = self._residuals[: self._stored]
        if len(residuals) < 3 or self.space.is_wider_than_training or self.gap:
            return True
        squares = np.square(residuals).sum(axis=1)
        distances = squares + squares[:, None] - 2 * residuals @ residuals.T + np.diag(np.full(len(squares), np.inf))
        return self.misfit <= 2 + 2 * np.sqrt(max(distances.min(axis=1).max(), 0))

    @cached_property
    def promise(self) -> float:
        """The misfit that the next step is expected to reach, doubled for each round without progress."""
        if len(self._misfits) < 2:
            return 1.0
        expected = np.linalg.norm(self._residuals[self._base] + self._jacobian @ self._step)
        return max(float(expected), 1.0) * 2**self.stalls

    @cached_property
    def gap(self) -> tuple[int, float, float] | None:
        """The coordinate and the ends of the gap in a single fault's range that is likeliest to hide the capture."""
        if self.space.is_faulty.sum() != 1 or len(self._misfits) < 2 or self.misfit <= 2:
            return None
        column = int(self.space.is_faulty.argmax())
        order = np.argsort(self._points[:, column])
        places, misfits = self._points[order, column], self._misfits[order]
        lengths = _WINDING * np.linalg.norm(np.diff(self._residuals[order], axis=0), axis=1)
        least = (misfits[:-1] + misfits[1:] - lengths) / 2
        least[np.diff(places) < _NARROWEST_GAP * 2 * self.space.bounds[column]] = np.inf
        first = int(least.argmin())
        return (column, places[first], places[first + 1]) if least[first] <= 1 else None

    def objective(self) -> float:
        """Return the objective's least value in the local linear model. It is a χ² of the fit and of the parts."""
        residuals = self._residuals[self._base] + self._jacobian @ self._step
        point = self._points[self._base] + self._step
        return float(_DATA_WEIGHT * residuals @ residuals + point @ point)

    def estimate(self) -> NDArray[np.float64]:
        """Return the parameters of the board that reproduces the capture, or else the linear model's best guess."""
        if self.best and self.reproduces:
            return self.best.job.values[0]
        return self.space.values((self._points[self._base] + self._step)[None])[0]

    def log_variances(self) -> NDArray[np.float64]:
        """Return the variance of each parameter's logarithm, in the Laplace approximation about the best board."""
        jacobian, variances = self._jacobian, np.zeros(len(self.space.fixed))
        covariance = np.linalg.inv(np.eye(jacobian.shape[1]) + jacobian.T @ jacobian * 4)
        variances[self.space.columns] = np.diag(covariance) * self.space.deviations**2
        return variances

    def start_from(self, values: NDArray) -> None:
        """Try the board of this class that is nearest to these values in the next round."""
        self._starts.append(self.space.coordinates(values[None])[0])
        self.stalls = 0

    def next_job(self) -> BoardBatch:
        """Return the boards to simulate next: a Gauss-Newton step, and random ones once steps stop helping."""
        space, (trials, self._starts) = self.space, (self._starts, [])
        if not len(self._misfits):
            base = np.zeros(len(space.columns))
            trials.append(base)
        else:
            base = self._points[self._base]
            trials.append(base + self._step / 2 ** (self.stalls % 3))
            if self.stalls and self._base < self._stored and self.misfit <= 1:
                trials.append(base)
        if self.gap and (self.stalls or self.promise > 2):
            trials.append(base.copy())
            column, low, high = self.gap
            trials[-1][column] = low + self._rng.uniform(0.4, 0.6) * (high - low)
        affordable = int(_SECONDS_TO_EXPLORE / max(self.simulator.circuit.seconds[self.index], 1e-6))
        is_blind = (self.stalls and not self.gap) or (self.best and affordable)
        for _ in range(np.clip(affordable, 1, len(base) + 1) if is_blind else 0):
            trial = base + self._rng.standard_normal(len(base)) * np.where(space.is_faulty, 0.1, 0.7)
            if self.stalls % 2 == 0 < self.stalls:
                trial = np.where(space.is_faulty, self._rng.uniform(-space.bounds, space.bounds), trial)
            trials.append(trial)
        return BoardBatch(self.index, self.change, space.values(np.array(trials)))

    def record(self, job: BoardBatch, responses: list[Response | None]) -> None:
        """Take in the simulations of `next_job`."""
        before = self.misfit if self.best or self.change == AS_STATED else np.inf
        if measured := [(values, each) for values, each in zip(job.values, responses, strict=True) if each]:
            waveforms = np.array([each.waveforms for _, each in measured])
            residuals = self.comparison.residuals(waveforms, np.array([each.repeats for _, each in measured]))
            misfits = np.linalg.norm(residuals, axis=1)
            self._points = np.vstack([self._points, self.space.coordinates(np.array([each for each, _ in measured]))])
            self._residuals = np.vstack([self._residuals.reshape(-1, residuals.shape[1]), residuals])
            self._misfits = np.append(self._misfits, misfits)
            (values, response), misfit = measured[misfits.argmin()], float(misfits.min())
            if not self.best or misfit < self.best.misfit:
                gain = self.simulator.input_gain(response) if misfit <= 1 else None
                self.best = FittedBoard(BoardBatch(self.index, self.change, values[None]), response, misfit, gain)
        self.stalls = 0 if self.misfit < _PROGRESS * before else self.stalls + 1
        for outdated in ("promise", "gap", "_jacobian", "_step"):
            self.__dict__.pop(outdated, None)

    @property
    def _base(self) -> int:
        """The row of the best board. On a changed bench the stored runs are only guesses, so a new run comes first."""
        first = self._stored if self.change != AS_STATED and len(self._misfits) > self._stored else 0
        return first + int(self._misfits[first:].argmin())

    @cached_property
    def _jacobian(self) -> NDArray[np.float64]:
        """Residuals × coordinates. A run is trusted less the farther its response is from the best board's."""
        points, residuals = self._points - self._points[self._base], self._residuals - self._residuals[self._base]
        if self.change != AS_STATED and self._base >= self._stored > 0:
            nearest = self._misfits[: self._stored].argmin()
            points[: self._stored] -= points[nearest]
            residuals[: self._stored] -= residuals[nearest]
        distances = np.linalg.norm(residuals, axis=1)
        rows = np.argsort(distances)[:_MOST_NEIGHBOURS]
        relevance = np.where(self.space.is_faulty, _FAULT_RELEVANCE, 1.0)
        scaled = points[rows] * relevance
        kernel = scaled @ scaled.T
        # A misfit of about 30 is a difference as large as the signal, where nothing is linear any more.
        errors = np.diag(kernel) * (0.01 + np.square(distances[rows] / 30)) + 1e-9
        return (relevance[:, None] * scaled.T @ np.linalg.solve(kernel + np.diag(errors), residuals[rows])).T

    @cached_property
    def _step(self) -> NDArray[np.float64]:
        """The Gauss-Newton step. A coordinate that would pass a bound is held there while the rest move."""
        jacobian, point, bounds = self._jacobian, self._points[self._base], self.space.bounds
        curvature = _DATA_WEIGHT * jacobian.T @ jacobian + np.eye(len(point))
        gradient = _DATA_WEIGHT * jacobian.T @ self._residuals[self._base] + point
        step, is_free = np.zeros(len(point)), np.ones(len(point), bool)
        while is_free.any():
            pull = gradient[is_free] + curvature[np.ix_(is_free, ~is_free)] @ step[~is_free]
            step[is_free] = -np.linalg.solve(curvature[np.ix_(is_free, is_free)], pull)
            if not (is_outside := is_free & (np.abs(point + step) > bounds)).any():
                break
            step, is_free = (point + step).clip(-bounds, bounds) - point, is_free & ~is_outside
        return step


def _carried_over(waveforms: NDArray, nominal: NDArray, changed: Response | None) -> NDArray[np.float64]:
    """Return a guess at the stored runs on a changed bench, from what the change does to the nominal board."""
    if changed is None:
        return waveforms
    ratios = changed.waveforms.std(axis=1, keepdims=True) / (nominal.std(axis=1, keepdims=True) + 1e-300)
    return changed.waveforms + np.minimum(ratios, 100) * (waveforms - nominal)
