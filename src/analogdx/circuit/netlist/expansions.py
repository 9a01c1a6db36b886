"""Parts that ngspice has no single element for, or reads differently from one version to the next.

A deck keeps each as one element under its own name, so that it can have a tolerance and faults. Only the deck's text
spells it out in elements that every version reads alike.
"""

import math
import re
from collections.abc import Sequence

from analogdx.circuit.netlist.model_cards import ModelCard
from analogdx.circuit.waveforms import FUNCTION, Waveform

LAW_QUANTITIES = {"r": ("r", "resistance"), "c": ("c", "cap", "capacitance", "q"), "l": ("l", "inductance")}
"""The names under which each kind of passive part may be given its value."""
LAW = re.compile(r" (law|charge)=\{([^{}]*)\}")
"""Matches the expression that multiplies a behavioural part's value, or that gives a capacitor's charge per farad."""
LAW_CARRIER = re.compile(r"\bb(law|charge)__")
SETTING_CARRIER = re.compile(r"\bbsetting__(\w+?)__")

_IDEAL_DIODE = ("ron", "roff", "vfwd", "vrev", "rrev", "ilimit", "revilimit", "epsilon", "revepsilon")
_SMOOTH_SWITCHES = {"sw": ("v", "pswitch"), "csw": ("i", "aswitch")}


def law_carrier(part: str, is_charge: bool, expression: str) -> str:
    """Return a dummy source that holds a behavioural part's expression while ngspice flattens the netlist.

    ngspice resolves the expression's parameters and nodes, and `listing` then gives it back to the part.
    """
    name = f"b{'charge' if is_charge else 'law'}__{part}"
    return f"{name} {name} 0 v={expression}"


def setting_carrier(model: str, setting: str, expression: str) -> str:
    """Return a dummy source that holds a model's temperature-dependent parameter during flattening."""
    name = f"bsetting__{setting}__{model}"
    return f"{name} {name} 0 v={expression}"


def tied_to_pins(expression: str, nodes: Sequence[str]) -> str:
    """Return a part's expression with its own pins named `<0>` and `<1>`, so that they follow a moved pin."""

    def own(voltage: re.Match[str]) -> str:
        pair = [*voltage[1].split(","), "0"][:2]
        is_across = set(pair) == set(nodes)
        named = (f"<{nodes.index(each)}>" if each in nodes and (is_across or each != "0") else each for each in pair)
        return f"v({','.join(named)})"

    return re.sub(r"\bv\(([^()]*)\)", own, expression)


def inner_node(key: str) -> str:
    """Return the name of the extra node that is added when the element with this key is expanded."""
    return f"{key}.inner"


def expand_behavioural(key: str, nodes: Sequence[str], rest: str) -> list[str]:
    """Return a behavioural R, C or L as a plain one of the same name, tied to its pins by controlled sources.

    The plain part has the stated value, and holds the voltage or current that the real one would.
    """
    law = LAW.search(rest)
    assert law, rest
    inner, pins = inner_node(key), " ".join(nodes)
    factor = re.sub(r"(?<=[(,])<([01])>", lambda pin: nodes[int(pin[1])], f"({law[2]})")
    plain, current = f"{key} {inner} 0 {LAW.sub('', rest)}", f"f.{inner} {pins} b.{inner} -1"
    if key[0] == "r":
        return [plain, f"b.{inner} {inner} 0 v=v({','.join(nodes)})/{factor}", current]
    if key[0] == "l":
        return [plain, f"f.{inner} 0 {inner} b.{inner} 1", f"b.{inner} {pins} v=v({inner})*{factor}"]
    if law[1] == "charge":
        return [plain, f"b.{inner} {inner} 0 v={factor}", current]
    copy = [f"e.{inner} {inner}.copy 0 {pins} 1", f"v.{inner} {inner}.copy {inner} 0"]
    return [plain, *copy, f"b.{inner} {pins} i=i(v.{inner})*{factor}"]


def modulated_swing(waveform: Waveform) -> str:
    """Return the formula of the time for how far an AM or FM waveform is from its resting level."""
    _, amplitude, third, fourth, fifth, delay, *phases = waveform.padded
    modulation_hz, carrier_hz = (fourth, fifth) if waveform.kind == "am" else (fifth, third)
    modulation, carrier = (
        f"{2 * math.pi * hertz!r}*(time-({delay!r}))+({math.radians(degrees)!r})"
        for hertz, degrees in zip((modulation_hz, carrier_hz), phases, strict=True)
    )
    if waveform.kind == "am":
        signal = f"({amplitude!r}+({third!r})*sin({modulation}))*sin({carrier})"
    else:
        signal = f"({amplitude!r})*sin({carrier}+({fourth!r})*sin({modulation}))"
    return f"(time>{delay!r})*{signal}"


def expand_modulated(key: str, nodes: Sequence[str], rest: str, waveform: Waveform) -> list[str]:
    """Return an AM or FM source as a formula of the time, since ngspice has changed the order of their arguments."""
    formula, inner = f"{key[0]}={waveform.rest!r}+{modulated_swing(waveform)}", inner_node(key)
    others = FUNCTION.sub("sin(0 0 1) ", rest)
    if key[0] == "i":
        return [f"{key} {' '.join(nodes)} {others}", f"b.{inner} {' '.join(nodes)} {formula}"]
    return [f"{key} {nodes[0]} {inner} {others}", f"b.{inner} {inner} {nodes[1]} {formula}"]


def is_ideal_diode(model_body: str) -> bool:
    """Return whether a model, from its kind onwards, is LTspice's piecewise-linear diode, which has no junction."""
    return bool(re.match(rf"d\b.*\b(?:{'|'.join(_IDEAL_DIODE)}) ?=", model_body))


def as_code_model(card: str) -> str | None:
    """Return the card of the XSPICE model that stands for an ideal diode or a smooth switch, or else None."""
    body = card.split(maxsplit=2)[2]
    if is_ideal_diode(body):
        model = ModelCard.parse(card)
        given = {name: value for name, value in model.settings.items() if name in _IDEAL_DIODE}
        return ModelCard(model.name, "sidiode", {"roff": "1e12"} | given).text
    if not re.match(r"c?sw\b.*\b[vi]o(?:n|ff) ?=", body):
        return None
    model = ModelCard.parse(card)
    letter, kind = _SMOOTH_SWITCHES[model.kind]
    names = {f"{letter}on": "cntl_on", f"{letter}off": "cntl_off", "ron": "r_on", "roff": "r_off"}
    defaults = {"cntl_on": "1", "cntl_off": "0", "r_on": "1", "r_off": "1e6", "log": "true"}
    given = {names[name]: value for name, value in model.settings.items() if name in names}
    return ModelCard(model.name, kind, defaults | given | ({"limit": "true"} if letter == "i" else {})).text


def expand_to_code_model(key: str, nodes: Sequence[str], rest: str) -> list[str]:
    """Return the XSPICE instance of a diode or a switch whose model `as_code_model` has translated."""
    words, pins = rest.split(), " ".join(nodes[:2])
    if key[0] == "d":
        return [f"a.{key} {pins} {words[0]}"]
    if key[0] == "s":
        return [f"a.{key} %gd({' '.join(nodes[2:])}) %gd({pins}) {words[0]}"]
    return [f"a.{key} %vnam({words[0]}) %gd({pins}) {words[1]}"]
