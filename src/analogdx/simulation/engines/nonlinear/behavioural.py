"""Sources whose value is a formula: behavioural sources, and the POLY sources of op-amp macromodels."""

import ast
import math
import operator
import re
from collections.abc import Callable
from itertools import chain, combinations_with_replacement, count

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.devices import model_body
from analogdx.errors import AnalogdxError
from analogdx.quantities import read_spice_value
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.equations import Control, Equations
from analogdx.simulation.engines.nonlinear.tape import Value, exp, maximum, minimum, select, sin

_PROBE_OR_NUMBER = re.compile(r"\b([vi]) ?\(([^()]+)\)|(?<![\w.])\.?\d[\w.]*(?:(?<=e)[-+]\d+)?")
_POLY = re.compile(r"%(vd|vnam) \[ (.*) \] %(vd|id) \( (\S+) (\S+) \) (\S+)")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def _tanh(x: Value) -> Value:
    return 1.0 - 2.0 / (exp(2.0 * minimum(x, 100.0)) + 1.0)


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": lambda x: select(x, x, -x),
    "cos": lambda x: sin(x + math.pi / 2),
    "exp": exp,
    "max": maximum,
    "min": minimum,
    "sin": sin,
    "tanh": _tanh,
    "uramp": lambda x: maximum(x, 0.0),
}


def add_behavioural(equations: Equations, deck: Deck, part: Element) -> None:
    """Add a B source whose formula has only arithmetic and the continuous functions of `_FUNCTIONS`."""
    controls: dict[str, Control] = {}

    def as_python(match: re.Match[str]) -> str:
        if not match[1]:
            return repr(read_spice_value(match[0]))
        names = [name.strip() for name in match[2].split(",")]
        control = equations.across((*names, GROUND)[:2]) if match[1] == "v" else current_in(equations, deck, names[0])
        controls[name := f"control{len(controls)}"] = control
        return name

    def evaluate(node: ast.expr) -> Value:
        match node:
            case ast.Constant(float(number)):
                return number
            case ast.Name(name):
                return equations.time if name == "time" else controls[name].value
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return -evaluate(operand) if isinstance(sign, ast.USub) else evaluate(operand)
            case ast.BinOp(left, operation, right):
                return _OPERATORS[type(operation)](evaluate(left), evaluate(right))
            case ast.Call(ast.Name(name), arguments, []):
                return _FUNCTIONS[name](*map(evaluate, arguments))
        raise ValueError

    quantity, _, formula = part.rest.partition("=")
    try:
        # The formula is only parsed, and never run as Python.
        value = evaluate(ast.parse(_PROBE_OR_NUMBER.sub(as_python, formula).strip(), mode="eval").body)
    except (AnalogdxError, ArithmeticError, KeyError, RecursionError, SyntaxError, TypeError, ValueError):
        raise UnsupportedError(f"it does not know all of the formula of {part.name}") from None
    if quantity.strip() == "v":
        equations.add_voltage(part.key, part.nodes, value, *controls.values())
    else:
        equations.add_current(part.nodes, value, *controls.values())


def add_polynomial(equations: Equations, deck: Deck, part: Element) -> None:
    """Add a POLY source, which ngspice lists as a code model. Its terms are in SPICE 2's order, by rising degree."""
    match = _POLY.fullmatch(part.rest)
    body = match and model_body(deck, Element(part.key, part.name, (), match[6]))
    if not (match and (listed := re.fullmatch(r"spice2poly coef = \[ (.*) \]", body or ""))):
        raise UnsupportedError(f"it does not know the code model of {part.name}")
    names = match[2].split()
    if match[1] == "vd":
        controls = [equations.across(pins) for pins in zip(names[::2], names[1::2], strict=True)]
    else:
        controls = [current_in(equations, deck, name) for name in names]
    terms = chain.from_iterable(combinations_with_replacement(controls, degree) for degree in count())
    value: Value = 0.0
    for coefficient, term in zip(listed[1].split(), terms, strict=False):
        value += math.prod((each.value for each in term), start=read_spice_value(coefficient))
    if match[3] == "vd":
        equations.add_voltage(part.key, (match[4], match[5]), value, *controls)
    else:
        equations.add_current((match[4], match[5]), value, *controls)


def current_in(equations: Equations, deck: Deck, key: str) -> Control:
    """Return the current in the independent voltage source with this key."""
    if key not in deck.elements or deck.elements[key].kind != "v":
        raise UnsupportedError(f"it does not know the current in {key}")
    return equations.through(key)
