"""Translating an expression of any dialect into one that every version of ngspice reads alike.

The table of functions is that of LTspice's and PSpice's manuals. What ngspice has itself is in its `ptfuncs.c`,
for behavioural sources, and in `numparam/xpressn.c`, for constants.
"""

import math
import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field, replace
from itertools import pairwise

from analogdx.circuit.netlist.dialects import Dialect
from analogdx.errors import AnalogdxError

MAX_LENGTH, MAX_DEPTH = 1_000_000, 100

CIRCUIT_QUANTITY = r"\b[vi] ?\([^()]*\)"
_TOKEN = re.compile(
    rf"{CIRCUIT_QUANTITY}|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?\w*|[a-z_][\w.]*(?: ?\()?|\*\*|&&|\|\||[<>!=]=|<>|\S",
    re.IGNORECASE,
)
_VARIABLES = {"time", "temper", "hertz"}
_CONSTANTS = {"pi": repr(math.pi), "gmin": "1e-12", "temp": "temper", "vt": "((temper+273.15)*8.6173303e-5)"}
# The template of each function, by its name and its number of arguments. Each argument comes in brackets.
_FUNCTIONS = {
    ("limit", 3): "max(min({0},max({1},{2})),min({1},{2}))",
    ("if", 3): "ternary_fcn({0},{1},{2})",
    ("int", 1): "(sgn({0})*floor(abs({0})))",
    ("round", 1): "(sgn({0})*floor(abs({0})+0.5))",
    ("sign", 1): "sgn({0})",
    ("stp", 1): "({0}>0)",
    ("step", 1): "((1+sgn({0}))/2)",
    ("buf", 1): "({0}>0.5)",
    ("inv", 1): "({0}<=0.5)",
    ("hypot", 2): "sqrt({0}**2+{1}**2)",
    ("arctan", 1): "atan({0})",
    ("limexp", 1): "(exp(min({0},80))*(1+max({0}-80,0)))",
    ("uplim", 3): "(min({0},{1}-{2})+(1-(min(max(0,{0}-{1}+{2}),2*{2})/2/{2}-1)**2)*{2})",
    ("dnlim", 3): "(max({0},{1}+{2})-(1-(min(max(0,{1}+{2}-{0}),2*{2})/2/{2}-1)**2)*{2})",
    ("uplim_tanh", 3): "(min({0},{1}-{2})+tanh(max(0,{0}-{1}+{2})/{2})*{2})",
    ("dnlim_tanh", 3): "(max({0},{1}+{2})-tanh(max(0,{1}+{2}-{0})/{2})*{2})",
    # A netlist's own random functions give their nominal value, since they would be unseeded and drawn only once.
    **dict.fromkeys([("mc", 2), ("unif", 2), ("aunif", 2), ("limit", 2), ("gauss", 3), ("agauss", 3)], "{0}"),
    **dict.fromkeys([("flat", 1), ("gauss", 1)], "0"),
}
_LTSPICE_FUNCTIONS = {("if", 3): "ternary_fcn({0}>0.5,{1},{2})", ("u", 1): "({0}>0)"}
# These go from the loosest binding to the tightest. ngspice has no exclusive or, and reads only the doubled signs.
_LOGIC = {"||": "||", "^": "!=", "&&": "&&"}
_SYNONYMS = {"&": "&&", "|": "||", "~": "!", "{": "(", "}": ")"}


@dataclass(frozen=True)
class DefinedNames:
    """The lower-case names that a netlist defines at some place in it. They hide any built-in name."""

    parameters: Set[str] = field(default_factory=frozenset)
    functions: Set[str] = field(default_factory=frozenset)
    varying: Set[str] = field(default_factory=frozenset)
    """The parameters and functions that depend on a voltage, a current, the time or the temperature."""

    def with_parameters(self, *names: str) -> "DefinedNames":
        """Return these definitions with further parameters, such as the arguments of a function."""
        return replace(self, parameters={*self.parameters, *names}, varying=set(self.varying) - set(names))

    def varies(self, expression: str) -> bool:
        """Return whether an expression depends on a voltage, a current, the time or the temperature."""
        built_in, varying = {*_VARIABLES, "temp", "vt"}, {*self.varying, *map(own_function, self.varying)}
        for token in _TOKEN.findall(expression.lower()):
            name = token.rstrip(" (")
            if re.match(CIRCUIT_QUANTITY, token) or name in varying:
                return True
            if token in built_in and token not in self.parameters:
                return True
        return False


