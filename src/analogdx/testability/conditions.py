"""The same circuit under other conditions: noisier, with smaller faults, looser parts, or other op-amps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analogdx.circuit.faults.fault import Change
from analogdx.circuit.tolerances import Variation
from analogdx.dataset import Dataset
from analogdx.evaluation.robustness import Axis, RobustnessSettings
from analogdx.measurement.adc import Channel
from analogdx.simulation.budget import affordable
from analogdx.simulation.campaign import as_dataset
from analogdx.simulation.recording import record
from analogdx.simulation.simulator import Responses, Simulator
from analogdx.simulation.testbench import Testbench
from analogdx.testability.attainable import attainable
from analogdx.testability.boards import drifting_parts
from analogdx.testability.candidates import swapped
from analogdx.testability.results import Attainable
from analogdx.testability.settings import TestabilitySettings
from analogdx.testability.survey import Survey

_STREAM, _MOST_RUNS = "robustness", 800
_SWAP_SHARE, LEAST_BUDGET_TO_SWAP = 0.5, 10
_LEAST_SHARE_OF_NOMINAL = 0.05


@dataclass(frozen=True)
class Condition:
    axis: Axis
    level: float
    dataset: Dataset
    attainable: Attainable


def conditions(
    simulator: Simulator,
    settings: TestabilitySettings,
    wanted: RobustnessSettings,
    channels: Sequence[Channel] | None = None,
) -> Iterator[Condition]:
    """The circuit as it is comes first. All have the same ranges and draws, which are not the benchmark's."""
    testbench = simulator.testbench
    others: list[tuple[Axis, float, Testbench]] = []
    if drifting_parts(testbench.faults):
        others += [("fault_size", level, _with_fault_size(testbench, level)) for level in wanted.fault_size]
    others += [("tolerance", level, _with_tolerance(testbench, level)) for level in wanted.tolerance]
    seconds = settings.budget * (1 - _SWAP_SHARE * bool(settings.tested_with)) / (len(others) + 1)
    counts = affordable(simulator, seconds, max(_MOST_RUNS, testbench.runs))
    runs, responses = min(testbench.runs, *counts), simulator.sample(counts, _STREAM, "as it is")
    channels = channels or simulator.channels(responses)

    yield _condition("none", 1.0, simulator, responses, channels, runs)
    for level in wanted.noise:
        noisier = [replace(channel, noise=level * channel.noise) for channel in channels]
        yield _condition("noise", level, simulator, responses, noisier, runs)
    for axis, level, changed in others:
        other = replace(simulator, testbench=changed)
        yield _condition(axis, level, other, other.sample(counts, _STREAM, f"{axis} × {level:g}"), channels, runs)
    if settings.tested_with and settings.budget >= LEAST_BUDGET_TO_SWAP:
        other = simulator.varied(swapped(testbench, settings, simulator.workers))
        counts = np.minimum(affordable(other, settings.budget * _SWAP_SHARE, runs), runs).tolist()
        yield _condition("subcircuits", 1.0, other, other.sample(counts, _STREAM, "swapped"), channels, min(counts))


def _condition(
    axis: Axis, level: float, simulator: Simulator, responses: Responses, channels: Sequence[Channel], runs: int
) -> Condition:
    """Its data set has the first `runs` of each class, and its attainable accuracy rests on all."""
    cores = simulator.workers.cores
    best = attainable(*Survey.of(simulator, responses, channels).learning_curve(cores))
    dataset = as_dataset(simulator, responses.take(responses.ranks < runs))
    return Condition(
        axis, level, replace(record(dataset, channels, simulator.selection.nominal, cores), noiseless=None), best
    )


def _with_fault_size(testbench: Testbench, factor: float) -> Testbench:
    """Opens, shorts and leaks stay as they are, and so do the labels."""

    def resized(change: Change) -> Change:
        if change.pins or not (nominal := change.parameter.nominal):
            return change
        start, end = (
            nominal * (value / nominal) ** factor
            if change.kind == "log_range"
            else nominal + factor * (value - nominal)
            for value in change.values
        )
        return replace(change, values=(start, end))

    faults = [replace(fault, changes=tuple(map(resized, fault.changes))) for fault in testbench.faults]
    return replace(testbench, faults=faults)


def _with_tolerance(testbench: Testbench, factor: float) -> Testbench:
    """Of the board's resistors, capacitors and inductors."""
    passives = {part.name for part in testbench.deck.passives}

    def widened(variation: Variation) -> Variation:
        tolerance = min(factor * abs(variation.high / variation.parameter.nominal - 1), 1 - _LEAST_SHARE_OF_NOMINAL)
        wider = Variation.around(variation.parameter, tolerance)
        return replace(variation, low=wider.low, high=wider.high)

    variations = {
        name: widened(each) if name in passives else each for name, each in testbench.population.variations.items()
    }
    return replace(testbench, population=replace(testbench.population, variations=variations))
