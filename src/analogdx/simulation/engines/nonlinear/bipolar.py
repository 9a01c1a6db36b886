"""The Gummel-Poon transistor, with its charges and its dependence on temperature, as ngspice keeps it.

With the junctions' diffusion currents If and Ir, the current from collector to emitter is (If − Ir) / qb, where

    qb = (1 + (1 + 4 If / ikf + 4 Ir / ikr)^nkf) / (2 (1 − vbc / vaf − vbe / var))

is the base charge. The variables have the names of the model's parameters.
"""

import math

from analogdx.circuit.deck import GROUND, Element
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.cards import Cards, DeviceType, Parameters, may_exceed
from analogdx.simulation.engines.nonlinear.equations import Control, Equations
from analogdx.simulation.engines.nonlinear.formulas import tan
from analogdx.simulation.engines.nonlinear.junctions import LEAKY, depletion, exponential, junction_voltage
from analogdx.simulation.engines.nonlinear.tape import Value, exp, maximum, minimum, power, select, sqrt

# The parameters that have temperature coefficients, by the stem of those: `trb` stands for trb1 and trb2.
_DRIFTING = {"trm": "rbm"} | {
    f"t{name}": name
    for name in "bf br vaf var ikf ikr rb rc re irb nf nr ne nc itf tf tr mje mjc mjs".split()  # noqa: SIM905
}
# Where 0 makes no sense, as for `vaf`, it means that the effect is left out.
_TRANSISTOR = DeviceType(
    ("npn", "pnp"),
    {"is": 1e-16, "bf": 100.0, "br": 1.0, "nf": 1.0, "nr": 1.0, "ne": 1.5, "nc": 2.0, "nkf": 0.5, "xcjc": 1.0}
    | {"vje": 0.75, "vjc": 0.75, "vjs": 0.75, "mje": 0.33, "mjc": 0.33, "fc": 0.5, "eg": 1.11, "xti": 3.0}
    | dict.fromkeys(("vaf", "var", "ikf", "ikr", "ise", "isc", "rb", "rbm", "irb", "re", "rc", "xtb"), 0.0)
    | dict.fromkeys(("cje", "cjc", "cjs", "mjs", "tf", "tr", "xtf", "vtf", "itf", "ptf", "subs"), 0.0)
    | {f"{stem}{order}": 0.0 for stem in _DRIFTING for order in (1, 2)},
    {"area": 1.0, "areab": 1.0, "areac": 1.0, "multiplier": 1.0},
    {"va": "vaf", "vb": "var", "ik": "ikf", "nk": "nkf", "c2": "ise", "c4": "isc", "tref": "tnom"}
    | {"pe": "vje", "me": "mje", "pc": "vjc", "mc": "mjc", "csub": "cjs", "ccs": "cjs", "ps": "vjs", "ms": "mjs"}
    | {"trb": "trb1", "trc": "trc1", "tre": "tre1"},
    "off|ic|icvbe|icvce|ibe|ibc|rco",  # without `rco`, the other parameters of quasi-saturation have no effect
    "iss|tlevc?",
)
_LARGEST = {"fc": 0.9999, "mje": 0.999, "mjc": 0.999, "mjs": 0.999, "nkf": 1.0}