def own_function(name: str) -> str:
    """Return the name under which a netlist's own function reaches ngspice, where it can hide no built-in one."""
    return f"{name}_"


def translate_expression(text: str, dialect: Dialect, defined: DefinedNames, behavioural: bool = False) -> str:
    """Return an expression in ngspice's own terms, without braces or quotes around it.

    `behavioural` says that ngspice may evaluate it during the simulation even if it holds only constants.
    """
    tokens = [_SYNONYMS.get(token, token) for token in _TOKEN.findall(text.replace("'", " "))]
    translator = _Translator(dialect, defined, behavioural or defined.varies(text), iter([*tokens, ")"]))
    translated = ",".join(translator.arguments(depth=0))
    if next(translator.tokens, None):
        raise AnalogdxError(f"'{text}' closes a bracket that it did not open")
    return translated


@dataclass(frozen=True)
class _Translator:
    """A recursive-descent translator for the tokens of one expression."""

    dialect: Dialect
    defined: DefinedNames
    is_behavioural: bool
    tokens: Iterator[str]

    def arguments(self, depth: int) -> list[str]:
        """Translate up to the closing bracket, and return the pieces between its commas."""
        if depth > MAX_DEPTH:
            raise AnalogdxError(f"the brackets of an expression are nested past the limit of {MAX_DEPTH}")
        terms: list[str] = []
        for token in self.tokens:
            if token == ")":
                return [self._combine(piece) for piece in _split(terms, ",")]
            if token.endswith("("):
                terms.append(self._call(token[:-1].strip(), self.arguments(depth + 1)))
            else:
                terms.append(self._name(token))
        raise AnalogdxError("an expression leaves a bracket open")

    def _name(self, token: str) -> str:
        """Translate a number, an operator or a name. A built-in constant becomes its value."""
        name = token.lower()
        if name not in self.defined.parameters:
            return _CONSTANTS.get(name, token.replace(" ", ""))
        if self.is_behavioural and name in (*_VARIABLES, "e"):
            raise AnalogdxError(f"ngspice would use its own '{token}' here, so give that parameter another name")
        return token

    def _call(self, written: str, arguments: list[str]) -> str:
        """Translate a call of the function `written`, whose arguments are translated already."""
        name, count = written.lower(), len(arguments)
        if name in self.defined.functions:
            return f"{own_function(written)}({','.join(arguments)})"
        operands = [f"({each})" for each in arguments]
        templates = _FUNCTIONS | _LTSPICE_FUNCTIONS if self.dialect is Dialect.LTSPICE else _FUNCTIONS
        if template := templates.get((name, count)):
            return _checked(template.format(*operands))
        if name in ("table", "tbl") and count > 4 and count % 2:
            return _checked(_table(operands[0], operands[1:], self.defined.varies(arguments[0])))
        if count == 2 and (power := self._power(name)):
            return _checked(power(*operands))
        # ngspice leaves the parameters of a source that begins with pwl() unresolved.
        return f"({written}({','.join(arguments)}))" if name == "pwl" else f"{written}({','.join(arguments)})"

    def _power(self, name: str) -> Callable[[str, str], str] | None:
        """Return what a power function or `**` means here, or None if ngspice can be left to it."""
        if name == "pwrs":
            return lambda base, exponent: f"(sgn({base})*{_power_of_magnitude(base, exponent)})"
        if (name, self.dialect) in (("pwr", Dialect.LTSPICE), ("pwr", Dialect.PSPICE), ("**", Dialect.PSPICE)):
            return _power_of_magnitude
        # Only the newest versions of ngspice keep the sign of a negative base in a behavioural source.
        if name in ("pow", "**") and (self.is_behavioural or self.dialect is Dialect.LTSPICE):
            return _real_power
        return None

    def _combine(self, terms: list[str]) -> str:
        """Join operands and operators that hold no further brackets or commas."""
        terms = self._with_powers(terms)
        cuts = [index for index, term in enumerate(terms) if term in ("?", ":")]
        signs = [*(terms[index] for index in cuts), ""]
        return "".join(self._logic(piece) + sign for piece, sign in zip(_split(terms, "?", ":"), signs, strict=True))

    def _with_powers(self, terms: list[str]) -> list[str]:
        """Return the terms with each power, with its base and its exponent, joined into one term."""
        done: list[str] = []
        pending = terms[::-1]
        power = self._power("**")
        while pending:
            term = pending.pop()
            # The other simulators' ^ is an exclusive or, which nobody takes with a plain number.
            is_caret = term == "^" and (self.dialect is Dialect.NGSPICE or _is_exponent(pending[::-1][:2]))
            if (term == "**" or is_caret) and done and pending:
                exponent = pending.pop()
                exponent += pending.pop() if exponent in "+-" and pending else ""
                base, exponent = f"({done.pop()})", f"({exponent})"
                term = _checked(power(base, exponent)) if power else f"({base}**{exponent})"
            done.append(term)
        return done

    def _logic(self, terms: list[str]) -> str:
        """Join the terms, and spell logical operators so that they keep their dialect's threshold of truth."""
        truth = "(({})>0.5)" if self.dialect is Dialect.LTSPICE else "(({})!=0)"
        for written, operator in _LOGIC.items():
            if written in terms:
                first, *others = (truth.format(self._logic(piece)) for piece in _split(terms, written))
                return "(" * len(others) + first + "".join(f"{operator}{other})" for other in others)
        terms = list(terms)
        for index in reversed([place for place, term in enumerate(terms[:-1]) if term == "!"]):
            terms[index : index + 2] = [f"(1-{truth.format(terms[index + 1])})"]
        return re.sub(r"(?<![\w.]) | (?![\w.])", "", " ".join(terms))


