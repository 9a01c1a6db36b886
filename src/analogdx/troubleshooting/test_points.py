"""Choosing a board's test points, and pricing the measures that the circuit file allows there."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, pairwise, permutations

import numpy as np

from analogdx.circuit.deck import GROUND
from analogdx.diagnosis.fault_dictionary import TestPoints
from analogdx.errors import AnalogdxError, located
from analogdx.measurement.measurements import AcSweep, FreeRunning
from analogdx.simulation.testbench import Testbench
from analogdx.troubleshooting.board_measurer import FREQUENCIES_A_DECADE, running_measurement
from analogdx.troubleshooting.measures import INSTRUMENT_OF, UNPOWERED, Measure, spelt_as_in
from analogdx.troubleshooting.settings import DEFAULT_COSTS, TroubleshootingSettings

# The pins of a larger part are tested only against their neighbours.
_MOST_PINS_IN_PAIRS = 5


def choose_test_points(testbench: Testbench, settings: TroubleshootingSettings) -> TestPoints:
    """Return the test points, or raise an error for a setting that the board does not fit.

    The harmonics, the engine and the noise follow from simulation, and are still empty.
    """
    source, nets, window = testbench.source, list(testbench.board_nets), running_measurement(testbench)
    is_grounded = source is not None and source.kind == "v" and source.nodes[1] == GROUND and source.nodes[0] in nets
    band = testbench.measurement.frequency_band()
    sweep = AcSweep(band.start / 10, band.stop, FREQUENCIES_A_DECADE)
    points = TestPoints(
        nets=nets,
        rails=[each.name for each in testbench.rails],
        parts={name: _part(testbench, name) for name in testbench.parts},
        outputs=[net for net in dict.fromkeys(_probed_nets(testbench)) if net in nets] or nets[-1:],
        input=source.nodes[0] if source and is_grounded and testbench.has_signal_input else "",
        period=0.0 if isinstance(window, FreeRunning) else window.stop - window.start,
        log_frequency=0.0,
        harmonics=[],
        shot_harmonics=[],
        frequencies=sweep.axis.tolist() if testbench.has_signal_input else [],
        unpowered=[],
        costs={},
        confidence=settings.confidence,
        channels=settings.channels,
        engine="",
        noise=np.inf,
    )
    possible = list(dict.fromkeys(_possible_measures(testbench, points)))
    with located("troubleshooting"):
        costs = _costs(possible, points, settings)
    return replace(points, costs=costs, unpowered=[str(each) for each in possible if each.kind in UNPOWERED])


def _probed_nets(testbench: Testbench) -> Iterator[str]:
    for probe in testbench.probes:
        deck = testbench.deck
        yield from map(deck.node, probe.targets) if probe.unit == "V" else deck.part(probe.targets[0]).nodes


def _part(testbench: Testbench, name: str) -> dict[str, object]:
    variation = testbench.population.variations.get(name)
    unit, low, high = (variation.parameter.unit, variation.low, variation.high) if variation else ("", 0.0, 0.0)
    return {"nets": list(testbench.parts[name]), "unit": unit, "low": low, "high": high}


def _possible_measures(testbench: Testbench, points: TestPoints) -> Iterator[Measure]:
    """Yield every measure that is worth considering, whatever the bench allows."""
    for kind in ("dc", "ac", "scope", *["bode"] * bool(points.frequencies)):
        yield from (Measure(kind, (net,)) for net in points.nets)
    yield from (Measure("amps", (rail,)) for rail in points.rails)
    yield from (Measure("ohms", (net, GROUND)) for net in points.nets)
    for name, pins in testbench.parts.items():
        nets = [net for net in dict.fromkeys(pins) if net == GROUND or net in points.nets]
        for pair in combinations(nets, 2) if len(nets) <= _MOST_PINS_IN_PAIRS else pairwise(nets):
            yield Measure("ohms", pair).key
            if GROUND not in pair:
                yield Measure("dc", min(pair, pair[::-1]))
        if (part := testbench.deck.by_name.get(name.lower())) and part.kind in "dqjm":
            yield from (Measure("diode", pair) for pair in permutations(nets[:3], 2))
    yield from (Measure("lift", (name,)) for name in points.parts)


def _costs(possible: list[Measure], points: TestPoints, settings: TroubleshootingSettings) -> dict[str, float]:
    """Return the cost of each allowed measure. Its own cost goes before its nets', and theirs before its kind's."""
    with located("nets"):
        named = points.nets if settings.nets is None else settings.nets
        reachable = {GROUND, *(spelt_as_in([*points.nets, GROUND], net, "net") for net in named)}
    with located("exclude"):
        excluded = {_meaning(each, points) for each in settings.exclude}
    with located("costs"):
        stated = {_meaning(name, points): cost for name, cost in settings.costs.items()}
    costs = {}
    for measure in possible:
        whole, kind, nets = _unordered(measure), ("kind", measure.kind), [("net", net) for net in measure.nets]
        is_allowed = INSTRUMENT_OF[measure.kind] in settings.instruments and reachable >= set(measure.nets)
        if is_allowed and excluded.isdisjoint([whole, kind, *nets]):
            usual = stated.get(kind, DEFAULT_COSTS[measure.kind])
            costs[str(measure)] = stated.get(whole) or max((stated[n] for n in nets if n in stated), default=usual)
    if not costs:
        raise AnalogdxError("these settings leave nothing that can be measured")
    return costs


def _meaning(name: str, points: TestPoints) -> tuple[str, ...]:
    """Return what a word of the settings stands for: a measure, a net, or else a kind of measure."""
    if "(" in name:
        return _unordered(Measure.parse(name).on_board(points.nets, points.rails, points.parts))
    if name.lower() in INSTRUMENT_OF:
        if name.lower() in points.nets:
            raise AnalogdxError(f"'{name}' is both a net and a kind of measure; name measures, such as dc({name})")
        return "kind", name.lower()
    return "net", spelt_as_in([*points.nets, GROUND], name, "net")


def _unordered(measure: Measure) -> tuple[str, ...]:
    return measure.kind, *(measure.targets if measure.kind == "diode" else sorted(measure.targets))
