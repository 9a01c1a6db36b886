"""From the densities' view of a capture to an assessment that simulation has confirmed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.alignment.resampling import Aligned
from analogdx.diagnosis.conclusion import Conclusion
from analogdx.diagnosis.confirmation.board_fit import BoardFit, FittedBoard
from analogdx.diagnosis.confirmation.board_simulator import BenchChange, BoardSimulator
from analogdx.diagnosis.confirmation.goodness_of_fit import Comparison
from analogdx.diagnosis.confirmation.search import HEALTHY, Confirmation
from analogdx.diagnosis.confirmation.setup_errors import fitting_setup_errors
from analogdx.inference.calibration import Screening

# The default budget is so many seconds, or so many runs of a slow circuit.
_SECONDS, _RUNS = 8.0, 60
# The error of reading a size from the input's channel, beside the channel's error of gain.
_READING_ERROR = 0.01
# A generator that seems to be further off than this factor is not simulated.
_MOST_AMPLITUDE = 25.0


def verify(simulator: BoardSimulator, aligned: Aligned, screening: Screening, seconds: float | None) -> Conclusion:
    """Search for boards that reproduce the capture, within a budget of processor seconds or else the default one."""
    circuit, settings = simulator.circuit, simulator.testbench.settings
    comparison = Comparison(simulator.model.bench, aligned.readings, aligned.by_phase, settings.instrument)
    budget = seconds or max(_SECONDS, _RUNS * float(np.median(circuit.seconds)))
    seen = (aligned.input_gain or 0) / (simulator.model.bench.input_gain or 1) or 1.0
    spread = simulator.amplitude_spread + _READING_ERROR
    amplitude = 1.0 if abs(seen - 1) <= spread + comparison.gain_error else seen
    has_alarm = screening.is_familiar and simulator.model.has_alarm and abs(seen - 1) <= spread

    for search in _searches(simulator, comparison, aligned, screening, budget, amplitude):
        if not (is_alarmed := has_alarm and screening.raises_alarm):
            search.settle_healthy()
        if is_alarmed or HEALTHY not in search.confirmed:
            search.settle_faults()
        if search.confirmed:
            break
    fits = search.confirmed
    is_healthy = HEALTHY in fits and (not is_alarmed or len(fits) == 1)
    if is_healthy:
        search.screen()
    chances = search.probabilities()
    is_by_alarm = has_alarm and screening.raises_alarm != is_healthy
    if not (is_healthy and is_by_alarm):
        chances = _led_by(chances, [HEALTHY] if is_healthy else list(fits))

    errors = [] if is_healthy else fitting_setup_errors(simulator, comparison, aligned, amplitude, fits.values())
    is_faulty, shown = bool(fits) and not is_healthy, None
    if fits:
        shown = fits[HEALTHY if is_healthy else max(fits.keys() - {HEALTHY}, key=lambda each: chances[each])]
    if errors:
        # The slip is one more hypothesis, as likely as its weight, beside the faults that fit.
        weights, (error, _) = simulator.model.weights[list(fits)], errors[0]
        share = error.weight / (error.weight + (weights.sum() or 1))
        chances = (1 - share) * chances + share * (np.arange(len(chances)) == HEALTHY)
        is_faulty = is_faulty and error.weight < float(weights.max())
        if not is_faulty:
            # A wrong probe factor scales a simulation, and no deck would give that curve.
            shown = next((fit for each, fit in errors if each.scale == 1 and each.weight == error.weight), None)
    return Conclusion(
        is_healthy,
        is_faulty,
        chances,
        _fitted_logs(search, screening.logs),
        screening.calibration.false_alarms if is_by_alarm else None,
        {index: fit.best for index, fit in fits.items() if fit.best},
        [error for error, _ in errors],
        amplitude,
        search.is_cut_short,
        _explanation(shown) if shown else None,
    )


def _searches(
    simulator: BoardSimulator,
    comparison: Comparison,
    aligned: Aligned,
    screening: Screening,
    budget: float,
    amplitude: float,
) -> list[Confirmation]:
    """Return a search for each bench that the input's channel allows, in the order in which to try them.

    A small input may come from a fault that loads the generator. Otherwise the generator gives what the channel shows.
    """
    densities = screening.likelihoods if screening.is_familiar else None
    stated = Confirmation(simulator, comparison, budget, densities)
    if aligned.input_gain:
        slack = 1 + 2 * (simulator.amplitude_spread + comparison.gain_error + _READING_ERROR)
        stated = replace(stated, input_range=(aligned.input_gain / slack, aligned.input_gain * slack))
    if amplitude == 1:
        return [stated]
    change = BenchChange(float(np.clip(amplitude, 1 / _MOST_AMPLITUDE, _MOST_AMPLITUDE)))
    as_seen = Confirmation(simulator, comparison, budget, None, change, stated.input_range)
    return [stated, as_seen] if simulator.model.bench.is_loaded and amplitude < 1 else [as_seen]


def _led_by(chances: NDArray, confirmed: list[int]) -> NDArray[np.float64]:
    """Return the probabilities with no unconfirmed class above half of the best confirmed one."""
    if not confirmed:
        return chances
    capped = np.minimum(chances, chances[confirmed].max() / 2)
    capped[confirmed] = chances[confirmed]
    return capped / capped.sum()


def _fitted_logs(search: Confirmation, logs: NDArray) -> NDArray[np.float64]:
    """Return `logs` with the searches' values, where a density is too thin to give them or disagrees."""
    logs, simulator = np.full_like(logs, np.nan) if search.densities is None else logs.copy(), search.simulator
    names = [each.name for each in simulator.parameters]
    for index, fit in search.fits.items():
        is_trusted = search.densities is not None and simulator.circuit.is_well_trained(index)
        if index == HEALTHY or not np.isfinite(fit.misfit) or (is_trusted and not fit.reproduces):
            continue
        values, variances = fit.estimate(), fit.log_variances()
        for place, change in enumerate(simulator.faults[index].changes):
            column = names.index(change.parameter.name)
            fitted, variance = np.log(abs(values[column]) + 1e-300), variances[column]
            if not (is_trusted and np.square(logs[index, place, 0] - fitted) <= 9 * (logs[index, place, 1] + variance)):
                logs[index, place] = fitted, variance
    return logs


def _explanation(fit: BoardFit) -> tuple[FittedBoard, NDArray[np.float64]]:
    assert fit.best
    return fit.best, fit.comparison.aligned(fit.best.response.waveforms[None])[0]
