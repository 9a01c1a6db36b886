"""SPICE's junction diode as ngspice keeps it, and LTspice's diode of straight lines.

The junction's current is its diffusion current, or the breakdown current beyond the knee, plus a recombination current.
High injection bends the sum I to I / (1 + √(I / ikf)). The variables have the names of the model's parameters.
"""

from dataclasses import replace

from analogdx.circuit.deck import Element
from analogdx.circuit.netlist.expansions import as_code_model, is_ideal_diode
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.cards import Cards, DeviceType, Parameters, is_newer_ngspice, may_exceed
from analogdx.simulation.engines.nonlinear.equations import Equations
from analogdx.simulation.engines.nonlinear.formulas import tanh
from analogdx.simulation.engines.nonlinear.junctions import LEAKY, depletion, exponential, junction_voltage
from analogdx.simulation.engines.nonlinear.tape import Signal, Value, exp, log, maximum, minimum, power, select, sqrt

_JUNCTION = DeviceType(
    ("d",),
    {"is": 1e-14, "n": 1.0, "nr": 2.0, "ibv": 1e-3, "vj": 1.0, "m": 0.5, "fc": 0.5, "eg": 1.11, "xti": 3.0}
    | dict.fromkeys(("rs", "bv", "nbv", "cjo", "tt", "isr", "ikf", "ikr"), 0.0)
    | dict.fromkeys(("tcv", "trs1", "trs2", "ttt1", "ttt2", "tm1", "tm2"), 0.0),
    {"area": 1.0, "multiplier": 1.0},
    {"js": "is", "tref": "tnom", "trs": "trs1", "cj0": "cjo", "cj": "cjo", "pb": "vj", "mj": "m", "ik": "ikf"}
    | {"ib": "ibv"},
    "off|ic|thermal|[wl]|vb|vrb|var|nz",
    "pj|perim|tlevc?|jtun|rsw|vp",  # without a perimeter, the side wall's other parameters have no effect
)
_WITH_TBV1 = replace(_JUNCTION, aliases={**_JUNCTION.aliases, "tbv1": "tcv"})
_IDEAL = DeviceType(
    ("sidiode",),
    {"ron": 1.0, "roff": 1.0, "rrev": 0.0, "vfwd": 0.0, "vrev": 1e30, "epsilon": 0.0, "revepsilon": 0.0}
    | {"ilimit": 1e30, "revilimit": 1e30},
)
_UNLIMITED, _LEAST_SATURATION, _LEAST_KNEE_CURRENT = 1e29, 1e-28, 1e-18


def add_diode(equations: Equations, cards: Cards, part: Element) -> None:
    """Add a diode of either kind."""
    card = cards.models.get(part.rest.partition(" ")[0], "")
    if is_ideal_diode(card.split(maxsplit=2)[-1] if card else ""):
        return _add_ideal(equations, cards.parameters(part, _IDEAL, as_code_model(card) or "", ""), part)
    reads_tbv1 = " tbv1" in card and is_newer_ngspice(44, 46, part, "tbv1")
    if len(part.nodes) > 2:
        raise UnsupportedError(f"it does not know the thermal pin of {part.name}")
    p = cards.of_device(part, _WITH_TBV1 if reads_tbv1 else _JUNCTION)
    temperature, size = p.temperature, p["area"] * p["multiplier"]
    p["m"] *= p.drift("tm1", "tm2")
    if p["cjo"] != 0 or p["isr"] != 0:
        _limit_junction(p, part)
    slope = p["n"] * temperature.thermal_voltage
    growth = exp(temperature.log_saturation_factor(p["eg"], p["xti"]) / p["n"])
    saturation = maximum(p["is"], _LEAST_SATURATION) * size * growth
    breakdown = _breakdown(p, saturation) if "bv" in p.given else None
    anode = equations.behind(f"{part.key}#0", part.nodes[0], p["rs"] * p.drift("trs1", "trs2") / size)
    pins = anode, part.nodes[1]
    control = junction_voltage(equations, pins, slope, saturation, breakdown)
    v = control.value

    current = _diffusion(v, saturation, slope, breakdown, may_exceed(p["is"] * size, LEAKY))
    # ngspice's current may jump a little at the border of reverse bias. A charge must not, so it is left out of that.
    jump: Value = 0.0
    if p["isr"] != 0:
        current += (recombination := _recombination(v, p, part))
        jump -= 0.0 if is_newer_ngspice(44, 46, part, "isr") else select(v + 3.0 * slope, 0.0, recombination)
    if p["ikf"] != 0:
        current /= 1.0 + sqrt(maximum(current, _LEAST_KNEE_CURRENT) / (p["ikf"] * size))
    if p["ikr"] != 0:
        bent = current / (1.0 + sqrt(maximum(-current, _LEAST_KNEE_CURRENT) / (p["ikr"] * size)))
        current, jump = bent, jump + select(v + 3.0 * slope, current - bent, 0.0)
    current += cards.options["gmin"] * v
    equations.add_current(pins, current + jump, control)
    layer = depletion(v, p["cjo"] * size, p["vj"], p["m"], p["fc"], temperature)
    return equations.add_charge(pins, p["tt"] * p.drift("ttt1", "ttt2") * current, control, depletion=layer)


