"""Finding the start of the stimulus in a single shot that does not show it, by fitting simulated boards.

The start is one more unknown beside the parts' values. A healthy board gives it if one reproduces the capture, so that
a shift in time never makes a fault of a healthy board. Otherwise the class with the nearest stored run gives it.
"""

from analogdx.diagnosis.alignment.aligned import Aligned, Untimed
from analogdx.diagnosis.confirmation.board_fit import BoardFit
from analogdx.diagnosis.confirmation.board_simulator import AS_STATED, BoardSimulator
from analogdx.diagnosis.confirmation.goodness_of_fit import Comparison
from analogdx.diagnosis.confirmation.search import HEALTHY, has_ended, run_round


def fit_time_zero(simulator: BoardSimulator, untimed: Untimed) -> Aligned:
    """Return the capture aligned where the board that fits it best puts the start of the stimulus."""
    bench, first = simulator.model.bench, untimed.at(untimed.guess)
    comparison = Comparison(bench, first.readings, False, simulator.testbench.settings.instrument, seen=first.seen)

    def finished(fit: BoardFit) -> BoardFit:
        while not has_ended(fit):
            run_round(simulator, [fit])
        return fit

    fit = finished(BoardFit(simulator, comparison, HEALTHY, AS_STATED))
    if not fit.reproduces:
        faults = (BoardFit(simulator, comparison, index, AS_STATED) for index in range(1, len(simulator.faults)))
        nearest = finished(min(faults, key=lambda each: each.misfit, default=fit))
        fit = min(fit, nearest, key=lambda each: each.misfit)
    if not fit.best:
        return first
    [lag] = comparison.free_lags(fit.best.response.waveforms[None])
    return untimed.at(untimed.guess - float(lag) * bench.step)
