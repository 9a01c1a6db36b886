"""SPICE's junction diode and Gummel-Poon transistor, with their charges and their dependence on temperature.

The equations are those of SPICE 3 as ngspice keeps them, and the variables have the names of the model's parameters.
A model that sets any other parameter is refused, and left to ngspice.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.devices import model_body, stated_settings
from analogdx.circuit.waveforms import NUMBER
from analogdx.quantities import read_spice_value
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.equations import Equations
from analogdx.simulation.engines.nonlinear.tape import Value, exp, log, maximum, power, select, sin, sqrt

_VOLTS_PER_KELVIN, _ROOM, _ZERO_CELSIUS = 1.38064852e-23 / 1.6021766208e-19, 300.15, 273.15
_GMIN = 1e-12  # SPICE puts this conductance across every junction

# The default of each parameter. Where 0 makes no sense, as for `vaf` or `bv`, it means that the effect is left out.
_SHARED = {"area": 1.0, "eg": 1.11, "xti": 3.0, "fc": 0.5, "tnom": 27.0}
_DIODE = (
    _SHARED | {"is": 1e-14, "n": 1.0, "ibv": 1e-3, "vj": 1.0, "m": 0.5} | dict.fromkeys(("rs", "bv", "cjo", "tt"), 0.0)
)
_TRANSISTOR = (
    _SHARED
    | {"is": 1e-16, "bf": 100.0, "br": 1.0, "nf": 1.0, "nr": 1.0, "ne": 1.5, "nc": 2.0, "nkf": 0.5, "xcjc": 1.0}
    | {"vje": 0.75, "vjc": 0.75, "mje": 0.33, "mjc": 0.33}
    | dict.fromkeys(("vaf", "var", "ikf", "ikr", "ise", "isc", "rb", "rbm", "irb", "re", "rc", "xtb"), 0.0)
    | dict.fromkeys(("cje", "cjc", "tf", "tr", "xtf", "vtf", "itf"), 0.0)
)
_OTHER_NAMES = {"d": {"cj0": "cjo", "cj": "cjo", "mj": "m"}, "q": {"va": "vaf", "vb": "var", "ik": "ikf", "nk": "nkf"}}
# These change no waveform, or none while they have the value given.
_NOTES = {"kf", "af", "iave", "vpk", "vceo", "icrating", "vjs", "mjs"}
_UNDERSTOOD = re.compile(r"(?:mfg|type) ?= ?\w+|\w+ ?= ?[-+]?[\d.]+(?:e[-+]?\d+)?[a-z]*(?![^\s(),])|[\s(),]")
_IDLE = {"level": 1.0, "cjs": 0.0, "ptf": 0.0, "isr": 0.0, "ikf": 0.0}
# ngspice alters a larger value of these.
_LARGEST = {"fc": 0.95, "m": 0.9, "mje": 0.99, "mjc": 0.99, "vj": 2.0}


@dataclass(frozen=True)
class _Temperature:
    """The circuit's temperature and that at which a model was measured, in kelvin."""

    kelvin: Value
    nominal: Value

    @property
    def thermal_voltage(self) -> Value:
        return _VOLTS_PER_KELVIN * self.kelvin

    def log_saturation_factor(self, eg: Value, xti: Value) -> Value:
        ratio = self.kelvin / self.nominal
        return (ratio - 1.0) * eg / self.thermal_voltage + xti * log(ratio)

    def junction(self, cj: Value, vj: Value, m: Value) -> tuple[Value, Value]:
        """Return a junction's capacitance at zero bias and its built-in potential, at this temperature."""

        def shift(kelvin: Value) -> Value:
            gap = 1.16 - 7.02e-4 * kelvin * kelvin / (kelvin + 1108.0)
            return gap - 1.1150877 * kelvin / _ROOM - 3.0 * _VOLTS_PER_KELVIN * kelvin * log(kelvin / _ROOM)

        def growth(kelvin: Value, potential: Value) -> Value:
            return 1.0 + m * (4e-4 * (kelvin - _ROOM) - (potential / at_room - 1.0))

        at_room = (vj - shift(self.nominal)) * _ROOM / self.nominal
        potential = shift(self.kelvin) + at_room * self.kelvin / _ROOM
        return cj * growth(self.kelvin, potential) / growth(self.nominal, vj), potential


