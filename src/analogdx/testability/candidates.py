"""The changes to a test that the user allows: further probes, other stimuli and other windows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import yaml

from analogdx import wording
from analogdx.circuit.connections import board_nodes, driven_nodes
from analogdx.circuit.selection import board_parts
from analogdx.circuit.stimulus import Stimulus
from analogdx.circuit.waveforms import Waveform
from analogdx.errors import located
from analogdx.measurement.measurements import AcSweep, Sweep, Transient, Window
from analogdx.measurement.probes import Probe
from analogdx.quantities import format_quantity, format_spice
from analogdx.simulation.dead_probes import check_driven
from analogdx.simulation.settings import CampaignSettings
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.wiring import with_probes
from analogdx.simulation.workers import Workers
from analogdx.testability.settings import TestabilitySettings

# An edge's time, times the bandwidth that it needs.
_EDGE_BANDWIDTH = 0.35
# One period of the maximal-length sequence of a five-bit shift register.
_SEQUENCE = "1111100011011101010000100101100"
_SECTIONS: dict[str, type[Stimulus | Window | Sweep]] = {"stimulus": Stimulus, "window": Window, "sweep": Sweep}


@dataclass(frozen=True)
class Modification:
    added_probes: tuple[str, ...] = ()
    setup: str = ""
    """What `sections` do, in words."""
    sections: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Whole sections of the circuit file, as they are typed."""

    @property
    def voltage_only(self) -> bool:
        return all(Probe.parse(name).unit == "V" for name in self.added_probes)

    @property
    def description(self) -> str:
        probes = f"add {' and '.join(self.added_probes)}" if self.added_probes else ""
        return ", and ".join(filter(None, [probes, self.setup and f"use {self.setup}"]))

    def with_setup_of(self, other: Self) -> Self:
        return type(self)(self.added_probes, other.setup, other.sections)

    def apply(self, settings: CampaignSettings) -> CampaignSettings:
        sections = {key: _SECTIONS[key].model_validate(typed) for key, typed in self.sections.items()}
        return settings.model_copy(update={"probes": [*settings.probes, *self.added_probes], **sections})

    def yaml(self, settings: CampaignSettings) -> str:
        """To stand in place of the same keys of the circuit file."""
        probes = {"probes": [*settings.probes, *self.added_probes]} if self.added_probes else {}
        return yaml.safe_dump(probes | self.sections, sort_keys=False, width=10**6, allow_unicode=True)


def check_testability(testbench: Testbench, settings: TestabilitySettings, workers: Workers) -> None:
    """Refuse names that the netlist does not have, before any long work."""
    allowed_probes(testbench, settings)
    if settings.tested_with:
        swapped(testbench, settings, workers)


def swapped(testbench: Testbench, settings: TestabilitySettings, workers: Workers) -> Testbench:
    subcircuits = {**testbench.settings.subcircuits, **settings.tested_with}
    with located("testability.tested_with"):
        return Testbench.build(
            testbench.settings.model_copy(update={"subcircuits": subcircuits}), workers, testbench.netlist
        )


def allowed_probes(testbench: Testbench, settings: TestabilitySettings) -> list[str]:
    """Less those in use. Within a group, the easiest to measure come first."""
    deck = testbench.deck
    # A probe that nothing drives would be refused.
    driven = driven_nodes(deck)
    nodes = driven.intersection(board_nodes(deck))

    def currents(kinds: str) -> list[str]:
        parts = [part for kind in kinds for part in board_parts(deck) if part.kind == kind]
        return [f"i({part.name})" for part in parts if len(set(part.nodes)) > 1 and driven.intersection(part.nodes)]

    groups = {
        "voltages": [f"v({node})" for node in sorted(nodes) if "," not in node],
        "supplies": currents("v"),
        "currents": currents("vrldc"),
        "none": [],
    }
    with located("testability.probes"):
        probes = [Probe.parse(name) for entry in settings.probes for name in groups.get(entry.lower(), [entry])]
        named = [Probe.parse(entry) for entry in settings.probes if entry.lower() not in groups]
        with_probes(deck, named, testbench.settings.instrument)
        check_driven(deck, named, testbench.netlist)
    in_use = {probe.name.lower() for probe in testbench.probes}
    return list({probe.name.lower(): probe.name for probe in probes if probe.name.lower() not in in_use}.values())


