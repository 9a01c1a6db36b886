"""The JFET and the level-1 MOSFET of Shichman and Hodges, as ngspice keeps them.

With a and b for how far the gate is above its threshold at the source's end and at the drain's, or 0 where it is not,
the channel's current is β (a² − b²) (1 + λ |vds|). That holds in every region and in both directions.

Meyer's capacitances of the MOSFET's gate are not the derivatives of any charge, so each carries the current C dv/dt.
The rate dv/dt is an auxiliary unknown. As in SPICE, the Jacobian takes C for a constant: its change would pass for a
negative conductance when stability is judged. The variables have the names of the models' parameters.
"""

import math
from dataclasses import replace

from analogdx.circuit.deck import Element
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.cards import Cards, DeviceType, Parameters, is_newer_ngspice, may_exceed
from analogdx.simulation.engines.nonlinear.equations import Control, Equations, Pins
from analogdx.simulation.engines.nonlinear.formulas import clamp, magnitude
from analogdx.simulation.engines.nonlinear.junctions import LEAKY, depletion, exponential, junction_voltage
from analogdx.simulation.engines.nonlinear.tape import Value, exp, log, maximum, minimum, power, select, sqrt

_JFET = DeviceType(
    ("njf", "pjf"),
    {"vto": -2.0, "beta": 1e-4, "is": 1e-14, "n": 1.0, "pb": 1.0, "fc": 0.5, "b": 1.0, "eg": 1.11}
    | dict.fromkeys(("lambda", "rd", "rs", "cgs", "cgd", "xti", "tcv", "vtotc", "bex", "betatce"), 0.0),
    {"area": 1.0, "multiplier": 1.0},
    {"vt0": "vto"},
)
_MOSFET = DeviceType(
    ("nmos", "pmos"),
    {"kp": 2e-5, "phi": 0.6, "is": 1e-14, "pb": 0.8, "mj": 0.5, "mjsw": 0.5, "fc": 0.5, "uo": 600.0, "tpg": 1.0}
    | dict.fromkeys(("vto", "gamma", "lambda", "rd", "rs", "rsh", "js", "tox", "ld", "nsub", "nss"), 0.0)
    | dict.fromkeys(("cbd", "cbs", "cj", "cjsw", "cgso", "cgdo", "cgbo"), 0.0),
    {"multiplier": 1.0, "nrd": 1.0, "nrs": 1.0, "pd": 0.0, "ps": 0.0},
    {"vt0": "vto", "u0": "uo"},
    "off|ic|icv[dgb]s",
)
_PERMITTIVITY, _CHARGE, _INTRINSIC_DENSITY = 8.854214871e-12, 1.6021766208e-19, 1.45e16
# ngspice's form of Meyer's capacitances takes the channel to saturate at no less than this, in volts.
_LEAST_SATURATION = 0.025


def add_jfet(equations: Equations, cards: Cards, part: Element) -> None:
    """Add a JFET. A P channel is an N channel with every voltage and current reversed."""
    p = cards.of_device(part, _JFET)
    temperature, size, order = p.temperature, p["area"] * p["multiplier"], p.polarity
    n = p["n"] if p["n"] != 1 and is_newer_ngspice(41, 44, part, "n") else 1.0
    saturation = p["is"] * size * exp(temperature.log_saturation_factor(p["eg"] / n, p["xti"]))
    threshold = p["vto"] + (p["vtotc"] if "vtotc" in p.given else -p["tcv"]) * temperature.rise
    if "betatce" in p.given:
        beta = p["beta"] * size * exp(math.log(1.01) * p["betatce"] * temperature.rise)
    else:
        beta = p["beta"] * size * power(temperature.ratio, p["bex"])
    drain, source = (
        equations.behind(f"{part.key}#{pin}", part.nodes[pin], p[name] / size) for pin, name in ((0, "rd"), (2, "rs"))
    )
    slope, controls, ends = n * temperature.thermal_voltage, [], []
    for end, capacitance in ((source, p["cgs"]), (drain, p["cgd"])):
        pins = (part.nodes[1], end)[::order]
        controls.append(control := junction_voltage(equations, pins, slope, saturation))
        current = exponential(control.value, saturation, slope, may_exceed(p["is"] * size, LEAKY)) - saturation
        equations.add_current(pins, current + cards.options["gmin"] * p["multiplier"] * control.value, control)
        layer = depletion(control.value, capacitance * size, p["pb"], 0.5, minimum(p["fc"], 0.95), temperature)
        equations.add_charge(pins, 0.0, control, depletion=layer)
        # The doping tail `b` of Parker and Skellern adds a cubic term.
        drive, tail = (
            maximum(control.value - threshold, 0.0),
            0.0 if p["b"] == 1 else (1 - p["b"]) / (p["pb"] - p["vto"]),
        )
        ends.append(drive * drive * (p["b"] + tail * drive))
    modulation = beta + beta * p["lambda"] * magnitude(controls[0].value - controls[1].value)
    equations.add_current((drain, source)[::order], (ends[0] - ends[1]) * modulation, *controls)


