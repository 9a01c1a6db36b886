"""Finding a plain value for each resistor, capacitor and inductor that the netlist gives none.

A tolerance or a drift can then change it like that of any other part. This calls ngspice, so it belongs in a worker.
"""

import math
import re
from contextlib import suppress
from dataclasses import replace

from analogdx.circuit.deck import PASSIVE_UNITS, Deck, Element, as_spice
from analogdx.circuit.netlist.expansions import LAW, tied_to_pins
from analogdx.circuit.netlist.expressions import CIRCUIT_QUANTITY
from analogdx.errors import SimulationError
from analogdx.simulation import ngspice

_QUANTITIES = {"r": "resistance", "c": "capacitance", "l": "inductance"}
_SMALLEST, _LARGEST = 1e-18, 1e15


def with_plain_values(deck: Deck) -> Deck:
    """Return the same circuit with a number as the value of every passive part."""
    passives = [part for part in deck.elements.values() if part.kind in PASSIVE_UNITS]
    cards = [card for card in deck.cards if card.startswith(".options")]
    behavioural = (_with_value_at_rest(part, cards) for part in passives if LAW.search(part.rest))
    modelled = (_with_value_of_model(part, deck, cards) for part in passives if part.value is None)
    return deck.with_elements(*behavioural, *modelled)


def _with_value_at_rest(part: Element, cards: list[str]) -> Element:
    """Split an expression into its value with no signal, at the circuit's temperature, and a factor for the rest.

    A charge, and a value that would be 0 or infinite, is taken with 1 V or 1 A wherever the expression has a signal.
    """
    law = LAW.search(part.rest)
    assert law
    levels = ["1"] if law[1] == "charge" else ["0", "1"]
    values = (_evaluate(law[2], level, cards) for level in levels)
    value = next((each for each in values if _SMALLEST < each < _LARGEST), 1.0)
    factor = f" {law[1]}={{({tied_to_pins(law[2], part.nodes)})/{value!r}}}"
    return replace(part, rest=part.rest.replace(law[0], factor)).with_value(value)


def _evaluate(expression: str, level: str, cards: list[str]) -> float:
    """Return the size of an expression with every signal in it set to `level`, or 0 if ngspice cannot evaluate it."""
    constant = re.sub(rf"{CIRCUIT_QUANTITY}|\b(?:time|hertz)\b", f"({level})", expression)
    with suppress(SimulationError, KeyError, IndexError):
        return float(f"{abs(ngspice.run(as_spice([f'b1 value 0 v={constant}', *cards, '.op']))['value'][0]):.6g}")
    return 0.0


def _with_value_of_model(part: Element, deck: Deck, cards: list[str]) -> Element:
    """Return the part with the value that ngspice computes from its model and its geometry.

    That is divided by what ngspice computes for a value of 1, since the temperature and the multiplier will be applied
    again.
    """
    model = (card for card in deck.cards if card.split()[:2] == [".model", *part.rest.split()[:1]])
    own, unit = (f"@{part.kind}{name}[{_QUANTITIES[part.kind]}]" for name in ("own", "unit"))
    lines = [f"{part.kind}own a 0 {part.rest}", f"{part.kind}unit b 0 1 {part.rest}", "ra a 0 1", "rb b 0 1"]
    vectors = ngspice.run(as_spice([*lines, *model, *cards, f".save v(a) {own} {unit}", ".op"]))
    value = float(vectors[own][0]) / float(vectors[unit][0])
    return replace(part, rest=f"{value:.12g} {part.rest}") if math.isfinite(value) else part
