"""Spelling a statement's numbers so that every version of ngspice reads what their author meant."""

import re

from analogdx.circuit.netlist.expressions import CIRCUIT_QUANTITY
from analogdx.errors import AnalogdxError
from analogdx.quantities import read_spice_value

_MICRO = re.compile(r"(?<=[\d.])[\u00b5\u03bc]")
_OHM = re.compile("[\u2126\u03a9]")
_PREFIX_AS_POINT = re.compile(r"(?<![\w.])\d+(?:meg|[rgkmunp])\d+(?:f|h|ohms?)?(?![\w.])", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?:^|=|\{)[-+]?\d+,\d+[a-z]*(?= |$|[)}])", re.IGNORECASE)
_COMMA_AMONG_SPACES = re.compile(r"\b(?:sine?|pulse|exp) ?\((?=[^)]*\d,\d)[^(){}]*[^,\s(] [^,\s)][^(){}]*\)", re.I)
_DETACHED_PREFIX = re.compile(r"[-+]?[\d.]+ (?:meg|[gkmunp\u00b5\u03bc])(?:f|h|v|a|ohms?)?(?= |$)(?! ?=)", re.I)
# Before the number may stand a model's capacitance or saturation current, which is never whole farads or amperes.
_ENDS_IN_A = re.compile(
    r"(\b(?:is[ecsrw]?|js\w*|c[jgb]\w*) ?= ?)?(?<![\w.])(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(a[a-z]*)(?![\w.])", re.IGNORECASE
)


def plain_signs(text: str) -> str:
    """Return `text` with the micro, ohm and minus signs in ASCII."""
    return _OHM.sub("ohm", _MICRO.sub("u", text)).replace("\u2212", "-")


def spell_out_values(text: str) -> str:
    """Return a statement with `4k7` and `2A` as plain numbers, and refuse a value that is ambiguous.

    Only the part of the statement that cannot hold names is changed.
    """
    kind, words = text[0].lower(), text.split()
    if kind in "rclvi":
        head, values = " ".join(words[:3]) + " ", " ".join(words[3:])
        bare = re.sub(r"^dc ", "", values, flags=re.IGNORECASE)
        if match := _DETACHED_PREFIX.match(bare):
            raise AnalogdxError(f"'{match[0]}' is ambiguous: leave no space inside a value")
        if kind in "rcl" and re.match(r"[-+.\d]", bare):
            read_spice_value(words[3])
        if kind in "rcl" and (match := re.match(r"[\d.]+\w* \d\S*", bare)):
            raise AnalogdxError(f"'{match[0]}' is ambiguous: leave no space inside a value")
    elif kind in "efghk" and not re.search(r"[={]", text):
        is_polynomial = "poly" in text.lower()
        cut = text.rfind(")") + 1 if is_polynomial else text.rfind(" ") + 1
        head, values = text[:cut], text[cut:]
        bare = "" if is_polynomial else values
    else:
        start = re.search(r"(?<!\w)\w+ ?=|[={]", text)
        head, values = (text[: start.start()], text[start.start() :]) if start else (text, "")
        bare = values
    refuse_decimal_commas(bare)
    if kind in "vi" and (match := _COMMA_AMONG_SPACES.search(values)):
        raise AnalogdxError(f"'{match[0]}' is ambiguous: use a decimal point, and no comma")

    def without_a(number: re.Match[str]) -> str:
        # From version 40, ngspice reads every `a` as atto, even the ampere of `2A`.
        setting, digits, power, unit = number.groups("")
        is_atto = unit.lower() in ("af", "aa") or (unit == "a" and (kind == "c" or bool(setting)))
        return setting + (f"{digits}e{int(power[1:] or 0) - 18}" if is_atto else digits + power)

    pieces = re.split(f"({CIRCUIT_QUANTITY})", values, flags=re.IGNORECASE)
    pieces[::2] = [_PREFIX_AS_POINT.sub(lambda m: repr(read_spice_value(m[0])), piece) for piece in pieces[::2]]
    pieces[::2] = [_ENDS_IN_A.sub(without_a, piece) for piece in pieces[::2]]
    return (head + "".join(pieces)).strip()


def refuse_decimal_commas(values: str) -> None:
    """Refuse a value such as `4,7k`, which SPICE would read as two."""
    checked = re.sub(r"\b(?:tc|ic) ?= ?\S+", "", values, flags=re.IGNORECASE).replace("= ", "=")
    if match := _DECIMAL_COMMA.search(checked):
        raise AnalogdxError(f"'{match[0].lstrip('={')}' is ambiguous: use a decimal point, and no comma")