def other_setups(testbench: Testbench, settings: TestabilitySettings) -> list[Modification]:
    """The most promising first, in case the budget does not cover them all."""
    analysis = testbench.analysis
    if isinstance(analysis, AcSweep):
        return list(_sweeps(analysis, settings))
    span, source = analysis.stop - analysis.start, testbench.source
    windows = [
        Modification(
            setup=f"a window that ends at {format_quantity(analysis.start + factor * span, 's')}",
            sections={"window": _window(analysis, factor * span)},
        )
        for factor in (1 / 4, 4, 1 / 10)
    ]
    if not (source and source.waveform):
        return windows
    stated = testbench.settings.stimulus
    generator = {"resistance": _typed(stated.resistance)} if stated.resistance else {}
    stimuli = [
        Modification(
            setup=f"{words} from {format_quantity(low, source.unit)} to {format_quantity(high, source.unit)}",
            sections={
                "stimulus": {"source": source.name, "waveform": waveform.shown, **generator},
                "window": _window(analysis, span),
            },
        )
        for words, waveform in _waveforms(source.waveform, analysis, settings)
        for low, high in [waveform.extremes]
    ]
    return [*stimuli[:1], *windows[:2], *stimuli[1:], *windows[2:]]


def _typed(value: float) -> str | int:
    text = format_spice(value, digits=9)
    return int(text) if text.isdigit() else text


def _window(window: Transient, span: float) -> dict[str, Any]:
    typed = {"start": _typed(window.start), "stop": _typed(window.start + span), "samples": window.samples}
    return (
        typed
        | {"settle": bool(window.settle_period)}
        | ({"initial_conditions": True} if window.initial_conditions else {})
    )


def _waveforms(own: Waveform, window: Transient, settings: TestabilitySettings) -> Iterator[tuple[str, Waveform]]:
    """All repeat with the window."""
    stated, span = settings.amplitude or own.extremes, window.stop - window.start
    low, high = sorted(stated) if len(stated) == 2 else (own.rest - abs(stated[0]), own.rest + abs(stated[0]))
    edge = max(window.step, _EDGE_BANDWIDTH / settings.bandwidth if settings.bandwidth else 0)
    # Rounded up, so that the edge as it is typed keeps to the limit.
    edge = float(f"{1.005 * edge:.3g}") if edge > window.step else edge

    def pulses(width: float, period: float) -> Iterator[tuple[str, Waveform]]:
        if width >= 2 * edge:
            shape = f"a pulse of {format_quantity(width, 's')}"
            shape = f"a square wave of {format_quantity(1 / period, 'Hz')}" if 2 * width == period else shape
            yield shape, Waveform("pulse", (low, high, window.start % period, edge, edge, width - edge, period))

    def sines(cycles: int) -> Iterator[tuple[str, Waveform]]:
        if cycles / span <= _EDGE_BANDWIDTH / edge:
            swing = ((low + high) / 2, (high - low) / 2)
            yield f"a sine of {format_quantity(cycles / span, 'Hz')}", Waveform("sin", (*swing, cycles / span))

    if low == high:
        return
    yield from pulses(span / 2, span)
    if (chip := span / len(_SEQUENCE)) >= 2 * edge:
        levels, corners = [low, *(high if bit == "1" else low for bit in _SEQUENCE)], [0.0, low]
        for index, (before, after) in enumerate(pairwise(levels)):
            if before != after:
                corners += [index * chip, before] * (index > 0) + [index * chip + edge, after]
        yield "a pseudo-random sequence", Waveform("pwl", (*corners, span, low), "r=0")
    yield from pulses(span / 50, span)
    yield from sines(8)
    yield from pulses(span / 16, span / 8)
    yield from sines(32)
    yield from sines(2)


def _sweeps(sweep: AcSweep, settings: TestabilitySettings) -> Iterator[Modification]:
    top = min(10 * sweep.stop, settings.bandwidth or sweep.stop)
    for start, stop in dict.fromkeys([(sweep.start / 10, sweep.stop), (sweep.start, max(top, sweep.stop))]):
        if (start, stop) != (sweep.start, sweep.stop):
            typed = {"start": _typed(start), "stop": _typed(stop), "points_per_decade": sweep.points_per_decade}
            yield Modification(setup=f"a sweep from {wording.span([start, stop], 'Hz')}", sections={"sweep": typed})