def add_diode(equations: Equations, deck: Deck, part: Element, varied: Mapping[str, Value], celsius: Value) -> None:
    """Add a diode. `varied` holds the parameters that differ from board to board."""
    p = _parameters(deck, part, _DIODE, ("d",), varied)
    temperature = _Temperature(celsius + _ZERO_CELSIUS, p["tnom"] + _ZERO_CELSIUS)
    vt, slope = temperature.thermal_voltage, p["n"] * temperature.thermal_voltage
    saturation = p["is"] * p["area"] * exp(temperature.log_saturation_factor(p["eg"], p["xti"]) / p["n"])
    knee = None
    if p["bv"] != 0:  # the knee is placed so that the current is `ibv` at −`bv`
        knee = p["bv"] - slope * log(1.0 + p["ibv"] / saturation)
        for _ in range(3):
            knee = p["bv"] - slope * log(maximum(p["ibv"] / saturation + 1.0 - knee / vt, 1.0))
        knee = select(p["ibv"] - saturation * p["bv"] / vt, knee, p["bv"])
    pins = _behind(equations, part, 0, p["rs"] / p["area"]), part.nodes[1]
    control = equations.junction(pins, slope, saturation, knee)
    v = control.value
    current = saturation * _rectified(v, slope)
    if knee is not None:
        current = select(v + knee, current, -saturation * exp(-(v + knee) / slope))
    current += _GMIN * v
    equations.add_current(pins, current, control)
    depletion = _depletion_charge(v, p["cjo"] * p["area"], p["vj"], p["m"], p["fc"], temperature)
    equations.add_charge(pins, p["tt"] * current + depletion, control)


def add_transistor(
    equations: Equations, deck: Deck, part: Element, varied: Mapping[str, Value], celsius: Value
) -> None:
    """Add a bipolar transistor. `varied` holds the parameters that differ from board to board."""
    p = _parameters(deck, part, _TRANSISTOR, ("npn", "pnp"), varied)
    if p["area"] != 1:  # ngspice does not scale the two junctions alike
        raise UnsupportedError(f"it does not know the area of {part.name}")
    temperature = _Temperature(celsius + _ZERO_CELSIUS, p["tnom"] + _ZERO_CELSIUS)
    vt, log_factor = temperature.thermal_voltage, temperature.log_saturation_factor(p["eg"], p["xti"])
    saturation, gain_factor = (
        p["is"] * exp(log_factor),
        power(temperature.kelvin / temperature.nominal, p["xtb"]),
    )
    collector, emitter = (_behind(equations, part, pin, p[name]) for pin, name in ((0, "rc"), (2, "re")))
    outer_base = part.nodes[1]
    base = outer_base if p["rb"] == 0 else equations.inner_node(f"{part.key}#1", outer_base)
    # A PNP is an NPN with every voltage and current reversed.
    order = 1 if model_body(deck, part).startswith("npn") else -1
    to_emitter, to_collector = (base, emitter)[::order], (base, collector)[::order]
    controls = [equations.junction(pins, vt, saturation) for pins in (to_emitter, to_collector)]
    vbe, vbc = (each.value for each in controls)

    def leakage(v: Value, size: Value, n: Value) -> Value:
        size = select(size - 1e-4, size * p["is"], size)  # ngspice reads a large one as a multiple of `is`
        return size * exp(log_factor / n) / gain_factor * _rectified(v, n * vt) + _GMIN * v

    forward, reverse = saturation * _rectified(vbe, p["nf"] * vt), saturation * _rectified(vbc, p["nr"] * vt)
    into_emitter = forward / (p["bf"] * gain_factor) + leakage(vbe, p["ise"], p["ne"])
    into_collector = reverse / (p["br"] * gain_factor) + leakage(vbc, p["isc"], p["nc"])
    injection = forward * _reciprocal(p["ikf"]) + reverse * _reciprocal(p["ikr"])
    early = 1.0 - vbc * _reciprocal(p["vaf"]) - vbe * _reciprocal(p["var"])
    per_base_charge = 2.0 * early / (1.0 + power(maximum(1.0 + 4.0 * injection, 1e-12), p["nkf"]))
    equations.add_current(to_emitter, into_emitter, *controls)
    equations.add_current(to_collector, into_collector, *controls)
    equations.add_current((collector, emitter)[::order], (forward - reverse) * per_base_charge, *controls)
    if base != outer_base:
        drop = equations.across((outer_base, base))
        ohms = _base_resistance(p, per_base_charge, into_emitter + into_collector)
        equations.add_current((outer_base, base), drop.value / ohms, drop, *controls)

    crowding = 1.0 if p["itf"] == 0 else maximum(forward, 0.0) / (maximum(forward, 0.0) + p["itf"])
    slowing = 1.0 + p["xtf"] * exp(vbc * _reciprocal(1.44 * p["vtf"])) * crowding * crowding
    diffusion = p["tf"] * select(vbe, forward * slowing * per_base_charge, forward)
    emitter_charge = diffusion + _depletion_charge(vbe, p["cje"], p["vje"], p["mje"], p["fc"], temperature)
    equations.add_charge(to_emitter, emitter_charge, *controls)
    outer_pins = (outer_base, collector)[::order]
    for pins, control, share, stored in (
        (to_collector, controls[1], p["xcjc"], p["tr"] * reverse),
        (outer_pins, equations.across(outer_pins), 1.0 - p["xcjc"], 0.0),
    ):
        depletion = _depletion_charge(control.value, share * p["cjc"], p["vjc"], p["mjc"], p["fc"], temperature)
        equations.add_charge(pins, stored + depletion, control)


