"""Rewriting what other simulators accept, and ngspice would reject or misread."""

import re
from dataclasses import replace
from itertools import combinations

from analogdx.circuit.statements import Statement
from analogdx.errors import AnalogdxError, located
from analogdx.quantities import read_spice_value

BSIM3_LEVEL = 49
_MICRO = re.compile(r"(?<=[\d.])[\u00b5\u03bc]")
_OHM = re.compile("[\u2126\u03a9]")
_PREFIX_AS_POINT = re.compile(r"(?<![\w.])\d+(?:meg|[rgkmunp])\d+(?:f|h|ohms?)?(?![\w.])", re.IGNORECASE)
_NODE_VOLTAGE = re.compile(r"(\b[vi] ?\([^()]*\))", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?:^|=|\{)[-+]?\d+,\d+[a-z]*(?= |$|[)}])", re.IGNORECASE)
_COMMA_AMONG_SPACES = re.compile(r"\b(?:sine?|pulse|exp) ?\((?=[^)]*\d,\d)[^(){}]*[^,\s(] [^,\s)][^(){}]*\)", re.I)
_DETACHED_PREFIX = re.compile(r"[-+]?[\d.]+ (?:meg|[gkmunp\u00b5\u03bc])(?:f|h|v|a|ohms?)?(?= |$)(?! ?=)", re.I)
_RANDOM_CALL = re.compile(r"\b(?:mc|agauss|aunif|unif|gauss) ?\(([^(),]+|[^(),]*\([^()]*\)[^(),]*),[^()]*\)", re.I)
_RANDOM_OFFSET = re.compile(r"\b(?:flat|gauss) ?\((?:[^(),]|\([^()]*\))*\)", re.IGNORECASE)
_MODEL_TOLERANCE = re.compile(r" (?:dev|lot)(?:/\w+)*(?: ?= ?| )[\d.]+\w*%?", re.IGNORECASE)
_PARAM_WITHOUT_EQUALS = re.compile(r"^(\.param \w+) (?=[^=]+$)", re.IGNORECASE)
_EMPTY_SOURCE = re.compile(r" (?:(?:sine?|pulse|pwl|exp|sffm) ?\( ?\)|\"\")", re.IGNORECASE)
_TABLE_CALL = re.compile(r"\b(?:table|tbl) ?\(((?:[^(),]|\([^()]*\))+),([^()]+)\)", re.IGNORECASE)
_BRACKETED_NET = re.compile(r"\b(net|unconnected)-\(([^()\s]*)\)", re.IGNORECASE)
_PWL_POINTS = re.compile(r"(?<=\bpwl\()[^(){}]*", re.IGNORECASE)
# ngspice would fail on these without saying why, or run something else.
_UNSUPPORTED = {
    r"[vi]\S* \S+ \S+ .*\btr(?:noise|random)\b": "a random source cannot be seeded; the instrument adds the noise",
    r"[vi]\S* \S+ \S+ .*\b(?:repeat|trigger)\b": "ngspice has no such PWL source; end it with r=0 to repeat it",
    r"[vi].*\bsine? ?\( ?(?:[^\s()]+ ){6}(?!0 ?\))[^\s()]+ ?\)": "ngspice cannot stop a sine after a count of cycles",
    r"[efgh]\S* \S+ \S+ .*\b(?:laplace|freq|chebyshev) ?[={]": "ngspice has no such source; build it of R, C and L",
}
_PARASITIC = re.compile(r" (rser|rpar|cpar|lser) ?= ?(\{[^}]*\}|\S+)", re.IGNORECASE)
_RATING = re.compile(r" (?:(?:v|irms|ipk|tol|pwr|mfg|pn|type) ?= ?(?:\"[^\"]*\"|\S+)|noiseless\b)", re.IGNORECASE)


def to_ngspice(statement: Statement) -> list[Statement]:
    with located(statement.place):
        text = _OHM.sub("ohm", _MICRO.sub("u", statement.text)).replace("\u2212", "-")
        for pattern, cause in _UNSUPPORTED.items():
            if re.match(pattern, text, re.IGNORECASE):
                raise AnalogdxError(f"{statement.words[0]}: {cause}")
        text, kind = _PARAM_WITHOUT_EQUALS.sub(r"\1=", without_tolerances(text)), text[0].lower()
        if kind in "vi":
            text = _EMPTY_SOURCE.sub("", text)
        elif kind == "b":
            text = _TABLE_CALL.sub(_table_as_pwl, text)
        text = _keep_mos_level(_PWL_POINTS.sub(_absolute_times, _spell_out_values(text)))
        texts = _expand_parasitics(text) if kind in "rclv" else _expand_coupling(text) if kind == "k" else [text]
    return [replace(statement, text=to_ascii(text)) for text in texts]


def without_tolerances(text: str) -> str:
    """Tolerances are ours to draw: a netlist's own would be unseeded, and drawn only once."""
    text = _MODEL_TOLERANCE.sub("", text) if text.lower().startswith(".model") else text
    return _RANDOM_OFFSET.sub("0", _RANDOM_CALL.sub(r"(\1)", text))


