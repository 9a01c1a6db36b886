"""Finding the parts at which the resistance of wiring or of a winding would show in the output."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.stray_resistance import with_wire
from analogdx.errors import SimulationError
from analogdx.measurement.instrument import DEFAULT_NOISE_SHARE
from analogdx.simulation.auto_setup.trials import SAMPLES, Trials
from analogdx.simulation.auto_setup.windows import ProposedWindow

_WIRING_OHMS = 0.5
# On one core and with one wire, a winding's resistance grows as the square root of its inductance.
_WINDING_OHMS_AT_HENRY = 50.0
# An electrolytic's series resistance falls about as the square root of its capacitance.
_OHMS_AT_MICROFARAD, _SMALLEST_FARADS = 3.0, 1e-6
# Wiring is lost in the tolerance of a larger resistor. Around a very small one, a designer keeps it below this share.
_LARGEST_RESISTOR, _SHARE_OF_RESISTOR = 20.0, 0.5
_MOST_TRIALS = 12


def propose_wiring(trials: Trials, output: str, window: ProposedWindow, generator_ohms: float) -> dict[str, float]:
    """Return the most ohms to allow in series with each part, where they move the output by more than its noise.

    Of parts that are in series with each other, only one gets any.
    """
    deck, times = trials.deck, np.linspace(window.start, window.stop, SAMPLES)
    candidates = {part.name: ohms for part in deck.passives if (ohms := _most_ohms(deck, part))}
    found: dict[str, float] = {}
    covered: set[str] = set()
    plain = trials.run(window.stop, output, generator_ohms).at(times) if candidates else times
    for name in sorted(candidates, key=lambda name: "lrc".index(deck.part(name).kind))[:_MOST_TRIALS]:
        if name not in covered:
            wired = replace(trials, deck=with_wire(deck, deck.part(name), candidates[name])[0])
            with suppress(SimulationError):
                change = wired.run(window.stop, output, generator_ohms).at(times) - plain
                if np.sqrt(np.mean(change**2)) > DEFAULT_NOISE_SHARE * np.ptp(plain):
                    found[name] = candidates[name]
                    covered |= {each.name for each in _in_series(deck, deck.part(name)) if each.kind != "l"}
    return found


def _most_ohms(deck: Deck, part: Element) -> float:
    """Return the most resistance that a real part of this size may add to its value, or 0 if that cannot matter."""
    value, is_stated = abs(part.value or 0.0), f"{part.name.lower()}.rser" in deck.by_name
    if part.kind == "l":
        ohms = _WIRING_OHMS + (0.0 if is_stated else _WINDING_OHMS_AT_HENRY * math.sqrt(value))
    elif part.kind == "r":
        ohms = min(_WIRING_OHMS, _SHARE_OF_RESISTOR * value) * (value < _LARGEST_RESISTOR)
    else:
        ohms = min(_WIRING_OHMS, _OHMS_AT_MICROFARAD / math.sqrt(value / 1e-6)) * (value >= _SMALLEST_FARADS)
    return float(f"{ohms:.2g}")


def _in_series(deck: Deck, part: Element) -> list[Element]:
    """Return the two-pin elements that carry the same current as the part, since no other pin is between them."""
    pins = Counter(node for each in deck.elements.values() for node in each.nodes)
    chain, pairs = [part], [each for each in deck.elements.values() if len(each.nodes) == 2]
    for member in chain:
        joints = {node for node in member.nodes if pins[node] == 2 and node != GROUND}
        chain += [each for each in pairs if each not in chain and joints & set(each.nodes)]
    return chain
