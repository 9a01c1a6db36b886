"""Confirming a hypothesis by simulating one board that reproduces all the readings.

The factors u of a hypothesis are a recipe for a board: they mix the tolerances of the dictionary's boards, and place
the fault's size. That board is simulated with each instrument's load in turn. While it misses the readings, a
Gauss-Newton step moves u, with the dictionary's F for the Jacobian.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import Fault
from analogdx.troubleshooting.board_measurer import BoardMeasurer
from analogdx.troubleshooting.cases import BOARD_WEIGHT, Moments
from analogdx.troubleshooting.design import BOARDS
from analogdx.troubleshooting.dictionary_building import size_axes
from analogdx.troubleshooting.features import Features
from analogdx.troubleshooting.likelihood import fit
from analogdx.troubleshooting.measures import UNPOWERED, Measure
from analogdx.troubleshooting.meter import METER_OHMS
from analogdx.troubleshooting.misfit import LARGEST_MISFIT, Target
from analogdx.troubleshooting.posterior import Posterior
from analogdx.troubleshooting.records import Records
from analogdx.troubleshooting.rig_simulator import Boards

_ITERATIONS = 3


def is_reproduced_by_search(
    posterior: Posterior, row: int, measurer: BoardMeasurer, faults: Mapping[str, Fault]
) -> bool:
    """Return whether a board is found for the hypothesis in this row. `faults` has each fault by its label."""
    cases, target, factors = posterior.cases, Target.of(posterior, row), posterior.hypotheses.factors[row]
    parts = [faults[cases.dictionary.faults[each]["label"]] for each in cases.faults[target.pair]]
    fault = Fault("", (*parts[0].changes, *parts[1].changes)).with_distinct_resistors()
    knots = cases.design.knot_numbers[cases.design.corners[cases.cells[target.pair]]]
    loading = cases.records.arrays["loading"][knots.ravel()]
    loading = np.take_along_axis(loading, loading[..., 2:].sum(axis=2, keepdims=True).argmax(axis=0)[None], axis=0)
    nominal, jacobian = measurer.boards[-1], target.model.factors
    ends = np.sort([(each.low, each.high) for each in measurer.variations.values()]).reshape(-1, 2)
    for _ in range(_ITERATIONS):
        values = (nominal + BOARD_WEIGHT * factors[:BOARDS] @ (measurer.boards[:BOARDS] - nominal)).clip(*ends.T)
        sizes = cases.sizes(target.pair, factors[BOARDS:].reshape(2, 2))
        severities = np.concatenate([own[size_axes(each.changes)] for own, each in zip(sizes, parts, strict=True)])
        simulated, variances = _features(measurer, Boards(fault, values[None], severities[None]), target, loading)
        [misfit] = target.misfits(simulated, variances)
        if not misfit > LARGEST_MISFIT:
            return bool(misfit <= LARGEST_MISFIT)
        factors = fit(target.observed, Moments(simulated - jacobian @ factors, jacobian, variances)).factors[0]
    return False


def _features(measurer: BoardMeasurer, board: Boards, target: Target, loading: NDArray) -> Features:
    """Return the features that one board gives for all the readings. `loading` says which of its nets float."""
    measures, points = [each.reading.measure for each in target.evidence], measurer.points
    powered = tuple(dict.fromkeys(each for each in measures if each.kind in ("dc", "ac", "scope")))
    # The last run has no instrument on it.
    count, arrays = len(powered) + 1, {"loading": loading}
    if any(each.kind in ("dc", "ac", "scope", "amps") for each in measures):
        for record in ("running", *["shot"] * bool(points.shot_harmonics)):
            settings = _loads(measurer, measurer.rig(record, powered).switches, powered)
            arrays[record] = measurer.signatures([board.take(np.zeros(count, np.intp), settings)], record, powered)
    if any(each.kind == "bode" for each in measures):
        arrays["bode"] = measurer.bode([board]).repeat(count, axis=0)
    records = Records(points, arrays, np.zeros(count, np.intp), is_loaded=True)
    if tests := [each.key for each in measures if each.kind in UNPOWERED]:
        records.further_tests.update(zip(tests, measurer.unpowered_in_full([board], tests).swapaxes(0, 1), strict=True))
    return target.features(records, [np.array([powered.index(each) if each in powered else -1]) for each in measures])


def _loads(measurer: BoardMeasurer, switches: Sequence, measures: Sequence[Measure]) -> dict:
    """Return the settings that put each measure's instrument on the board in a run of its own."""
    probe, settings = measurer.testbench.settings.instrument.load, {}
    for index, measure in enumerate(measures):
        load = (probe.resistance, probe.capacitance) if measure.kind == "scope" else (METER_OHMS, 0.0)
        for switch, value in zip(switches[2 * index : 2 * index + 2], load, strict=True):
            settings[switch] = np.where(np.arange(len(measures) + 1) == index, value or switch.nominal, switch.nominal)
    return settings
