"""The formulas of ngspice's behavioural sources, read by precedence climbing and recorded on a tape.

A comparison gives 1 or 0, and anything but 0 counts as true. A power is that of the base's magnitude, since the
netlist's translation has already spelt out what becomes of its sign.
"""

import math
import operator
import re
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise

from analogdx.circuit.deck import GROUND
from analogdx.quantities import read_spice_value
from analogdx.simulation.engines.nonlinear.equations import Control, Equations
from analogdx.simulation.engines.nonlinear.tape import Signal, Value, exp, log, maximum, minimum, select, sin, sqrt

_TOKEN = re.compile(r"\b[vi] ?\([^()]+\)|\.?\d[\w.]*(?:(?<=e)[-+]\d+)?|\w+|\*\*|&&|\|\||[<>!=]=|<>|\S")
# The operators by how tightly they bind. A sign comes between a product and a power.
_LEVELS = (("||",), ("&&",), ("==", "!=", "<>"), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/"), (), ("**", "^"))
_LEVEL_OF, _LEVEL_OF_SIGN = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}, _LEVELS.index(())
# Newton's method starts where every signal is 0, so a divisor or a root's argument is kept this far from it.
_TINY = 1e-32
# A sum with this number has no bits left for a fraction, and so is rounded to a whole one.
_WITHOUT_FRACTION = 1.5 * 2.0**52


class UnknownWordError(ValueError):
    """A formula has a word that is not understood, or not in that place. The message is that word."""


def magnitude(x: Value) -> Value:
    """Return the absolute value."""
    return select(x, x, -x)


def clamp(x: Value, low: Value, high: Value) -> Value:
    """Return the value, or the nearer limit if it lies beyond one."""
    return minimum(maximum(x, low), high)


def tanh(x: Value) -> Value:
    """Return the hyperbolic tangent."""
    return 1.0 - 2.0 / (exp(2.0 * x) + 1.0) if isinstance(x, Signal) else math.tanh(x)


def tan(x: Value) -> Value:
    """Return the tangent of an angle in radians."""
    return sin(x) / sin(x + math.pi / 2)


def piecewise(x: Value, borders: Sequence[float], pieces: Sequence[Value]) -> Value:
    """Return the piece whose stretch holds `x`. The borders must rise, and there is one fewer than there are pieces."""
    if not borders:
        return pieces[0]
    middle = len(borders) // 2
    below = piecewise(x, borders[:middle], pieces[: middle + 1])
    return select(x - borders[middle], piecewise(x, borders[middle + 1 :], pieces[middle + 1 :]), below)


def slopes_between(xs: Sequence[float], ys: Sequence[float]) -> list[float]:
    """Return the slope from each point to the next. It raises a `ValueError` unless `xs` rises."""
    if len(xs) < 2 or any(left >= right for left, right in pairwise(xs)):
        raise ValueError
    return [(y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in pairwise(zip(xs, ys, strict=True))]


def _root(x: Value) -> Value:
    return sqrt(maximum(x, _TINY) if isinstance(x, Signal) else x)


def _log(x: Value) -> Value:
    return log(maximum(x, _TINY) if isinstance(x, Signal) else x)


def _quotient(above: Value, below: Value) -> Value:
    return above / (below + _TINY if isinstance(below, Signal) or below == 0 else below)


def _sign(x: Value) -> Value:
    return select(x, 1.0, select(-x, -1.0, 0.0))


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(base, Signal) and not isinstance(exponent, Signal) and exponent in range(1, 9):
        return reduce(operator.mul, [magnitude(base) if exponent % 2 else base] * int(exponent))
    if isinstance(base, Signal) or isinstance(exponent, Signal):
        return exp(exponent * _log(magnitude(base)))
    return math.pow(abs(base), exponent)


def _atan(x: Value) -> Value:
    """Return the arctangent. Halving the angle three times leaves one for which a short Taylor series is exact."""
    for _ in range(3):
        x = x / (1.0 + sqrt(1.0 + x * x))
    series: Value = 0.0
    for order in range(17, 0, -2):
        series = 8.0 / order - x * x * series
    return x * series


def _asin(x: Value) -> Value:
    return 2.0 * _atan(x / (1.0 + _root(1.0 - x * x)))


def _asinh(x: Value) -> Value:
    logarithm = log(magnitude(x) + sqrt(1.0 + x * x))
    return select(x, logarithm, -logarithm)


_ARITHMETIC: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "**": _power,
    "^": _power,
}
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": magnitude,
    "acos": lambda x: math.pi / 2 - _asin(x),
    "acosh": lambda x: _log(x + _root(x * x - 1.0)),
    "asin": _asin,
    "asinh": _asinh,
    "atan": _atan,
    "atanh": lambda x: 0.5 * _log(_quotient(1.0 + x, 1.0 - x)),
    "cos": lambda x: sin(x + math.pi / 2),
    "cosh": lambda x: 0.5 * (exp(x) + exp(-x)),
    "exp": exp,
    "ln": _log,
    "log": _log,
    "log10": lambda x: _log(x) / math.log(10),
    "max": maximum,
    "min": minimum,
    "pow": _power,
    "pwr": lambda x, y: select(x, 1.0, -1.0) * _power(x, y),
    "sgn": _sign,
    "sin": sin,
    "sinh": lambda x: 0.5 * (exp(x) - exp(-x)),
    "sqrt": _root,
    "tan": tan,
    "tanh": tanh,
    "u": lambda x: select(x, 1.0, select(-x, 0.0, 0.5)),
    "u2": lambda x: clamp(x, 0.0, 1.0),
    "uramp": lambda x: maximum(x, 0.0),
}