def add_bipolar(equations: Equations, cards: Cards, part: Element) -> None:
    """Add a bipolar transistor. A PNP is an NPN with every voltage and current reversed."""
    p = cards.of_device(part, _TRANSISTOR)
    if len(part.nodes) > 4:
        raise UnsupportedError(f"it does not know the thermal pin of {part.name}")
    is_leaky = may_exceed(p["is"] * p["area"] * p["multiplier"], LEAKY)
    is_lateral = p["subs"] == -1 or (p["subs"] != 1 and p.kind == "pnp")
    _adjust(p, is_lateral)
    vt, order, gmin = p.temperature.thermal_voltage, p.polarity, cards.options["gmin"] * p["multiplier"]
    collector, emitter = (
        equations.behind(f"{part.key}#{pin}", part.nodes[pin], p[name]) for pin, name in ((0, "rc"), (2, "re"))
    )
    outer_base = part.nodes[1]
    base = outer_base if p["rb"] == 0 else equations.inner_node(f"{part.key}#1", outer_base)
    to_emitter, to_collector = (base, emitter)[::order], (base, collector)[::order]
    controls = [junction_voltage(equations, pins, vt, p["is"]) for pins in (to_emitter, to_collector)]
    vbe, vbc = (each.value for each in controls)

    def base_current(v: Value, diffusion: Value, saturation: Value, gain: Value, leakage: Value, n: Value) -> Value:
        linear = gmin * v + (saturation * (-1.0 / gain) - leakage)
        return linear + diffusion / gain + exponential(v, leakage, n * vt, is_leaky)

    # These two are larger than If and Ir by their saturation currents, which join the constant terms.
    forward = exponential(vbe, p["is"], p["nf"] * vt, is_leaky)
    reverse = exponential(vbc, p["ibc"], p["nr"] * vt, is_leaky)
    into_emitter = base_current(vbe, forward, p["is"], p["bf"], p["ise"], p["ne"])
    into_collector = base_current(vbc, reverse, p["ibc"], p["br"], p["isc"], p["nc"])
    per_base_charge = _per_base_charge(p, vbe, vbc, forward, reverse)
    equations.add_current(to_emitter, into_emitter, controls[0])
    equations.add_current(to_collector, into_collector, controls[1])
    through = (collector, emitter)[::order]
    if p["ptf"] == 0 or p["tf"] == 0:
        offset = 0.0 if p["ibc"] == p["is"] else p["ibc"] - p["is"]
        equations.add_current(through, (forward - reverse + offset) * per_base_charge, *controls)
    else:
        late = _delayed(equations, part, p, (forward - p["is"]) * per_base_charge, controls)
        equations.add_current(through, late.value - (reverse - p["ibc"]) * per_base_charge, late, *controls)
    if base != outer_base:
        drop = equations.across((outer_base, base))
        if p["rb"] == p["rbm"]:
            equations.add_resistance((outer_base, base), p["rb"])
        else:
            ohms = _base_resistance(p, per_base_charge, into_emitter + into_collector)
            equations.add_current((outer_base, base), drop.value / ohms, drop, *controls)

    crowding = 1.0 if p["itf"] == 0 or p["xtf"] == 0 else forward / (forward + p["itf"])
    slowing = 1.0 + p["xtf"] * exp(vbc * _reciprocal(1.44 * p["vtf"])) * (crowding * crowding)
    layer = depletion(vbe, p["cje"], p["vje"], p["mje"], p["fc"], p.temperature)
    equations.add_charge(to_emitter, forward * (p["tf"] * slowing) * per_base_charge, *controls, depletion=layer)
    outer_pins = (outer_base, collector)[::order]
    for pins, control, share, stored in (
        (to_collector, controls[1], p["xcjc"], p["tr"] * reverse),
        (outer_pins, equations.across(outer_pins), 1.0 - p["xcjc"], 0.0),
    ):
        layer = depletion(control.value, share * p["cjc"], p["vjc"], p["mjc"], p["fc"], p.temperature)
        equations.add_charge(pins, stored, control, depletion=layer)

    substrate = (*part.nodes, GROUND)[3]
    pins = ((base, substrate) if is_lateral else (substrate, collector))[::order]
    control = equations.across(pins)
    equations.add_current(pins, gmin * control.value, control)
    layer = depletion(control.value, p["cjs"], p["vjs"], p["mjs"], 0.0, p.temperature)
    equations.add_charge(pins, 0.0, control, depletion=layer)


