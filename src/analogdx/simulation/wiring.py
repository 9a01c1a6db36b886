"""Connecting the instrument's probes to a deck."""

import math
from collections.abc import Sequence

from analogdx.circuit.deck import GROUND, Deck
from analogdx.circuit.leads import Lead
from analogdx.errors import AnalogdxError
from analogdx.measurement.instrument import AC_COUPLING_HZ, Instrument
from analogdx.measurement.probes import Probe


def probe_node(index: int) -> str:
    """Return the name of the node whose voltage is the reading of the probe with this index."""
    return f"analogdx_probe{index}"


def with_probes(deck: Deck, probes: Sequence[Probe], instrument: Instrument) -> Deck:
    """Return the deck with the probes connected, and with the instrument's load and coupling.

    A controlled source copies each probe's voltage or current to its `probe_node`. So every engine reads a probe as one
    node's voltage, and no name from the user's netlist enters a command to ngspice.
    """
    load, touched = instrument.load, []
    for index, probe in enumerate(probes):
        node = probe_node(index)
        coupled = instrument.is_ac_coupled(probe)
        copy = f"{node}_dc" if coupled else node
        if probe.unit == "V":
            plus, minus = (*map(deck.node, probe.targets), GROUND)[:2]
            deck = deck.with_added(f"g.{node}", (GROUND, copy, plus, minus), "1")
            touched += [plus, minus]
        else:
            part = deck.part(probe.targets[0])
            if not part.nodes:
                raise AnalogdxError(f"{part.name} has no pin to measure a current in")
            deck = Lead.of(deck, part, 0).with_in_series(deck, f"v.{node}", "0")
            deck = deck.with_added(f"f.{node}", (GROUND, copy), f"v.{node} 1")
        deck = deck.with_added(f"r.{node}", (copy, GROUND), "1")
        if coupled:
            deck = deck.with_added(f"c.{node}.coupling", (copy, node), repr(1e-6 / (2 * math.pi * AC_COUPLING_HZ)))
            deck = deck.with_added(f"r.{node}.coupling", (node, GROUND), "1e6")
    for index, node in enumerate(dict.fromkeys(each for each in touched if each != GROUND)):
        for kind, value in (("r", load.resistance), ("c", load.capacitance)):
            if value:
                deck = deck.with_added(f"{kind}.analogdx.load{index}", (node, GROUND), repr(value))
    return deck