def _split(terms: list[str], *separators: str) -> list[list[str]]:
    cuts = [index for index, term in enumerate(terms) if term in separators]
    return [terms[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(terms)], strict=True)]


def _is_exponent(following: list[str]) -> bool:
    """Return whether the terms after a `^` start with a plain number that is not part of a comparison."""
    return bool(following) and _literal(following[0]) is not None and not re.search("[<>=]", "".join(following[1:]))


def _literal(operand: str) -> float | None:
    """Return the operand's value if it is a plain number, and else None."""
    number = operand.strip("()")
    return float(number) if re.fullmatch(r"[-+]?(?:\d+\.?\d*|\.\d+)", number) else None


def _checked(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise AnalogdxError(f"an expression grows past the limit of {MAX_LENGTH:,} characters")
    return text


def _table(x: str, points: list[str], varies: bool) -> str:
    """Return an expression that interpolates linearly between the points, and stays level beyond their ends."""
    if varies:  # ngspice has pwl() only for a signal
        return f"(pwl(min(max({x},{points[0]}),{points[-2]}),{','.join(points)}))"
    segments = pairwise(zip(points[::2], points[1::2], strict=True))
    rises = (f"({y1}-{y0})*(min(max({x},{x0}),{x1})-{x0})/({x1}-{x0})" for (x0, y0), (x1, y1) in segments)
    return f"({'+'.join([points[1], *rises])})"


def _power_of_magnitude(x: str, y: str) -> str:
    """Return |x|^y. The solver starts at x = 0, where a root has no slope, so that point is set apart."""
    if (_literal(y) or 0) >= 1:
        return f"(abs({x})**{y})"
    return f"ternary_fcn({x}==0,{y}==0,abs({x})**{y})"


def _real_power(x: str, y: str) -> str:
    """Return x^y, which for a negative x keeps its sign if y is whole, and is 0 if it is not."""
    exponent = max(_literal(y) or 0, 0)
    if (_literal(x) or 0) > 0 or (exponent and exponent % 2 == 0):
        return f"({x}**{y})"
    if exponent % 2 == 1:
        return x if exponent == 1 else f"({x}*{x}**({exponent - 1:g}))"
    negative = f"({y}==floor({y}))*cos({math.pi}*{y})*abs({x})**{y}"
    return f"ternary_fcn({x}<0,{negative},ternary_fcn(({x}==0)&&({y}<1),{y}==0,{x}**{y}))"