def to_ascii(text: str) -> str:
    """Names stay distinct. LTspice's section sign only separates a prefix from the name."""
    text = _BRACKETED_NET.sub(r"\1-_\2_", text.replace("\u00a7", ""))
    return re.sub(r"[^ -~]|`", lambda match: f"_{ord(match[0]):x}_", text)


def _keep_mos_level(text: str) -> str:
    """ngspice would take levels 6 and 8 for PSpice's, which are other models than its own. The parameters tell."""
    if not re.match(r"\.model \S+ [np]mos\b", text, re.IGNORECASE):
        return text
    if not re.search(r"\btoxe ?=|\bversion ?= ?4", text, re.IGNORECASE):
        text = re.sub(r"\blevel ?= ?8\b(?:\.0*)?", f"level={BSIM3_LEVEL}", text, flags=re.IGNORECASE)
    if re.search(r"\bk[cv] ?=", text, re.IGNORECASE):
        text = re.sub(r"\blevel ?= ?6\b(?:\.0*)?", "level=60e-1", text, flags=re.IGNORECASE)
    return text


def _table_as_pwl(call: re.Match[str]) -> str:
    """LTspice's table() is ngspice's pwl(), but stays level beyond its ends."""
    points = call[2].split(",")
    return f"pwl(min(max({call[1]},{points[0]}),{points[-2]}),{call[2]})" if len(points) > 3 else call[0]


def _absolute_times(points: re.Match[str]) -> str:
    """LTspice counts a PWL time with a plus sign from the point before."""
    words = points[0].replace(",", " ").split()
    for index in range(2, len(words), 2):
        if words[index].startswith("+"):
            words[index] = repr(read_spice_value(words[index - 2]) + read_spice_value(words[index]))
    return " ".join(words)


def _expand_coupling(text: str) -> list[str]:
    """LTspice couples any number of inductors on one line, and ngspice only two."""
    name, *inductors, factor = re.findall(r"\{[^}]*\}|\S+", f"{text} ") if " " in text else (text, "")
    if len(inductors) < 3:
        return [text]
    return [f"{name}_{first}_{second} {first} {second} {factor}" for first, second in combinations(inductors, 2)]


def _spell_out_values(text: str) -> str:
    """Turn 4k7 into a plain number, wherever it cannot be the name of a node or a model."""
    words = text.split()
    if text[0].lower() in "rclvi":
        head, values = " ".join(words[:3]) + " ", " ".join(words[3:])
        bare = re.sub(r"^dc ", "", values, flags=re.IGNORECASE)
        if match := _DETACHED_PREFIX.match(bare):
            raise AnalogdxError(f"'{match[0]}' is ambiguous: leave no space inside a value")
        if text[0].lower() in "rcl" and re.match(r"[-+.\d]", bare):
            read_spice_value(words[3])
        if text[0].lower() in "rcl" and (match := re.match(r"[\d.]+\w* \d\S*", bare)):
            raise AnalogdxError(f"'{match[0]}' is ambiguous: leave no space inside a value")
    elif text[0].lower() in "efghk" and not re.search(r"[={]", text):
        is_polynomial = "poly" in text.lower()
        cut = text.rfind(")") + 1 if is_polynomial else text.rfind(" ") + 1
        head, values = text[:cut], text[cut:]
        bare = "" if is_polynomial else values
    else:
        start = re.search(r"[={]", text)
        head, values = (text[: start.start()], text[start.start() :]) if start else (text, "")
        bare = values
    checked = re.sub(r"\b(?:tc|ic) ?= ?\S+", "", bare, flags=re.IGNORECASE).replace("= ", "=")
    if match := _DECIMAL_COMMA.search(checked):
        raise AnalogdxError(f"'{match[0].lstrip('={')}' is ambiguous: use a decimal point, and no comma")
    if text[0].lower() in "vi" and (match := _COMMA_AMONG_SPACES.search(values)):
        raise AnalogdxError(f"'{match[0]}' is ambiguous: use a decimal point, and no comma")
    pieces = _NODE_VOLTAGE.split(values)
    pieces[::2] = [_PREFIX_AS_POINT.sub(lambda m: repr(read_spice_value(m[0])), piece) for piece in pieces[::2]]
    return head + "".join(pieces)


def _expand_parasitics(text: str) -> list[str]:
    """LTspice's Rser= and its kin become parts of their own, named like parts of a subcircuit."""
    words = text.split(maxsplit=3)
    if len(words) < 4:
        return [text]
    name, first, second, rest = words
    rest = _RATING.sub("", f" {rest}")
    inner, extra = first, []
    for key, value in _PARASITIC.findall(rest):
        key = key.lower()
        if re.fullmatch(r"[0.]+", value):
            continue
        if key.endswith("ser"):
            extra.append(f"{key[0]}.{name}.{key} {inner} {name}_{key} {value}")
            inner = f"{name}_{key}"
        else:
            extra.append(f"{key[0]}.{name}.{key} {first} {second} {value}")
    return [f"{name} {inner} {second}{_PARASITIC.sub('', rest)}", *extra]
