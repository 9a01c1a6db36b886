"""Diagnosing captures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.alignment.resampling import Aligned, align
from analogdx.diagnosis.answers import Diagnosis, Explanation
from analogdx.diagnosis.calibration import fault_odds
from analogdx.diagnosis.conclusion import Conclusion, Screening
from analogdx.diagnosis.confirmation.likelihoods import floored_likelihoods
from analogdx.diagnosis.diagnoser import Diagnoser, Judge
from analogdx.diagnosis.reasons import conclude
from analogdx.diagnosis.symptoms import is_flat, what_to_check
from analogdx.errors import AnalogdxError
from analogdx.inference.discriminant import posteriors
from analogdx.inference.readings import Readings
from analogdx.measurement.captures import Capture

if TYPE_CHECKING:
    from analogdx.diagnosis.confirmation.board_fit import FittedBoard
    from analogdx.diagnosis.confirmation.board_simulator import BoardSimulator

_INPUT_ERROR, _LEAST_LOADED_INPUT = 0.15, 0.7


@dataclass(frozen=True)
class Finding:
    """A diagnosis, with what its plot and its deck are made from. Each waveform is probes × samples."""

    diagnosis: Diagnosis
    capture: NDArray[np.float64] | None = None
    healthy_band: NDArray[np.float64] | None = None
    """Its lower and its upper edge."""
    simulated: NDArray[np.float64] | None = None
    """The response of the board that explains the capture."""
    board: "FittedBoard | None" = None


@dataclass(frozen=True)
class Board:
    name: str
    aligned: Aligned
    notes: Sequence[str] = ()


def boards_in(
    model: Diagnoser, name: str, capture: Capture, channels: Mapping[str, str], triggered: bool = False
) -> Iterator[Board | Finding]:
    """One for each run of the capture. A run that cannot be used gives a refusal."""
    runs: dict[str, list] = {}
    for channel in capture.channels:
        base, run = re.fullmatch(r"(.*?)( ?@\d+|)", channel.name, re.DOTALL).groups()  # type: ignore[union-attr]
        runs.setdefault(run.strip(), []).append(replace(channel, name=base) if run else channel)
    common = runs.pop("", []) if len(runs) > 1 else []
    for run, own in runs.items():
        try:
            part = replace(capture, channels=(*common, *own))
            yield Board(name + run * (len(runs) > 1), align(model.bench, part, channels, triggered), capture.notes)
        except AnalogdxError as error:
            yield refusal(name + run * (len(runs) > 1), str(error))


def refusal(name: str, cause: str) -> Finding:
    return Finding(Diagnosis(name, "unknown", cause, refused=True))


class Examiner:
    """Diagnoses aligned boards with one model. `seconds` replaces the default budget of simulation for each."""

    def __init__(self, model: Diagnoser, seconds: float | None = None, cores: int | None = None) -> None:
        self.model, self.seconds, self.cores = model, seconds, cores

    @cached_property
    def simulator(self) -> "BoardSimulator":
        from analogdx.diagnosis.confirmation.board_simulator import BoardSimulator

        return BoardSimulator(self.model, self.cores)

    def examine(self, board: Board | Finding) -> Finding:
        """Return the finding for a board. A refusal passes through unchanged."""
        if isinstance(board, Finding):
            return board
        model, aligned = self.model, board.aligned
        judge = model.by_phase if aligned.by_phase and model.by_phase else model.in_time
        screening, samples = self._screen(judge, aligned.readings), aligned.readings.samples[0]
        if model.circuit and not aligned.complaint:
            from analogdx.diagnosis.confirmation.verification import verify

            found = verify(self.simulator, aligned, screening, self.seconds)
        else:
            found = self._without_simulation(aligned, screening)
        advice = what_to_check(model.bench, judge.view.healthy_band, samples)
        diagnosis = conclude(board.name, model, screening.calibration, found, advice)
        diagnosis = replace(diagnosis, reason=aligned.complaint or diagnosis.reason, notes=[aligned.how, *board.notes])
        if found.is_faulty and not model.circuit and is_flat(model.bench, samples):
            reason = f"{diagnosis.reason} The trace is flat, so check for a loose probe too."
            diagnosis = replace(diagnosis, reason=reason)
        if not found.explanation:
            return Finding(diagnosis, samples, judge.view.healthy_band)
        fitted, waveforms = found.explanation
        pairs = zip(self.simulator.parameters, fitted.job.values[0].tolist(), strict=True)
        values = {parameter.name: value for parameter, value in pairs if value != parameter.nominal}
        explanation = Explanation(model.faults[fitted.job.index]["label"], fitted.misfit, values)
        return Finding(replace(diagnosis, explanation=explanation), samples, judge.view.healthy_band, waveforms, fitted)

    def _screen(self, judge: Judge, readings: Readings) -> Screening:
        evidence = judge.view.weigh(self.model.bench, readings)
        calibration = judge.calibration_for(evidence.scatters[0])
        [scores] = calibration.scores(evidence)
        raises_alarm = bool(fault_odds(posteriors(scores, self.model.priors)) > calibration.alarm)
        is_familiar = bool(calibration.explains(evidence, 0))
        return Screening(calibration, np.exp(scores - scores.max()), is_familiar, raises_alarm, evidence.logs[0])

    def _without_simulation(self, aligned: Aligned, screening: Screening) -> Conclusion:
        model, gain = self.model, aligned.input_gain or 1.0
        # A model of format 1 does not know how far a healthy board loads the generator.
        least = _LEAST_LOADED_INPUT if model.bench.is_loaded else 1 - _INPUT_ERROR
        amplitude = 1.0 if least <= gain <= 1 + _INPUT_ERROR else gain
        counts = np.full(len(model.faults), model.runs / len(model.faults))
        odds = floored_likelihoods(screening.likelihoods, counts, model.shares) * model.weights
        is_known = screening.is_familiar and amplitude == 1 and not aligned.complaint
        return Conclusion(
            is_healthy=is_known and not screening.raises_alarm,
            is_faulty=is_known and screening.raises_alarm,
            probabilities=odds / odds.sum(),
            logs=screening.logs,
            false_alarms=screening.calibration.false_alarms,
            amplitude=amplitude,
        )


def likeliest_labels(model: Diagnoser, waveforms: NDArray) -> NDArray[np.str_]:
    """For runs on the model's own time grid, with every class as likely as in a benchmark."""
    evidence = model.in_time.view.weigh(
        model.bench, Readings.on_grid(waveforms, model.bench.noises, model.bench.quanta)
    )
    chances = posteriors(model.in_time.calibrations[0].scores(evidence), model.shares)
    return np.array([fault["label"] for fault in model.faults])[chances.argmax(axis=1)]
