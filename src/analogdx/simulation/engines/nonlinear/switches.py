"""Switches that a voltage or a current controls: SPICE's, which has hysteresis, and PSpice's, which is smooth."""

from analogdx.circuit.deck import Element
from analogdx.circuit.netlist.expansions import as_code_model
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.cards import Cards, DeviceType, Parameters, may_exceed
from analogdx.simulation.engines.nonlinear.equations import Equations
from analogdx.simulation.engines.nonlinear.formulas import clamp, magnitude
from analogdx.simulation.engines.nonlinear.tape import Value, exp, log, maximum, minimum, select

_ABRUPT = DeviceType(
    ("sw", "csw"), {"vt": 0.0, "vh": 0.0, "it": 0.0, "ih": 0.0, "ron": 1.0, "roff": 1e12}, refused="on|off"
)
_SMOOTH = DeviceType(
    ("pswitch", "aswitch"),
    dict.fromkeys(("cntl_on", "cntl_off", "r_on", "r_off"), 0.0),
    aliases={"von": "cntl_on", "voff": "cntl_off", "ron": "r_on", "roff": "r_off"},
)
# ngspice keeps a smooth switch within these resistances, and puts the larger one across its controlling pins.
_LEAST_OHMS, _MOST_OHMS = 1e-3, 1e12


def add_switch(equations: Equations, cards: Cards, part: Element) -> None:
    """Add a switch of either kind."""
    words = part.rest.split()
    control = equations.across(part.nodes[2:]) if part.kind == "s" else cards.current_in(words.pop(0))
    card, state = cards.models.get(words[0]), " ".join(words[1:])
    # ngspice forgets at once that a switch which a current controls was marked as on.
    if not card or state not in (("", "off", "on") if part.kind == "s" else ("", "off")):
        raise UnsupportedError(f"it does not know all of '{part.name} … {part.rest}'")
    if smooth := as_code_model(card):
        siemens = _smooth_conductance(cards.parameters(part, _SMOOTH, smooth, ""), part, control.value)
        if part.kind == "s":
            equations.add_resistance(part.nodes[2:], _MOST_OHMS)
    else:
        p = cards.parameters(part, _ABRUPT, card, "")
        off = 1.0 / p["roff"] if "roff" in p.given else cards.options["gmin"]
        siemens = select(_is_closed(equations, p, part, control.value, state == "on"), 1.0 / p["ron"], off)
    voltage = equations.across(part.nodes[:2])
    equations.add_current(part.nodes[:2], voltage.value * siemens, voltage, control)


def _is_closed(equations: Equations, p: Parameters, part: Element, control: Value, starts_closed: bool) -> Value:
    """Return 1 while the switch is closed, and else 0.

    An auxiliary unknown remembers on which side the control last left the band about the threshold. Within the band, a
    switch with hysteresis stays as it was. With a negative one or none, it changes as soon as it enters the band.
    """
    threshold, hysteresis = (p[name] for name in (("vt", "vh") if part.kind == "s" else ("it", "ih")))
    pins, _ = equations.auxiliary(name := f"{part.key}#state")
    # At the operating point, the path by which it is found must not count.
    start = select(hysteresis, float(starts_closed), 0.0)
    was_above = select(equations.time, select(equations.previous[equations.index(name)] - 0.5, 1.0, 0.0), start)

    def by_side(within: Value) -> Value:
        width = magnitude(hysteresis)
        return select(control - (threshold + width), 1.0, select((threshold - width) - control, 0.0, within))

    equations.add_current(pins, by_side(was_above))
    return by_side(select(hysteresis, was_above, 1.0 - was_above))


def _smooth_conductance(p: Parameters, part: Element, control: Value) -> Value:
    """Return the conductance, whose logarithm goes from off to on along a cubic, or a straight line for a current."""
    on, off, span = maximum(p["r_on"], _LEAST_OHMS), p["r_off"], p["cntl_on"] - p["cntl_off"]
    if may_exceed(on - off, 0.0) or may_exceed(1e-12 - magnitude(span), 0.0):
        raise UnsupportedError(f"it needs a fixed 'ron' below 'roff', and two fixed thresholds, on {part.name}")
    share = clamp((control - p["cntl_off"]) / span, 0.0, 1.0)
    if p.kind == "pswitch":
        share, off = share * share * (3.0 - 2.0 * share), minimum(off, _MOST_OHMS)
    return exp(share * log(off / on) - log(off))
