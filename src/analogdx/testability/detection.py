"""The coverage and false alarms of a pass or fail test.

The test is the diagnoser's own screening, fitted by the same code to two thirds of the boards and tried on the rest.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_from_circuit import with_bench_errors
from analogdx.diagnosis.fitting import fit_model, measure
from analogdx.evaluation.scores import Estimate, wilson_interval
from analogdx.inference.calibration import Screening
from analogdx.inference.detection import threshold_interval
from analogdx.inference.held_out import weighted_share
from analogdx.measurement.adc import Channel
from analogdx.processes import in_threads
from analogdx.simulation.budget import Budget, charges
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Responses, Simulator
from analogdx.testability.detection_limits import find_detection_limits
from analogdx.testability.results import Detection
from analogdx.testability.settings import TestabilitySettings

_BUDGET_SHARE, _ROWS_AT_ONCE = 0.05, 1000
# More boards than these, of healthy and of all faults together, would hardly narrow the intervals.
_ENOUGH_HEALTHY, _ENOUGH_FAULTY = 6000, 12_000


def healthy_runs_needed(simulator: Simulator, settings: TestabilitySettings) -> int:
    """Return how many more healthy boards to simulate for the test, which may take four times its share of time."""
    affordable = settings.budget * _BUDGET_SHARE / charges(simulator)[0]
    needed = 5 / settings.false_alarms  # a threshold takes 1 / rate boards, and it gets a fifth of all
    return int(min(np.clip(needed, affordable, 4 * affordable + 60), _ENOUGH_HEALTHY))


def assess_detection(
    simulator: Simulator, responses: Responses, channels: Sequence[Channel], rate: float, budget: Budget
) -> Detection:
    """Set the test for a false-alarm `rate`, and count what it catches among boards that it was not fitted to."""
    faults, channels = simulator.testbench.faults, with_bench_errors(simulator, channels)
    is_used = (responses.classes == 0) | (responses.ranks < _ENOUGH_FAULTY / len(faults))
    is_used &= responses.shares[responses.classes] > 0
    is_fitted = is_used & (responses.ranks % 3 != 2)
    model = fit_model(simulator, responses.take(is_fitted), [channels], rate)

    def screen(waveforms: NDArray, ids: NDArray) -> list[Screening]:
        def screen_rows(rows: slice) -> list[Screening]:
            return model.screen(measure(channels, as_real(waveforms[rows]), ids[rows]))

        pieces = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(ids), _ROWS_AT_ONCE)]
        return [each for piece in in_threads(screen_rows, pieces, simulator.workers.cores) for each in piece]

    tested = responses.take(is_used & ~is_fitted)
    screenings, is_healthy = screen(tested.waveforms, tested.ids), tested.classes == 0
    fails, sizes = np.array([each.fails for each in screenings]), np.bincount(tested.classes)
    weights = np.append(0, [fault.weight for fault in faults[1:]]) * responses.shares

    # Other healthy boards would have given another threshold, so that error is added to the interval in quadrature.
    log_odds = np.array([each.log_odds if each.is_familiar else np.inf for each in screenings])
    calibration, coverage = model.calibrations[0], weighted_share(fails, tested.classes, weights)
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
        limits=find_detection_limits(simulator, lambda *runs: [each.fails for each in screen(*runs)], budget),
    )
