"""Reading a board's whole state from any engine, by probing every node and every inductor."""

from dataclasses import replace

import numpy as np

from analogdx.circuit.deck import GROUND
from analogdx.circuit.draws import Draws
from analogdx.measurement.measurements import Dc
from analogdx.simulation.engines.base import Engine
from analogdx.simulation.engines.ngspice.steady_state import State
from analogdx.simulation.runs import Runs, Setup
from analogdx.simulation.wiring import probe_node


def run_here(engine: Engine, setup: Setup, draw: Draws) -> Runs:
    """Return the run of one draw on an engine that is not fragile. Nothing is handed over to ngspice."""
    runs = Runs.empty(setup, 1, shared=False)
    if type(setup.measurement) in engine.measurements:
        engine.simulate(setup, draw, runs, np.arange(1))
    return runs


def first_and_last_states(engine: Engine, setup: Setup, draw: Draws) -> list[State]:
    """Return a board's state at time zero and near the end of its run, or an empty list if the engine finds none.

    For a measurement that does not unfold in time, both are the operating point.
    """
    deck, count = setup.deck, len(setup.probes)
    nodes = sorted({node for part in deck.elements.values() for node in part.nodes} - {GROUND})
    inductors = [part.key for part in deck.elements.values() if part.kind == "l"]
    for index, name in enumerate([*nodes, *inductors], count):
        node = probe_node(index)
        if index < count + len(nodes):
            deck = deck.with_added(f"g.{node}", (GROUND, node, name, GROUND), "1")
        else:
            deck = deck.with_in_series(name, 0, f"v.{node}", "0").with_added(f"f.{node}", (GROUND, node), f"v.{node} 1")
        deck = deck.with_added(f"r.{node}", (node, GROUND), "1")
    added = len(nodes) + len(inductors)
    # With infinite noise, the added probes have no say in the steps. Only their number matters to an engine.
    probes, noise = setup.probes + setup.probes[:1] * added, setup.noise + (np.inf,) * added
    measurement = replace(setup.measurement.as_transient(), start=0.0) if setup.measurement.is_time_stepped else Dc()
    probed = replace(setup, deck=deck, probes=probes, noise=noise, noise_shares=(), measurement=measurement)
    runs = run_here(engine, probed, replace(draw, delays=np.zeros(1)))
    states = []
    for sample in runs.waveforms[0, count:, [0, -1]].tolist() if runs.measured[0] else ():
        voltages = dict(zip(nodes, sample, strict=False))
        stored = dict(zip(inductors, sample[len(nodes) :], strict=True))
        for part in (each for each in setup.deck.elements.values() if each.kind == "c"):
            plus, minus = (voltages.get(node, 0.0) for node in part.storage_nodes)
            stored[part.key] = plus - minus
        states.append(State(voltages, stored))
    return states
