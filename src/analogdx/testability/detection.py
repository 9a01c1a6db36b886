"""The coverage and false alarms of a pass or fail test.

The test is the diagnoser's own screening, fitted by the same code to two thirds of the boards and tried on the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_from_circuit import with_bench_errors
from analogdx.diagnosis.fitting import fit_model, fitting_seconds, measure
from analogdx.diagnosis.run_counts import counted_seconds
from analogdx.evaluation.scores import Estimate, wilson_interval
from analogdx.inference.calibration import CalibratedModel, Screening
from analogdx.inference.detection import threshold_interval
from analogdx.inference.held_out import weighted_share
from analogdx.inference.workload import Workload
from analogdx.measurement.adc import Channel
from analogdx.processes import in_threads
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Responses, Simulator
from analogdx.testability.results import Detection
from analogdx.testability.settings import TestabilitySettings

FEWEST_HEALTHY = 60
"""The fewest healthy boards that the test adds to a survey."""
_BUDGET_SHARE, _ROWS_AT_ONCE = 0.05, 1000
# More boards than these, of healthy and of all faults together, would hardly narrow the intervals.
_ENOUGH_HEALTHY, _ENOUGH_FAULTY = 6000, 12_000


def healthy_runs_needed(simulator: Simulator, settings: TestabilitySettings) -> int:
    """Return the most healthy boards that the test adds to a survey, which may take four times its share of time."""
    affordable = simulator.budget.seconds * _BUDGET_SHARE / counted_seconds(simulator)[0]
    return int(min(np.clip(enough_healthy(settings), affordable, 4 * affordable + FEWEST_HEALTHY), _ENOUGH_HEALTHY))


def enough_healthy(settings: TestabilitySettings) -> int:
    """Return how many healthy boards the false-alarm rate needs. Its threshold takes 1 / rate, a fifth of all."""
    return max(round(5 / settings.false_alarms), FEWEST_HEALTHY)


def boards_for_detection(responses: Responses) -> Responses:
    """Return the boards of a survey that the test is fitted to and tried on."""
    is_used = responses.ranks < _most_boards(len(responses.by_class))[responses.classes]
    return responses.take(is_used & (responses.shares[responses.classes] > 0))


def _most_boards(classes: int) -> NDArray[np.float64]:
    return np.append(np.inf, np.full(classes - 1, _ENOUGH_FAULTY / classes))


def fitted_workload(survey: Workload) -> Workload:
    """Return the part of a survey that the test is fitted to. It is tried on half as many boards."""
    return replace(survey, counts=np.minimum(survey.counts, _most_boards(len(survey.counts)))).share(2 / 3)


def detection_seconds(survey: Workload) -> float:
    """Return the processor time to fit the test and to try it, on the boards of this survey."""
    fitted = fitted_workload(survey)
    return fitting_seconds(fitted, 1) + fitted.screening_seconds(fitted.runs / 2)


@dataclass(frozen=True)
class PassOrFailTest:
    """A fitted test, with the channels that it measures through and the workload that it was fitted to."""

    simulator: Simulator
    model: CalibratedModel
    channels: Sequence[Channel]
    work: Workload

    @classmethod
    def fit(cls, simulator: Simulator, responses: Responses, channels: Sequence[Channel], rate: float) -> Self:
        """Fit the test to two thirds of the boards, and set it for a false-alarm `rate`."""
        channels, fitted = with_bench_errors(simulator, channels), responses.take(~_is_tried(responses))
        model, counts = fit_model(simulator, fitted, [channels], rate), np.bincount(fitted.classes)
        likelihood = model.likelihood
        work = Workload.of(counts, likelihood.projection.centre.size, likelihood.mixture.dimensions)
        return cls(simulator, model, channels, work)

    def screen(self, waveforms: NDArray, ids: NDArray) -> list[Screening]:
        """Record noise-free responses through the channels, and return the screening of each. `ids` seed the noise."""

        def screen_rows(rows: slice) -> list[Screening]:
            return self.model.screen(measure(self.channels, as_real(waveforms[rows]), ids[rows]))

        self.simulator.budget.spend(self.work.screening_seconds(len(ids)))
        pieces = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(ids), _ROWS_AT_ONCE)]
        return [each for piece in in_threads(screen_rows, pieces, self.simulator.workers.cores) for each in piece]


def _is_tried(responses: Responses) -> NDArray[np.bool_]:
    return responses.ranks % 3 == 2


def assess_detection(test: PassOrFailTest, responses: Responses) -> Detection:
    """Count what a test catches among those of the boards that it was not fitted to. The result has no `limits` yet."""
    faults, tested = test.simulator.testbench.faults, responses.take(_is_tried(responses))
    screenings, is_healthy = test.screen(tested.waveforms, tested.ids), tested.classes == 0
    fails, sizes = np.array([each.fails for each in screenings]), np.bincount(tested.classes)
    weights = np.append(0, [fault.weight for fault in faults[1:]]) * responses.shares

    # Other healthy boards would have given another threshold, so that error is added to the interval in quadrature.
    log_odds = np.array([each.log_odds if each.is_familiar else np.inf for each in screenings])
    calibration, coverage = test.model.calibrations[0], weighted_share(fails, tested.classes, weights)
    least, most = (
        weighted_share(log_odds > threshold, tested.classes, weights).mean
        for threshold in threshold_interval(log_odds[is_healthy], calibration.false_alarms)
    )
    low = coverage.mean - math.hypot(coverage.mean - coverage.low, max(coverage.mean - least, 0))
    high = coverage.mean + math.hypot(coverage.high - coverage.mean, max(most - coverage.mean, 0))
    return Detection(
        false_alarm_rate=calibration.false_alarms,
        false_alarms=wilson_interval(fails[is_healthy].mean(), sizes[0]),
        coverage=Estimate(coverage.mean, max(low, 0.0), min(high, 1.0)),
        escapes={
            faults[index].label: wilson_interval(1 - fails[tested.classes == index].mean(), sizes[index])
            for index in np.flatnonzero(sizes)[1:]
        },
        limits=[],
    )
