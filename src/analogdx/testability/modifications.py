"""The modifications of a test that the user allows: further probes, other stimuli and other windows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import singledispatch
from itertools import pairwise
from typing import Any, Self

import yaml

from analogdx import wording
from analogdx.circuit.connections import board_nodes, driven_nodes
from analogdx.circuit.selection import board_parts
from analogdx.circuit.stimulus import Stimulus
from analogdx.circuit.waveforms import Waveform
from analogdx.errors import located
from analogdx.measurement.measurements import AcSweep, FreeRunning, Measurement, Sweep, Transient, Window
from analogdx.measurement.probes import Probe
from analogdx.quantities import format_quantity, format_spice
from analogdx.simulation.dead_probes import check_driven
from analogdx.simulation.settings import CampaignSettings
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.wiring import with_probes
from analogdx.simulation.workers import Workers
from analogdx.testability.settings import TestabilitySettings

# The product of an edge's rise time and the bandwidth that it needs.
_EDGE_BANDWIDTH = 0.35
# One period of the maximal-length sequence of a five-bit shift register.
_SEQUENCE = "1111100011011101010000100101100"
_SECTIONS: dict[str, type[Stimulus | Window | Sweep]] = {"stimulus": Stimulus, "window": Window, "sweep": Sweep}


@dataclass(frozen=True)
class Modification:
    """A change to a test: further probes, another stimulus or window, or both."""

    added_probes: tuple[str, ...] = ()
    setup: str = ""
    """What `sections` change, in words."""
    sections: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Whole sections of the circuit file, as they are typed."""

    @property
    def voltage_only(self) -> bool:
        """Whether it needs no current probe."""
        return all(Probe.parse(name).unit == "V" for name in self.added_probes)

    @property
    def description(self) -> str:
        """The change in words, such as `add i(R4), and use a sine of 1 kHz`."""
        probes = f"add {' and '.join(self.added_probes)}" if self.added_probes else ""
        return ", and ".join(filter(None, [probes, self.setup and f"use {self.setup}"]))

    def with_setup_of(self, other: Self) -> Self:
        """Return these probes with the stimulus and window of another modification."""
        return type(self)(self.added_probes, other.setup, other.sections)

    def apply(self, settings: CampaignSettings) -> CampaignSettings:
        """Return the settings with this change made."""
        sections = {key: _SECTIONS[key].model_validate(typed) for key, typed in self.sections.items()}
        return settings.model_copy(update={"probes": [*settings.probes, *self.added_probes], **sections})

    def yaml(self, settings: CampaignSettings) -> str:
        """Return the lines that replace the same keys of the circuit file."""
        probes = {"probes": [*settings.probes, *self.added_probes]} if self.added_probes else {}
        return yaml.safe_dump(probes | self.sections, sort_keys=False, width=10**6, allow_unicode=True)


def check_testability(testbench: Testbench, settings: TestabilitySettings, workers: Workers) -> None:
    """Raise an error if the settings name what the netlist lacks, so that it comes before any long work."""
    allowed_probes(testbench, settings)
    if settings.tested_with:
        with_swapped_subcircuits(testbench, settings, workers)


def with_swapped_subcircuits(testbench: Testbench, settings: TestabilitySettings, workers: Workers) -> Testbench:
    """Return the testbench with the subcircuits of `tested_with` in place."""
    swaps = {"subcircuits": testbench.settings.subcircuits | settings.tested_with}
    with located("testability.tested_with"):
        return Testbench.build(testbench.settings.model_copy(update=swaps), workers, testbench.netlist)


def allowed_probes(testbench: Testbench, settings: TestabilitySettings) -> list[str]:
    """Return the probes that may be added. Within a group, the easiest to measure come first."""
    deck, driven = testbench.deck, driven_nodes(testbench.deck)  # a probe that nothing drives would be refused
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
    """Return other stimuli and windows. The most promising come first, in case the budget does not cover them all."""
    return _other_setups(testbench.measurement, testbench, settings)


@singledispatch
def _other_setups(measurement: Measurement, testbench: Testbench, settings: TestabilitySettings) -> list[Modification]:
    return []


@_other_setups.register
def _other_transients(window: Transient, testbench: Testbench, settings: TestabilitySettings) -> list[Modification]:
    span, source = window.stop - window.start, testbench.source
    windows = [
        Modification(
            setup=f"a window that ends at {format_quantity(window.start + factor * span, 's')}",
            sections={"window": _window(window, factor * span)},
        )
        for factor in (1 / 4, 4, 1 / 10)
    ]
    # The source of a free-running circuit only starts it, and is as a rule its supply.
    if isinstance(window, FreeRunning) or not (source and source.waveform):
        return windows
    stated = testbench.settings.stimulus
    generator = {"resistance": _typed(stated.resistance)} if stated.resistance else {}
    stimuli = [
        Modification(
            setup=f"{words} from {format_quantity(low, source.unit)} to {format_quantity(high, source.unit)}",
            sections={
                "stimulus": {"source": source.name, "waveform": waveform.shown, **generator},
                "window": _window(window, span),
            },
        )
        for words, waveform in _waveforms(source.waveform, window, settings)
        for low, high in [waveform.extremes]
    ]
    return [*stimuli[:1], *windows[:2], *stimuli[1:], *windows[2:]]


def _typed(value: float) -> str | int:
    text = format_spice(value, digits=9)
    return int(text) if text.isdigit() else text


def _window(window: Transient, span: float) -> dict[str, Any]:
    typed = {"start": _typed(window.start), "stop": _typed(window.start + span), "samples": window.samples}
    typed["settle"] = window.is_settled
    return typed | {"initial_conditions": True} if window.initial_conditions else typed


def _waveforms(own: Waveform, window: Transient, settings: TestabilitySettings) -> Iterator[tuple[str, Waveform]]:
    """Yield stimuli that repeat with the window and keep to the allowed levels and bandwidth, each with its name."""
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
                corners += [index * chip, before, index * chip + edge, after] if index else [edge, after]
        yield "a pseudo-random sequence", Waveform("pwl", (*corners, span, low), "r=0")
    yield from pulses(span / 50, span)
    yield from sines(8)
    yield from pulses(span / 16, span / 8)
    yield from sines(32)
    yield from sines(2)


@_other_setups.register
def _other_sweeps(sweep: AcSweep, testbench: Testbench, settings: TestabilitySettings) -> list[Modification]:
    def between(start: float, stop: float) -> Modification:
        typed = {"start": _typed(start), "stop": _typed(stop), "points_per_decade": sweep.points_per_decade}
        return Modification(setup=f"a sweep from {wording.span([start, stop], 'Hz')}", sections={"sweep": typed})

    lower, top = between(sweep.start / 10, sweep.stop), min(10 * sweep.stop, settings.bandwidth or sweep.stop)
    return [lower, between(sweep.start, top)] if top > sweep.stop else [lower]
