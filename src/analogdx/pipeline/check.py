"""What analogdx reads in a circuit file, in words."""

from collections.abc import Iterator
from pathlib import Path

from analogdx.circuit.deck import PASSIVE_UNITS
from analogdx.circuit.stimulus import Waveform
from analogdx.config.circuit import load_circuit
from analogdx.errors import located
from analogdx.quantities import format_quantity
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


def check(circuit: Path) -> Iterator[str]:
    """Lines as they become known, so that the parts show even if the simulation then fails."""
    settings = load_circuit(circuit)
    with Workers(1) as workers, located(circuit):
        testbench = Testbench.build(settings, workers)
        deck, window, population = testbench.deck, testbench.analysis, testbench.population
        yield f"Netlist   {', '.join(map(str, testbench.netlist.files))}"
        yield "Parts"
        for name, value in population.nominal.items():
            shown = format_quantity(value, PASSIVE_UNITS.get(deck.part(name).kind, ""))
            yield f"  {name:<10} {shown:>10}  ±{100 * population.tolerances[name]:g}%"
        source = deck.elements[testbench.source_key]
        yield f"Stimulus  {source.name} {Waveform.of(source)}"
        span = f"{format_quantity(window.start, 's')} to {format_quantity(window.stop, 's')}"
        yield f"Window    {window.samples} samples, {span}, {'settled' if window.settle_period else 'from switch-on'}"
        labels = ", ".join(fault.label for fault in testbench.faults)
        yield f"Classes   {len(testbench.faults)} of {settings.runs} runs each: {labels}"
        nominal = testbench.nominal(workers)
    yield "Nominal response"
    for probe, trace, noise in zip(testbench.probes, nominal.waveforms, nominal.noise, strict=True):
        low, high, rms = (format_quantity(value, probe.unit) for value in (trace.min(), trace.max(), noise))
        yield f"  {probe.name}  {low} to {high}, under {rms} of noise"