def _base_resistance(p: Mapping[str, Value], per_base_charge: Value, base_current: Value) -> Value:
    """Return the base's resistance, which falls from `rb` towards `rbm` at high currents."""
    if p["rb"] == p["rbm"] or p["irb"] == 0:
        return p["rbm"] + (p["rb"] - p["rbm"]) * per_base_charge
    ratio = maximum(base_current / p["irb"], 1e-4)  # below this, rounding swamps tan z − z
    z = (sqrt(1.0 + 14.59025 * ratio) - 1.0) / (2.4317 * sqrt(ratio))
    tangent = sin(z) / sin(z + math.pi / 2)
    return p["rbm"] + 3.0 * (p["rb"] - p["rbm"]) * (tangent - z) / (z * tangent * tangent)


def _rectified(v: Value, slope: Value) -> Value:
    """Return exp(v / slope) − 1. SPICE's cubic form for reverse bias is within 0.5% of a saturation current of it."""
    return exp(v / slope) - 1.0


def _depletion_charge(v: Value, cj: Value, vj: Value, m: Value, fc: Value, temperature: _Temperature) -> Value:
    """Return the charge of the capacitance cj · (1 − v / vj)^−m, which goes on in a straight line above fc · vj."""
    if cj == 0:
        return 0.0
    cj, vj = temperature.junction(cj, vj, m)
    beyond = maximum(v - fc * vj, 0.0)
    below = cj * vj / (1.0 - m) * (1.0 - power(1.0 - (v - beyond) / vj, 1.0 - m))
    at_border = cj * power(1.0 - fc, -m)
    return below + beyond * (at_border + beyond * (at_border * m / (2.0 * vj * (1.0 - fc))))


def _reciprocal(value: Value) -> Value:
    return 0.0 if value == 0 else 1.0 / value


def _behind(equations: Equations, part: Element, pin: int, ohms: Value) -> str:
    """Add a pin's series resistance if it has one, and return the node behind it."""
    if ohms == 0:
        return part.nodes[pin]
    inner = equations.inner_node(f"{part.key}#{pin}", part.nodes[pin])
    equations.add_resistance((part.nodes[pin], inner), ohms)
    return inner


def _parameters(
    deck: Deck, part: Element, defaults: Mapping[str, float], types: tuple[str, ...], varied: Mapping[str, Value]
) -> dict[str, Value]:
    """Return every parameter of a device, or raise an `UnsupportedError` if it has an unknown one."""
    kind, _, body = model_body(deck, part).partition(" ")
    instance = re.fullmatch(rf"\S+(?: (?:area ?= ?)?({NUMBER}))?", part.rest)
    if kind not in types or not instance or _UNDERSTOOD.sub("", body):
        raise UnsupportedError(f"it does not know all of {part.name} and its model")
    given: dict[str, Value] = {"area": read_spice_value(instance[1])} if instance[1] else {}
    for name, value in (stated_settings(body) | dict(varied)).items():
        if (name := _OTHER_NAMES[part.kind].get(name, name)) in defaults:
            given[name] = value
        elif name not in _NOTES and _IDLE.get(name) != value:
            raise UnsupportedError(f"it does not know the parameter '{name}' of {part.name}")
    found = {**defaults, "rbm": given.get("rb", 0.0), **given}
    for name, limit in _LARGEST.items():
        if isinstance(value := found.get(name, 0.0), float) and value > limit:
            raise UnsupportedError(f"the '{name}' of {part.name} is too large for it")
    return found
