"""Searching one class for a board whose simulation reproduces a capture.

Finite differences would cost too many runs, so this is Gauss-Newton without derivatives, in the manner of Ralston and
Jennrich's DUD. The Jacobian J of the residuals r comes from a local ridge regression on the model's stored runs and on
the boards tried so far. From the best board's standardised coordinates z, the step d minimises

    50 |r + J d|² + |z + d|²

within their bounds. The second term keeps the parts near their nominal values. Where the response changes abruptly with
the faulty value, no linear model holds. So the search also bisects a gap between two runs a and b if a lower bound on
the misfit in it, (|rₐ| + |r_b| − 1.3 |rₐ − r_b|) / 2, is at most 1, as in Piyavskii's method.

Where the engine solves many boards for the cost of one, each round also tries other lengths of the step, cuts the gap
at several places, and fills the remaining lanes with random boards for the regression.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.confirmation.board_simulator import AS_STATED, BenchChange, BoardBatch, BoardSimulator, Response
from analogdx.diagnosis.confirmation.goodness_of_fit import Comparison
from analogdx.diagnosis.confirmation.parameter_space import ParameterSpace

CLEARLY_BETTER, FAR_BETTER = 7.0, 30.0
"""The differences in χ² by which one fit is better than another: at about 99% confidence, and overwhelmingly."""
# The weight of the squared misfit against the parts' squared distance from nominal.
_DATA_WEIGHT = 50.0
# The regression expects a faulty value to move the response this many times as much as a tolerance does.
_FAULT_RELEVANCE = 10.0
# A round must cut the misfit to this share to count as progress.
_PROGRESS = 0.85
# A few stored runs cannot give every column of J, so random boards fill a round up to this many seconds.
_SECONDS_TO_EXPLORE = 0.03
# Random boards scatter by so many standard deviations in a faulty value, and in any other.
_EXPLORED = (0.1, 0.7)
# The path between two runs' responses may be this many times their distance. A narrower share of the range is no gap.
_PATH_FACTOR, _NARROWEST_GAP = 1.3, 0.01
# Spare lanes take these multiples of the step, and cut a gap at these shares of its width.
_OTHER_STEPS, _OTHER_CUTS = (0.6, 0.3, 1.5), (0.1, 0.25, 0.75, 0.9)


@dataclass(frozen=True)
class FittedBoard:
    """A board that was simulated for this capture. It reproduces the capture if its `misfit` is at most 1."""

    job: BoardBatch
    response: Response
    misfit: float


class BoardFit:
    """The search of the class with that `index`. A caller simulates `next_job`, and hands the responses to `record`."""

    def __init__(self, simulator: BoardSimulator, comparison: Comparison, index: int, change: BenchChange) -> None:
        self.simulator, self.comparison, self.index, self.change = simulator, comparison, index, change
        self.space = ParameterSpace(simulator, index, change)
        self.best: FittedBoard | None = None
        self.stalls = 0
        """How many rounds in a row have made no progress."""
        self._rng = np.random.default_rng(index)
        values, waveforms = simulator.stored_runs(index, change)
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
        """Whether a board that was simulated for this capture reproduces it."""
        return self.best is not None and self.best.misfit <= 1

    def is_within_reach(self) -> bool:
        """Return whether the capture may lie in a gap, or is about as near to the runs as they are to each other."""
        residuals = self._residuals[: self._stored]
        if len(residuals) < 3 or self.space.is_wider_than_training or self.gap():
            return True
        squares = np.square(residuals).sum(axis=1)
        distances = squares + squares[:, None] - 2 * residuals @ residuals.T + np.diag(np.full(len(squares), np.inf))
        return self.misfit <= 2 + 2 * np.sqrt(max(distances.min(axis=1).max(), 0))

    def objective(self) -> float:
        """Return the objective's least value in the local linear model. It is a χ² of the fit and of the parts."""
        residuals = self._residuals[self._base] + self._jacobian @ self._step
        point = self._points[self._base] + self._step
        return float(_DATA_WEIGHT * residuals @ residuals + point @ point)

    def estimate(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the parameters' best values, and their logarithms' variances in the Laplace approximation."""
        jacobian, variances = self._jacobian, np.zeros(len(self.space.fixed))
        # A misfit of 1 counts as two standard deviations, since most of it is model error, which does not average out.
        covariance = np.linalg.inv(np.eye(jacobian.shape[1]) + 4 * jacobian.T @ jacobian)
        variances[self.space.columns] = np.diag(covariance) * self.space.deviations**2
        if self.best and self.reproduces:
            return self.best.job.values[0], variances
        return self.space.values((self._points[self._base] + self._step)[None])[0], variances

    def next_job(self, sharing: int = 1) -> BoardBatch:
        """Return the boards to simulate next: a Gauss-Newton step, a bisection, and random boards near the best.

        So many searches are `sharing` the engine's lanes in this round. One that has stalled takes all of them.
        """
        if not len(self._misfits):
            return BoardBatch(self.index, self.change, self.space.values(np.zeros((1, len(self.space.columns)))))
        base, is_faulty = self._points[self._base], self.space.is_faulty
        trials = [base + self._step / 2 ** (self.stalls % 3)]  # a step that failed is halved, twice at most
        if self.stalls and self._base < self._stored and self.misfit <= 1:
            trials.append(base)  # a stored run fits, but only a new simulation can confirm
        if gap := self.gap():
            trials.append(np.where(is_faulty, self._rng.uniform(*np.quantile(gap, [0.4, 0.6])), base))
        if (lanes := self.simulator.lanes(self.index)) > 1:
            spare = max((lanes if self.stalls else lanes // sharing) - len(trials), 0)
            trials.extend(self._for_spare_lanes(spare, gap))
            return BoardBatch(self.index, self.change, self.space.values(np.array(trials)), spare)
        affordable = int(_SECONDS_TO_EXPLORE / max(self.simulator.circuit.seconds[self.index], 1e-6))
        if (self.stalls and not gap) or (self.best and affordable):
            moves = self._rng.standard_normal((np.clip(affordable, 1, len(base) + 1), len(base)))
            trials.extend(base + moves * np.where(is_faulty, *_EXPLORED))
        return BoardBatch(self.index, self.change, self.space.values(np.array(trials)))

    def _for_spare_lanes(self, count: int, gap: tuple[float, float] | None) -> NDArray[np.float64]:
        """Return the coordinates of so many further boards, with the most promising first."""
        base, is_faulty = self._points[self._base], self.space.is_faulty
        steps = [base + factor * self._step / 2 ** (self.stalls % 3) for factor in _OTHER_STEPS]
        cuts = [np.where(is_faulty, place, base) for place in (np.quantile(gap, _OTHER_CUTS) if gap else ())]
        moves = self._rng.standard_normal((count, len(base))) * np.where(is_faulty, *_EXPLORED)
        return np.array([*steps, *cuts, *(base + self._step / 2 + moves)])[:count]

    def record(self, job: BoardBatch, responses: list[Response | None]) -> None:
        """Take in the simulations of `next_job`."""
        before = self.misfit if self.best or self.change == AS_STATED else np.inf
        if measured := [each for each in responses if each]:
            values = job.values[[bool(each) for each in responses]]
            waveforms, repeats = np.array([each.waveforms for each in measured]), [each.repeats for each in measured]
            residuals = self.comparison.residuals(waveforms, np.array(repeats))
            misfits = np.linalg.norm(residuals, axis=1)
            self._points = np.vstack([self._points, self.space.coordinates(values)])
            self._residuals = np.vstack([self._residuals.reshape(-1, residuals.shape[1]), residuals])
            self._misfits = np.append(self._misfits, misfits)
            if not self.best or misfits.min() < self.best.misfit:
                board = BoardBatch(self.index, self.change, values[[misfits.argmin()]])
                self.best = FittedBoard(board, measured[misfits.argmin()], float(misfits.min()))
        self.stalls = 0 if self.misfit < _PROGRESS * before else self.stalls + 1
        for outdated in ("_jacobian", "_step"):
            self.__dict__.pop(outdated, None)

    def gap(self) -> tuple[float, float] | None:
        """Return the ends of the gap in a single fault's coordinate that is likeliest to hide the capture, if any."""
        if self.space.is_faulty.sum() != 1 or len(self._misfits) < 2 or self.misfit <= 2:
            return None
        column = int(self.space.is_faulty.argmax())
        order = np.argsort(self._points[:, column])
        places, misfits = self._points[order, column], self._misfits[order]
        lengths = _PATH_FACTOR * np.linalg.norm(np.diff(self._residuals[order], axis=0), axis=1)
        least = (misfits[:-1] + misfits[1:] - lengths) / 2
        least[np.diff(places) < _NARROWEST_GAP * 2 * self.space.bounds[column]] = np.inf
        first = int(least.argmin())
        return (places[first], places[first + 1]) if least[first] <= 1 else None

    @property
    def _base(self) -> int:
        """The row of the best board. On a changed bench the stored runs are only guesses, so a new run comes first."""
        first = self._stored if self.change != AS_STATED and len(self._misfits) > self._stored else 0
        return first + int(self._misfits[first:].argmin())

    @cached_property
    def _jacobian(self) -> NDArray[np.float64]:
        """Residuals × coordinates. A run is trusted less the farther its response is from the best board's."""
        points, residuals = self._points - self._points[self._base], self._residuals - self._residuals[self._base]
        weighted = points * np.where(self.space.is_faulty, _FAULT_RELEVANCE, 1.0) ** 2
        kernel = weighted @ points.T
        # A misfit of about 30 is a difference as large as the signal, where nothing is linear any more.
        ridge = np.diag(kernel) * (0.01 + np.square(np.linalg.norm(residuals, axis=1) / 30)) + 1e-9
        return np.linalg.solve(kernel + np.diag(ridge), residuals).T @ weighted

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
            step = (point + step).clip(-bounds, bounds) - point
            is_free &= ~is_outside
        return step