def add_mosfet(equations: Equations, cards: Cards, part: Element) -> None:
    """Add a MOSFET of level 1. A P channel is an N channel with every voltage and current reversed."""
    sizes = {name: cards.options[f"def{name}"] for name in ("l", "w", "ad", "as")}
    p = cards.of_device(part, replace(_MOSFET, own_defaults={**_MOSFET.own_defaults, **sizes}))
    if len(part.nodes) != 4:
        raise UnsupportedError(f"it needs four pins on {part.name}")
    if cards.options["scale"] != 1:
        raise UnsupportedError(f"it does not know how the option 'scale' changes {part.name}")
    temperature, order, count = p.temperature, p.polarity, p["multiplier"]
    per_area = 0.0 if p["tox"] == 0 else 3.9 * _PERMITTIVITY / p["tox"]
    if per_area != 0:
        _derive_from_process(p, per_area)
    length, width, (gap, nominal_gap) = p["l"] - 2.0 * p["ld"], p["w"] * count, temperature.band_gaps
    phi = temperature.potential(p["phi"])
    built_in = order * (p["vto"] + 0.5 * (nominal_gap - gap)) - p["gamma"] * sqrt(p["phi"]) + 0.5 * (phi - p["phi"])
    unbiased = built_in + p["gamma"] * sqrt(phi)

    def limit(voltage: Value, before: Value) -> Value:
        # The gate's drive may double in an iteration, and grow by a volt.
        return minimum(voltage, 2.0 * maximum(before, unbiased) + (1.0 - unbiased))

    gate, body, ends, gates, bodies = part.nodes[1], part.nodes[3], [], [], []
    for pin, letter in ((2, "s"), (0, "d")):
        ohms = p[f"r{letter}"] if f"r{letter}" in p.given else p["rsh"] * p[f"nr{letter}"]
        ends.append(end := equations.behind(f"{part.key}#{pin}", part.nodes[pin], ohms / count))
        gates.append(equations.limited((gate, end)[::order], limit))
        bodies.append(_add_body_diode(equations, p, (body, end)[::order], letter, cards.options["gmin"]))
    controls = [*gates, *bodies] if p["gamma"] != 0 else gates
    vds, bias = gates[0].value - gates[1].value, maximum(bodies[0].value, bodies[1].value)
    # Under forward bias, the root goes on in a straight line.
    root = maximum(sqrt(phi - minimum(bias, 0.0)) - maximum(bias, 0.0) / (2.0 * sqrt(phi)), 0.0)
    threshold = built_in + p["gamma"] * root
    at_source, at_drain = (maximum(each.value - threshold, 0.0) for each in gates)
    beta = 0.5 * p["kp"] / (temperature.ratio * sqrt(temperature.ratio)) * width / length
    current = (at_source * at_source - at_drain * at_drain) * (beta + beta * p["lambda"] * magnitude(vds))
    equations.add_current(ends[::-order], current, *controls)

    overlaps = p["cgso"] * width, p["cgdo"] * width, p["cgbo"] * count * length
    shares = _meyer(maximum(gates[0].value, gates[1].value) - threshold, vds, phi) if per_area != 0 else (0.0,) * 3
    for end, letter, overlap, share in zip((*ends, body), "sdb", overlaps, shares, strict=True):
        voltage = equations.across((gate, end))
        equations.add_charge((gate, end), overlap * voltage.value, voltage)
        if share != 0 and voltage.signs:
            pins, whole = equations.auxiliary(f"{part.key}#g{letter}")  # the current of the whole oxide's capacitance
            equations.add_charge(pins, per_area * length * width * voltage.value, voltage)
            equations.add_current((gate, end), share * whole.value, whole)


