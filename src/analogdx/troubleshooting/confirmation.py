"""Confirming a hypothesis by simulating one board that reproduces all the readings.

The factors u of a hypothesis are a recipe for a board: they mix the tolerances of the dictionary's boards, and place
the fault's size. That board is simulated with each instrument's load in turn. While it misses the readings, a
Gauss-Newton step moves u, with the dictionary's F for the Jacobian.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import Fault
from analogdx.troubleshooting.board_measurer import BoardMeasurer
from analogdx.troubleshooting.cases import BOARD_WEIGHT, SHRINKAGE, Moments
from analogdx.troubleshooting.design import BOARDS
from analogdx.troubleshooting.dictionary_building import size_axes
from analogdx.troubleshooting.features import Records
from analogdx.troubleshooting.likelihood import fit
from analogdx.troubleshooting.measures import UNPOWERED, Measure
from analogdx.troubleshooting.meter import METER_OHMS
from analogdx.troubleshooting.posterior import Evidence, Posterior
from analogdx.troubleshooting.rig_simulator import Boards

LARGEST_MISFIT = 4.0
"""A board reproduces the readings if none of their features is more standard deviations off than this."""
_ITERATIONS = 4


@dataclass(frozen=True)
class Trial:
    """The board that came nearest to the readings under one hypothesis."""

    misfit: float
    """The distance of its worst feature, in standard deviations. It is infinite if no board could be simulated."""
    factors: NDArray[np.float64]

    @property
    def reproduces(self) -> bool:
        """Whether the board reproduces every reading."""
        return self.misfit <= LARGEST_MISFIT


def confirm(posterior: Posterior, row: int, measurer: BoardMeasurer, faults: Mapping[str, Fault]) -> Trial:
    """Search for a board of the hypothesis in this row. `faults` holds the testbench's faults by their labels."""
    cases, hypothesis = posterior.cases, posterior.hypotheses.take(np.array([row]))
    pair = np.array([0, *hypothesis.first, *hypothesis.second])
    parts = [faults[cases.dictionary.faults[each]["label"]] for each in cases.faults[pair[1:]]]
    fault = Fault("", (*parts[0].changes, *parts[1].changes)).with_distinct_resistors()
    evidence = [each for index, each in enumerate(posterior.evidence) if index != hypothesis.mistaken[0]]
    if not evidence:
        return Trial(0.0, hypothesis.factors[0])
    predicted = [each.moments[pair].together(np.array([1]), np.array([2])) for each in evidence]
    observed, model = np.concatenate([each.observed for each in evidence]), Moments.side_by_side(predicted)
    unspanned = SHRINKAGE / (1 - SHRINKAGE) * np.square(model.factors[0, :, :BOARDS]).sum(axis=1)
    nominal, ends = (
        measurer.boards[-1],
        np.sort([(each.low, each.high) for each in measurer.variations.values()]).reshape(-1, 2),
    )
    factors, best = hypothesis.factors[0], Trial(np.inf, hypothesis.factors[0])
    for _ in range(_ITERATIONS):
        values = (nominal + BOARD_WEIGHT * factors[:BOARDS] @ (measurer.boards[:BOARDS] - nominal)).clip(*ends.T)
        sizes = cases.sizes(pair[1:], factors[BOARDS:].reshape(2, 2))
        severities = np.concatenate([own[size_axes(each.changes)] for own, each in zip(sizes, parts, strict=True)])
        simulated, errors = _features(measurer, Boards(fault, values[None], severities[None]), evidence, predicted)
        if np.isnan(simulated).any():
            break
        trial = Trial(float(np.sqrt(np.max(np.square(observed - simulated) / (errors + unspanned)))), factors)
        if (best := min(best, trial, key=lambda each: each.misfit)).reproduces:
            break
        linearised = Moments((simulated - model.factors[0] @ factors)[None], model.factors, (errors + unspanned)[None])
        factors = fit(observed, linearised).factors[0]
    return best


def _features(
    measurer: BoardMeasurer, board: Boards, evidence: Sequence[Evidence], predicted: Sequence[Moments]
) -> tuple[NDArray, NDArray]:
    """Return the features that one board gives for all the readings, and their variances."""
    measures, points = [each.reading.measure for each in evidence], measurer.points
    powered = tuple(each for each in measures if each.kind in ("dc", "ac", "scope"))
    # The last run has no instrument on it.
    count = len(powered) + 1
    arrays: dict[str, NDArray] = {"loading": np.zeros((1, len(points.nets)), np.float32)}
    if any(each.kind in ("dc", "ac", "scope", "amps") for each in measures):
        for record in ("running", *["shot"] * bool(points.shot_harmonics)):
            settings = _loads(measurer, measurer.rig(record, powered).switches, powered)
            arrays[record] = measurer.signatures([board.take(np.zeros(count, np.intp), settings)], record, powered)
    if any(each.kind == "bode" for each in measures):
        arrays["bode"] = measurer.bode([board]).repeat(count, axis=0)
    records = Records(points, arrays, np.zeros(count, np.intp))
    if tests := [each.key for each in measures if each.kind in UNPOWERED]:
        records.further_tests.update(zip(tests, measurer.unpowered_in_full([board], tests).swapaxes(0, 1), strict=True))
    found = []
    for each, moments in zip(evidence, predicted, strict=True):
        measure, is_seen = each.reading.measure, ~np.isnan(each.reading.features)
        if measure.kind == "lift":  # a lifted part needs no simulation
            found.append((moments.means[0], moments.total_variances[0]))
        else:
            row = np.array([powered.index(measure) if measure in powered else count - 1])
            found.append(tuple(array[0, 0, is_seen] for array in records.features([measure], row, each.reading.taken)))
    values, variances = map(np.concatenate, zip(*found, strict=True))
    return values, variances


def _loads(measurer: BoardMeasurer, switches: Sequence, measures: Sequence[Measure]) -> dict:
    """Return the settings that put each measure's instrument on the board in a run of its own."""
    probe, settings = measurer.testbench.settings.instrument.load, {}
    for index, measure in enumerate(measures):
        load = (probe.resistance, probe.capacitance) if measure.kind == "scope" else (METER_OHMS, 0.0)
        for switch, value in zip(switches[2 * index : 2 * index + 2], load, strict=True):
            settings[switch] = np.where(np.arange(len(measures) + 1) == index, value or switch.nominal, switch.nominal)
    return settings
