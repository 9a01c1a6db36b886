"""Restoring the charge of bipolar transistors' substrate junctions when ngspice restarts.

ngspice starts a substrate capacitance empty, whatever the initial conditions. Shooting restarts in every period, and a
coupling capacitor would add up the loss. So a restart brings that charge along, on a capacitor too small to matter
otherwise. At the bias b = V / potential, the depletion charge is

    Q = C₀ potential (1 − (1 − b)^(1 − grading)) / (1 − grading)    for b < 0
    Q = C₀ potential b (1 + grading b / 2)                          otherwise
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.devices import device_settings, model_body
from analogdx.circuit.waveforms import NUMBER
from analogdx.quantities import read_spice_value

_NAMES = ("cjs", "ccs", "csub")
_CARRIER_FARADS = 1e-20


@dataclass(frozen=True)
class Substrate:
    """The substrate junction of one transistor, with SPICE's parameters CJS, VJS and MJS."""

    key: str
    nodes: tuple[str, str]
    """The junction's anode and cathode."""
    farads: float
    """The capacitance at zero bias, C₀."""
    potential: float
    grading: float

    def carrier(self, voltages: Mapping[str, float]) -> Element:
        """Return a tiny capacitor that starts with the charge that the junction holds at these node voltages."""
        anode, cathode = (voltages.get(node, 0.0) for node in self.nodes)
        bias = (anode - cathode) / self.potential
        if bias < 0:
            filled = (1 - (1 - bias) ** (1 - self.grading)) / (1 - self.grading)
        else:
            filled = bias * (1 + self.grading * bias / 2)
        key = f"c.analogdx.substrate.{self.key}"
        carrier = Element(key, key, self.nodes, repr(_CARRIER_FARADS))
        return carrier.with_initial_condition(filled * self.potential * self.farads / _CARRIER_FARADS)


def substrates_of(deck: Deck) -> Iterator[Substrate]:
    """Yield the substrate junction of each bipolar transistor whose model gives it a capacitance."""
    if not any(name in card for card in deck.cards for name in _NAMES):
        return
    for part in (each for each in deck.elements.values() if each.kind == "q"):
        given = {name: value for name, (_, value) in device_settings(deck, part).items()}
        if farads := next(filter(None, map(given.get, _NAMES)), 0.0):
            is_npn = model_body(deck, part).startswith("npn")
            area = re.match(rf"\S+ ({NUMBER})", part.rest)
            is_vertical = given.get("subs", 1 if is_npn else -1) > 0
            pin = part.nodes[0 if is_vertical else 1]  # the collector or the base
            substrate = (*part.nodes, GROUND)[3]
            size = (read_spice_value(area[1]) if area else given.get("area", 1.0)) * given.get("m", 1.0)
            nodes = (substrate, pin) if is_npn == is_vertical else (pin, substrate)
            junction = given.get("vjs", given.get("ps", 0.75)), given.get("mjs", given.get("ms", 0.0))
            yield Substrate(part.key, nodes, size * farads, *junction)