def _derive_from_process(p: Parameters, per_area: Value) -> None:
    """Work out the electrical parameters that a model leaves out, from its oxide and its doping."""

    def fill(name: str, value: Value) -> None:
        p[name] = p[name] if name in p.given else value

    fill("kp", p["uo"] * 1e-4 * per_area)
    if "nsub" in p.given:
        doping, order, half_gap = p["nsub"] * 1e6, p.polarity, 0.5 * p.temperature.band_gaps[1]
        fill("phi", maximum(2.0 * p.temperature.nominal_voltage * log(doping / _INTRINSIC_DENSITY), 0.1))
        fill("gamma", sqrt(2 * 11.7 * _PERMITTIVITY * _CHARGE * doping) / per_area)
        of_gate = 3.2 if p["tpg"] == 0 else 3.25 + half_gap - order * p["tpg"] * half_gap
        flat_band = of_gate - (3.25 + half_gap + 0.5 * order * p["phi"]) - p["nss"] * 1e4 * _CHARGE / per_area
        fill("vto", flat_band + order * (p["gamma"] * sqrt(p["phi"]) + p["phi"]))


def _add_body_diode(equations: Equations, p: Parameters, pins: Pins, letter: str, gmin: float) -> Control:
    """Add the junction between the body and the source or the drain, whose `letter` is s or d. Return its voltage."""
    temperature, count, area = p.temperature, p["multiplier"], p[f"a{letter}"]
    vt, (gap, nominal_gap) = temperature.thermal_voltage, temperature.band_gaps
    nominal = p["is"] if 0 in (p["js"], p["ad"], p["as"]) else p["js"] * area
    saturation = nominal * count * exp(nominal_gap / temperature.nominal_voltage - gap / vt)
    control = junction_voltage(equations, pins, vt, saturation)
    v, forward = control.value, exponential(control.value, saturation, vt)
    if may_exceed(nominal * count, 0.1 * LEAKY):  # ngspice drops the exponential's last 5% at once
        forward = select(v + 3.0 * vt, forward, 0.0)
    equations.add_current(pins, gmin * v + forward - saturation, control)
    bottom = p[f"cb{letter}"] if f"cb{letter}" in p.given else p["cj"] * area
    layers = [
        depletion(v, farads * count, p["pb"], p[grading], p["fc"], temperature)
        for farads, grading in ((bottom, "mj"), (p["cjsw"] * p[f"p{letter}"], "mjsw"))
    ]
    equations.add_charge(pins, 0.0, control, depletion=(layers[0][0] + layers[1][0], layers[0][1] + layers[1][1]))
    return control


def _meyer(drive: Value, vds: Value, phi: Value) -> tuple[Value, Value, Value]:
    """Return the shares of the oxide's capacitance that go from the gate to the source, the drain and the body.

    `drive` is how far the gate is above its threshold, at whichever end of the channel that is more.
    """
    channel, saturation = (
        clamp(2.0 / 3.0 + drive * (4.0 / 3.0 / phi), 0.0, 2.0 / 3.0),
        maximum(drive, _LEAST_SATURATION),
    )
    ratio = saturation / (2.0 * saturation - minimum(magnitude(vds), saturation))
    near, far = channel * (1.0 - (1.0 - ratio) * (1.0 - ratio)), channel * (1.0 - ratio * ratio)
    return select(vds, near, far), select(vds, far, near), clamp(-drive / phi, 0.0, 1.0)
