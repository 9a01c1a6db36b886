"""Deciding by simulation which classes can give a capture.

The likeliest classes are searched first, a few at a time. A class is confirmed when one of its boards reproduces the
capture, and refuted when its search stops making progress well short of that. The others stay open, and keep their
probability. The work ends when the open classes no longer matter, or when the budget is spent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.confirmation.board_fit import BoardFit
from analogdx.diagnosis.confirmation.board_simulator import AS_STATED, BenchChange, BoardSimulator
from analogdx.diagnosis.confirmation.goodness_of_fit import Comparison
from analogdx.diagnosis.confirmation.likelihoods import floored_likelihoods

HEALTHY = 0
_AT_ONCE, _OPEN_SHARE, _NEGLIGIBLE = 4, 0.02, 1e-3
# Seconds that a call of the simulator costs, beside its runs.
_SECONDS_TO_START = 0.02
# Rounds without progress after which a search is given up, for misfits below each limit.
_PATIENCE = {3.0: 4, 10.0: 2, np.inf: 1}
# Healthy gets this many times as many, and so does every class while nothing at all is confirmed.
_MORE_PATIENCE = 3
# A search that ends below this misfit has not refuted its class.
_NEAR_MISS = 1.5


def run_round(simulator: BoardSimulator, fits: Sequence[BoardFit]) -> float:
    """Advance each search by one round, and return the processor seconds that it cost.

    The cost is reckoned from the model's figures and not by a stopwatch, so that answers repeat.
    """
    jobs, seconds = [fit.next_job() for fit in fits], 0.0
    for fit, job, responses in zip(fits, jobs, simulator.run(jobs), strict=True):
        fit.record(job, responses)
        seconds += _SECONDS_TO_START + simulator.cost(job, responses)
    return seconds


def is_given_up(fit: BoardFit, patience: int = 1) -> bool:
    """Return whether a search has gone on without progress for long enough. A promising one is given longer."""
    misfit = 0.0 if fit.gap else fit.misfit
    return fit.stalls >= patience * next(rounds for limit, rounds in _PATIENCE.items() if misfit <= limit)


@dataclass
class Confirmation:
    """The searches for one capture on one bench."""

    simulator: BoardSimulator
    comparison: Comparison
    budget: float
    """The processor seconds that are left for searching the faults."""
    densities: NDArray[np.float64] | None
    """Each class's likelihood relative to the best one's, or None where training says nothing of this capture."""
    change: BenchChange = AS_STATED
    input_range: tuple[float, float] = (0.0, np.inf)
    """What a board's signal at the generator's terminals must lie within, as a multiple of the stimulus."""
    fits: dict[int, BoardFit] = field(default_factory=dict)
    is_cut_short: bool = False
    _out_of_reach: set[int] = field(default_factory=set)
    _patience: int = 1

    @property
    def confirmed(self) -> dict[int, BoardFit]:
        return {index: fit for index, fit in self.fits.items() if fit.reproduces and self._input_agrees(fit)}

    def settle_healthy(self) -> None:
        """Search the healthy class to the end. That is not charged to the budget, which is for the faults."""
        fit = self._fit(HEALTHY)
        while not self._is_settled(HEALTHY):
            run_round(self.simulator, [fit])

    def settle_faults(self) -> None:
        """Search until the open classes no longer matter, or the budget is spent."""
        for patience in (1, _MORE_PATIENCE):
            self._patience = patience
            while (chosen := self._next_classes()) and self.budget > 0:
                self.budget -= run_round(self.simulator, [self.fits[index] for index in chosen])
            if chosen or self.confirmed:
                break
        self.is_cut_short = bool(chosen) and self._patience == 1
        # A fault at the mild end of its range may have found the healthy board that healthy's own search missed.
        if (
            HEALTHY in self.fits
            and HEALTHY not in (confirmed := self.confirmed)
            and self.fits[HEALTHY].misfit < 10
            and confirmed
        ):
            for fit in list(confirmed.values())[:_AT_ONCE]:
                assert fit.best
                self.fits[HEALTHY].start_from(fit.best.job.values[0])
            run_round(self.simulator, [self.fits[HEALTHY]])

    def screen(self) -> None:
        """For a healthy capture: refute, without simulating, the faults whose stored runs are all far from it."""
        for index in np.flatnonzero(self.probabilities() > _NEGLIGIBLE).tolist():
            fit = self._fit(index)
            if not (index == HEALTHY or self._is_favoured(index) or fit.is_within_reach()):
                self._out_of_reach.add(index)

    def probabilities(self) -> NDArray[np.float64]:
        """Return each class's probability, given the densities and what the searches have found so far."""
        model, classes = self.simulator.model, np.arange(len(self.simulator.faults))
        is_confirmed = np.isin(classes, list(self.confirmed))
        misfits = np.full(len(classes), np.nan)
        for index in filter(self._is_refuted, self.fits):
            misfits[index] = self.fits[index].misfit
        densities, counts = (
            (0 * classes,) * 2 if self.densities is None else (self.densities, self.simulator.circuit.counts)
        )
        likelihoods = floored_likelihoods(densities, counts, model.shares, is_confirmed, misfits)
        odds = likelihoods * model.weights
        # Until a class is confirmed, the cause may as well be something that is not in the list.
        return odds / (odds.sum() + (not is_confirmed.any()))

    def _fit(self, index: int) -> BoardFit:
        if index not in self.fits:
            fit = self.fits[index] = BoardFit(self.simulator, self.comparison, index, self.change)
            # On a changed bench the stored runs are guesses, which hold only near the healthy board.
            is_guess = self.change != AS_STATED and index != HEALTHY
            if not (self._is_favoured(index) or is_guess or fit.is_within_reach()):
                self._out_of_reach.add(index)
        return self.fits[index]

    def _is_favoured(self, index: int) -> bool:
        return self.densities is not None and bool(self.densities[index] > _NEGLIGIBLE)

    def _input_agrees(self, fit: BoardFit) -> bool:
        assert fit.best
        return fit.best.input_gain is None or self.input_range[0] <= fit.best.input_gain <= self.input_range[1]

    def _is_settled(self, index: int) -> bool:
        fit, patience = self.fits[index], _MORE_PATIENCE if index == HEALTHY else self._patience
        return index in self._out_of_reach or fit.is_finished or is_given_up(fit, patience)

    def _is_refuted(self, index: int) -> bool:
        fit = self.fits[index]
        if fit.reproduces:
            return not self._input_agrees(fit)
        return index in self._out_of_reach or (bool(fit.best) and fit.misfit > _NEAR_MISS and self._is_settled(index))

    def _next_classes(self) -> list[int]:
        """Return the classes to search next: the likeliest open ones, and among equals those nearest to the capture."""
        while True:
            chances = self.probabilities()
            order = np.argsort(-chances, kind="stable").tolist()
            waiting = [each for each in order if chances[each] and not (each in self.fits and self._is_settled(each))]
            if not waiting or (self.confirmed and chances[waiting].sum() < _OPEN_SHARE):
                return []
            leading = [each for each in waiting if chances[each] >= 0.1 * chances[waiting[0]]]
            if all(each in self.fits for each in leading):
                return sorted(leading, key=lambda each: -chances[each] / self.fits[each].promise)[:_AT_ONCE]
            for index in leading:
                self._fit(index)