def _adjust(p: Parameters, is_lateral: bool) -> None:
    """Bring the parameters to the transistor's temperature and size, and add `ibc`, the saturation current of Ir."""
    temperature, area = p.temperature, p["area"]
    log_factor = temperature.log_saturation_factor(p["eg"], p["xti"])
    gain_factor: Value = 1.0 if p["xtb"] == 0 else power(temperature.ratio, p["xtb"])
    for leakage, n in (("ise", "ne"), ("isc", "nc")):
        if (size := p[leakage]) != 0:  # ngspice reads a large one as a multiple of `is`
            p[leakage] = select(size - 1e-4, size * p["is"], size) * exp(log_factor / p[n]) / gain_factor
    if "rbm" not in p.given:
        p["rbm"] = p["rb"]
    for stem, name in _DRIFTING.items():
        if f"{stem}1" in p.given or f"{stem}2" in p.given:
            p[name] *= p.drift(f"{stem}1", f"{stem}2")
        elif name in ("bf", "br"):
            p[name] *= gain_factor
    for name, largest in _LARGEST.items():
        p[name] = minimum(p[name], largest)

    sizes = [(p[name] if name in p.given else area) * p["multiplier"] for name in ("areab", "areac")]
    size, (of_collector, of_substrate) = area * p["multiplier"], sizes[:: -1 if is_lateral else 1]
    p["is"] *= exp(log_factor)
    p["ibc"] = p["is"] * (area * of_collector)  # ngspice does apply both areas
    for names, factor in (
        (("is", "ise", "ikf", "ikr", "irb", "itf", "cje"), size),
        (("rb", "rbm", "rc", "re"), 1.0 / size),
        (("isc", "cjc"), of_collector),
        (("cjs",), of_substrate),
    ):
        p.update({name: p[name] * factor for name in names})


def _per_base_charge(p: Parameters, vbe: Value, vbc: Value, forward: Value, reverse: Value) -> Value:
    """Return 1 / qb."""
    by_forward, by_reverse = 4.0 * _reciprocal(p["ikf"]), 4.0 * _reciprocal(p["ikr"])
    has_knee = by_forward != 0 or by_reverse != 0
    scale = 2.0 if has_knee else 1.0
    early = scale + vbc * (-scale * _reciprocal(p["vaf"])) + vbe * (-scale * _reciprocal(p["var"]))
    if not has_knee:
        return early
    injection = (1.0 - p["is"] * by_forward - p["ibc"] * by_reverse) + forward * by_forward + reverse * by_reverse
    return early / (1.0 + power(injection, p["nkf"]))


def _delayed(equations: Equations, part: Element, p: Parameters, current: Value, controls: list[Control]) -> Control:
    """Return the current y behind the Bessel filter (1 + τs + τ²s²/3) y = current, which gives the excess phase."""
    delay = p["ptf"] * p["tf"] * (math.pi / 180)
    (to_late, late), (to_early, early) = (equations.auxiliary(f"{part.key}#{name}") for name in ("late", "early"))
    equations.add_current(to_late, current, *controls)
    equations.add_charge(to_late, -delay * early.value, early)
    equations.add_current(to_early, late.value, late)
    equations.add_charge(to_early, delay / 3.0 * late.value, late)
    return late


def _base_resistance(p: Parameters, per_base_charge: Value, base_current: Value) -> Value:
    """Return the base's resistance, which falls from `rb` towards `rbm` at high currents."""
    if p["irb"] == 0:
        return p["rbm"] + (p["rb"] - p["rbm"]) * per_base_charge
    ratio = maximum(base_current / p["irb"], 1e-4)  # below this, rounding swamps tan z − z
    z = (sqrt(1.0 + 14.59025 * ratio) - 1.0) / (2.4317 * sqrt(ratio))
    tangent = tan(z)
    return p["rbm"] + 3.0 * (p["rb"] - p["rbm"]) * (tangent - z) / (z * tangent * tangent)


def _reciprocal(value: Value) -> Value:
    return 0.0 if value == 0 else 1.0 / value
