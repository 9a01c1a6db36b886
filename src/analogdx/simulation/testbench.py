"""A circuit ready to measure: its settings checked against its netlist, and their defaults filled in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.circuit.draws import Population
from analogdx.circuit.fault_rules import list_faults
from analogdx.circuit.faults import HEALTHY, Fault
from analogdx.circuit.netlist import Netlist, read_netlist
from analogdx.circuit.stimulus import Waveform, apply_stimulus, with_explicit_waveforms
from analogdx.errors import AnalogdxError, SimulationError, located
from analogdx.measurement.analyses import Transient, Window
from analogdx.measurement.probes import Probe
from analogdx.quantities import read_spice_value
from analogdx.simulation.batches import run_batches
from analogdx.simulation.convergence import converge
from analogdx.simulation.engine import Setup, Solver, with_probes
from analogdx.simulation.flatten import flatten
from analogdx.simulation.settings import CampaignSettings
from analogdx.simulation.workers import Workers

_DEFAULT_PERIODS = 2


@dataclass(frozen=True)
class Nominal:
    """The circuit with every part at its nominal value."""

    waveforms: NDArray[np.float64]
    noise: NDArray[np.float64]
    """The instrument's RMS noise on each probe, which by default follows from the waveforms."""
    solver: Solver


@dataclass(frozen=True)
class Testbench:
    __test__ = False  # not a pytest class

    settings: CampaignSettings
    netlist: Netlist
    deck: Deck
    source_key: str
    probes: tuple[Probe, ...]
    analysis: Transient
    faults: list[Fault]
    population: Population

    @classmethod
    def build(cls, settings: CampaignSettings, workers: Workers) -> Self:
        netlist = read_netlist(settings.netlist)
        deck, source_key = apply_stimulus(flatten(netlist, settings.subcircuits, workers), settings.stimulus)
        analysis = _transient(settings.window, Waveform.of(deck.elements[source_key]), netlist)
        deck = with_explicit_waveforms(deck, analysis.step, analysis.stop)
        probes = tuple(map(Probe.parse, settings.probes))
        with located("probes"):
            with_probes(deck, probes)
        faults = list_faults(settings.faults, deck, settings.tolerances)
        jitter = settings.instrument.jitter_for(analysis.step)
        population = Population.of(deck, settings.tolerances, faults, jitter)
        return cls(settings, netlist, deck, source_key, probes, analysis, faults, population)

    def setup(self, fault: Fault, solver: Solver | None = None) -> Setup:
        # Probes go in first, so that a current probe's part carries no share of a short's current.
        deck = fault.rewire(with_probes(self.deck, self.probes))
        return Setup(deck, self.probes, self.analysis, self.settings.timeout, solver or Solver())

    def nominal(self, workers: Workers) -> Nominal:
        draw, setup = self.population.typical(HEALTHY), self.setup(HEALTHY)

        def waveforms(solver: Solver) -> NDArray[np.float64]:
            [runs] = run_batches([(replace(setup, solver=solver), draw)], workers)
            if runs.failures:
                raise SimulationError(f"{self.netlist.path}: the nominal circuit fails: {runs.failures[0]}")
            return runs.waveforms[0]

        rough = waveforms(Solver(settle_periods=2 if self.analysis.settle_period else 0))
        noise = self.settings.instrument.noise_for(self.probes, rough)
        solver = workers.call(converge, setup, draw, noise, self.population.jitter).solver
        exact = waveforms(solver)
        return Nominal(exact, self.settings.instrument.noise_for(self.probes, exact), solver)


def _transient(window: Window, stimulus: Waveform | None, netlist: Netlist) -> Transient:
    period = stimulus.period if stimulus else None
    stop = window.stop or window.start + (_DEFAULT_PERIODS * period if period else _own_stop_time(netlist))
    repeats = period is not None and period <= (stop - window.start) * (1 + 1e-9)
    if window.settle and not period:
        raise AnalogdxError("window.settle: the stimulus does not repeat, so there is nothing to settle to")
    settle = repeats if window.settle is None else window.settle
    return Transient(window.start, stop, window.samples, period if settle else None)


def _own_stop_time(netlist: Netlist) -> float:
    times = [word for word in (netlist.transient.words if netlist.transient else []) if word[0] in "0123456789."]
    if len(times) < 2:
        raise AnalogdxError("window.stop: give one, since the stimulus does not repeat and there is no .tran")
    return read_spice_value(times[1:3][-1])