class Formula:
    """A formula's `value`, and the `controls` that it depends on.

    `current_in` returns the current in the element with a given key. A formula that is not understood raises a
    `ValueError`, which is an `UnknownWordError` if one word is to blame.
    """

    def __init__(self, text: str, equations: Equations, celsius: Value, current_in: Callable[[str], Control]) -> None:
        self.controls: list[Control] = []
        self._equations, self._current_in = equations, current_in
        self._names = {"time": equations.time, "temper": celsius, "pi": math.pi, "e": math.e}
        self._truths: set[Value] = set()  # the values that are known to be either 0 or 1
        self._tokens = ["", *reversed(_TOKEN.findall(text))]
        self.value = self._conditional()
        self._expect("")

    def _takes(self, token: str) -> bool:
        if found := self._tokens[-1] == token:
            self._tokens.pop()
        return found

    def _expect(self, token: str) -> None:
        if not self._takes(token):
            raise UnknownWordError(self._tokens[-1])

    def _conditional(self) -> Value:
        condition = self._binary(0)
        if not self._takes("?"):
            return condition
        chosen = self._conditional()
        self._expect(":")
        return select(self._truth(condition), chosen, self._conditional())

    def _binary(self, loosest: int) -> Value:
        value = self._operand()
        while (level := _LEVEL_OF.get(self._tokens[-1], -1)) >= loosest:
            sign, right = self._tokens.pop(), self._binary(level + 1)
            value = _ARITHMETIC[sign](value, right) if sign in _ARITHMETIC else self._logic(sign, value, right)
        return value

    def _logic(self, sign: str, left: Value, right: Value) -> Value:
        if sign == "||":
            result = select(self._truth(left), 1.0, self._truth(right))
        elif sign == "&&":
            result = select(self._truth(left), self._truth(right), 0.0)
        elif sign in ("==", "!=", "<>"):
            differs = self._truth(left - right)
            result = 1.0 - differs if sign == "==" else differs
        else:
            self._note_bends(left, [right])
            self._note_bends(right, [left])
            margin = left - right if sign in (">", "<=") else right - left
            result = select(margin, 0.0, 1.0) if "=" in sign else select(margin, 1.0, 0.0)
        self._truths.add(result)
        return result

    def _truth(self, value: Value) -> Value:
        return value if value in self._truths else select(magnitude(value), 1.0, 0.0)

    def _note_bends(self, variable: Value, places: Sequence[Value]) -> None:
        if variable is self._equations.time:
            self._equations.bends += [each for each in places if not isinstance(each, Signal)]

    def _operand(self) -> Value:
        token = self._tokens.pop()
        if token in ("-", "+", "!"):
            value = self._binary(_LEVEL_OF_SIGN)
            return self._logic("==", value, 0.0) if token == "!" else -value if token == "-" else value
        if token == "(":
            value = self._conditional()
            self._expect(")")
            return value
        if re.match(r"\.?\d", token):
            return read_spice_value(token)
        if "(" in token:
            names = [name.strip() for name in token[token.index("(") + 1 : -1].split(",")]
            is_voltage = token[0] == "v"
            self.controls.append(
                self._equations.across((*names, GROUND)[:2]) if is_voltage else self._current_in(*names)
            )
            return self.controls[-1].value
        if token in self._names:
            self._equations.has_formula_of_time |= token == "time"
            return self._names[token]
        if not (token and self._takes("(")):
            raise UnknownWordError(token)
        arguments = [self._conditional()]
        while self._takes(","):
            arguments.append(self._conditional())
        self._expect(")")
        return self._call(token, *arguments)

    def _call(self, name: str, first: Value, *others: Value) -> Value:
        constants = [each for each in others if not isinstance(each, Signal)]
        if name == "ternary_fcn":
            return select(self._truth(first), *others)
        if name == "pwl" and len(constants) == len(others):  # it goes on in straight lines beyond its ends
            xs, ys = constants[::2], constants[1::2]
            self._note_bends(first, xs)
            lines = [y + slope * (first - x) for x, y, slope in zip(xs, ys, slopes_between(xs, ys), strict=False)]
            return piecewise(first, xs[1:-1], lines)
        if name in ("nint", "floor", "ceil") and not others:
            nearest = (first + _WITHOUT_FRACTION) - _WITHOUT_FRACTION
            if isinstance(nearest, Signal):  # as a control of no unknown, it gets the derivative 0
                self.controls.append(Control(nearest, {}))
            step = {"nint": 0.0, "floor": -1.0, "ceil": 1.0}[name]
            return select(step * (first - nearest), nearest + step, nearest)
        if name not in _FUNCTIONS:
            raise UnknownWordError(name)
        return _FUNCTIONS[name](first, *others)
