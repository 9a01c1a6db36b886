"""Sources whose value is a function of other signals: behavioural sources, and the POLY and TABLE sources."""

import math
import re
from itertools import chain, combinations_with_replacement, count, pairwise

from analogdx.circuit.deck import GROUND, Element
from analogdx.circuit.waveforms import NUMBER
from analogdx.quantities import read_spice_value
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.cards import Cards, DeviceType
from analogdx.simulation.engines.nonlinear.equations import Equations
from analogdx.simulation.engines.nonlinear.formulas import UnknownWordError, piecewise, slopes_between
from analogdx.simulation.engines.nonlinear.tape import Value

_LINE = re.compile(rf"([vi]) ?=(.*?)((?: [a-z]\w* ?= ?{NUMBER})*)")
_SOURCE = DeviceType(("b",), {"tnom": 27.0}, {"tc1": 0.0, "tc2": 0.0, "multiplier": 1.0})
_POLY = re.compile(r"%(vd|vnam) \[ (.*) \] %(vd|id) \( (\S+) (\S+) \) \S+ spice2poly coef = \[ (.*) \]")
_TABLE = re.compile(
    r"%v[ (]([^\s()]+)\)? %v[ (]([^\s()]+)\)? \S+ pwl ?\( ?x_array ?= ?\[(.*)\] y_array ?= ?\[(.*)\]"
    rf" input_domain ?= ?({NUMBER}) fraction ?= ?true( limit ?= ?true)? ?\)"
)


def add_behavioural(equations: Equations, cards: Cards, part: Element) -> None:
    """Add a B source."""
    if not (line := _LINE.fullmatch(part.rest)):
        raise UnsupportedError(f"it does not know the formula of {part.name}")
    try:
        formula = cards.formula(line[2])
    except UnknownWordError as error:
        raise UnsupportedError(f"it does not know '{error}' in the formula of {part.name}") from None
    value = formula.value
    if line[3]:
        p = cards.parameters(part, _SOURCE, "", line[3])
        value *= p.drift("tc1", "tc2") * p["multiplier"]
    if line[1] == "v":
        equations.add_voltage(part.key, part.nodes, value, *formula.controls)
    else:
        equations.add_current(part.nodes, value, *formula.controls)


def add_code_model(equations: Equations, cards: Cards, part: Element) -> None:
    """Add a POLY or a TABLE source, which ngspice lists as code models."""
    text = " ".join([part.rest, *cards.models.get(part.rest.split()[-1], "").split(maxsplit=2)[2:]])
    if match := _POLY.fullmatch(text):
        _add_polynomial(equations, cards, part, match)
    elif match := _TABLE.fullmatch(text):
        control = equations.across((match[1], GROUND))
        xs, ys = ([read_spice_value(each) for each in match[group].split()] for group in (3, 4))
        value = _rounded_table(control.value, xs, ys, read_spice_value(match[5]), is_level_beyond=bool(match[6]))
        equations.add_voltage(part.key, (match[2], GROUND), value, control)
    else:
        raise UnsupportedError(f"it does not know the code model of {part.name}")


def _add_polynomial(equations: Equations, cards: Cards, part: Element, match: re.Match[str]) -> None:
    """Add a POLY source. Its terms are in SPICE 2's order, by rising degree."""
    names = match[2].split()
    if match[1] == "vd":
        controls = [equations.across(pins) for pins in zip(names[::2], names[1::2], strict=True)]
    else:
        controls = [cards.current_in(name) for name in names]
    terms = chain.from_iterable(combinations_with_replacement(controls, degree) for degree in count())
    value: Value = 0.0
    for coefficient, term in zip(match[6].split(), terms, strict=False):
        value += math.prod((each.value for each in term), start=read_spice_value(coefficient))
    if match[3] == "vd":
        equations.add_voltage(part.key, (match[4], match[5]), value, *controls)
    else:
        equations.add_current((match[4], match[5]), value, *controls)


def _rounded_table(x: Value, xs: list[float], ys: list[float], share: float, is_level_beyond: bool) -> Value:
    """Return straight lines through the points, with a parabola for each corner.

    On both sides of its corner, a parabola takes up this `share` of the shorter of the two lines that meet there.
    """
    if not 0 < share <= 0.5:
        raise ValueError
    slopes, gaps = slopes_between(xs, ys), [right - left for left, right in pairwise(xs)]
    slopes = [0.0, *slopes, 0.0] if is_level_beyond else [slopes[0], *slopes, slopes[-1]]
    borders, pieces = [], [ys[0] + slopes[0] * (x - xs[0])]
    for corner, y, (before, after), near in zip(
        xs, ys, pairwise(slopes), pairwise([math.inf, *gaps, math.inf]), strict=True
    ):
        if before != after:
            reach, past = share * min(near), x - corner
            bend = (after - before) / (4 * reach)
            borders += [corner - reach, corner + reach]
            pieces += [y + bend * reach * reach + past * ((before + after) / 2 + bend * past), y + after * past]
    return piecewise(x, borders, pieces)