def _limit_junction(p: Parameters, part: Element) -> None:
    """Apply the limits that older versions of ngspice put on a junction's grading and potential."""
    if may_exceed(p["m"], 0.9) and not is_newer_ngspice(41, 44, part, "m"):
        p["m"] = minimum(p["m"], 0.9)
    border = p["vj"] * p["fc"]
    # Their charge jumps where they have lowered the potential.
    if not isinstance(border, Signal) and border > 1 and not is_newer_ngspice(41, 44, part, "vj"):
        raise UnsupportedError(f"the 'vj' of {part.name} is too large for it")


def _breakdown(p: Parameters, saturation: Value) -> tuple[Value, Value]:
    """Return the reverse voltage of the knee, placed so that the current is `ibv` at −`bv`, and the slope beyond it."""
    vt, bv = p.temperature.thermal_voltage, p["bv"] - p["tcv"] * p.temperature.rise
    slope, ratio = p["nbv" if "nbv" in p.given else "n"] * vt, p["ibv"] * p["multiplier"] / saturation
    knee = bv - slope * log(1.0 + ratio)
    for _ in range(2):
        knee = bv - slope * log(maximum(ratio + 1.0 - knee / vt, 1.0))
    return select(ratio - bv / vt, knee, bv), slope


def _diffusion(
    v: Value, saturation: Value, slope: Value, breakdown: tuple[Value, Value] | None, is_leaky: bool
) -> Value:
    """Return the diffusion current, or the breakdown current beyond the knee."""
    if breakdown is None:
        return exponential(v, saturation, slope, is_leaky) - saturation
    knee, steepness = breakdown
    is_intact = v + maximum(knee, 3.0 * slope)
    reverse = (log(saturation) - knee / steepness) - v / steepness
    if is_leaky:
        return select(is_intact, exponential(v, saturation, slope, is_leaky) - saturation, -exp(reverse))
    either = exp(select(is_intact, v / slope + log(saturation), reverse))  # one exponential serves both directions
    return select(is_intact, either - saturation, -either)


def _recombination(v: Value, p: Parameters, part: Element) -> Value:
    """Return the current of recombination in the depletion layer.

    Under reverse bias it stays as it was at the border, as in newer versions of ngspice. Older ones drop it there.
    """
    temperature, border = p.temperature, -3.0 * p["n"] * p.temperature.thermal_voltage
    nr = p["nr"] if "nr" in p.given or is_newer_ngspice(39, 41, part, "isr") else 1.0
    growth = exp(temperature.log_saturation_factor(p["eg"], p["xti"]) / nr)
    saturation, within = p["isr"] * p["area"] * p["multiplier"] * growth, maximum(v, border)
    width = 1.0 - within / temperature.potential(p["vj"])
    current = exponential(within, saturation, nr * temperature.thermal_voltage) - saturation
    return current * power(width * width + 0.005, 0.5 * p["m"])


def _add_ideal(equations: Equations, p: Parameters, part: Element) -> None:
    """Add a diode of three straight lines, whose corners may be rounded if its current is limited."""
    voltage, off = equations.across(part.nodes[:2]), 1.0 / p["roff"]

    def conducting(v: Value, knee: Value, ohms: Value, rounding: str, limit: str) -> Value:
        width, beyond = p[rounding], v - knee
        if may_exceed(p[limit], _UNLIMITED):
            if width != 0:  # ngspice's current jumps at the end of the rounding
                raise UnsupportedError(f"it does not know the '{rounding}' of {part.name} without '{limit}'")
            return knee * off + beyond / ohms
        at_end = (knee + width) * off + 0.5 * width * (1.0 / ohms - off)
        limited = at_end + (p[limit] - at_end) * tanh((beyond - width) / (ohms * p[limit]))
        if width == 0:
            return limited
        return select(beyond - width, limited, v * off + beyond * beyond * (0.5 * (1.0 / ohms - off) / width))

    v = voltage.value
    current = select(v - p["vfwd"], conducting(v, p["vfwd"], p["ron"], "epsilon", "ilimit"), v * off)
    if "vrev" in p.given:
        reverse = conducting(-v, p["vrev"], p["rrev" if p["rrev"] != 0 else "ron"], "revepsilon", "revilimit")
        current = select(v + p["vrev"], current, -reverse)
    equations.add_current(part.nodes[:2], current, voltage)
