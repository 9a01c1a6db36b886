"""Which simulator a netlist file was written for, and how its names are spelt for ngspice."""

import re
from enum import StrEnum

_HEADER_LINES = 40
_BRACKETED_NET = re.compile(r"\b(net|unconnected)-\(([^()\s]*)\)", re.IGNORECASE)


class Dialect(StrEnum):
    """A family of simulators that read a netlist alike. KiCad, Qucs-S, eSim and xschem write for ngspice."""

    NGSPICE = "ngspice"
    LTSPICE = "LTspice"
    PSPICE = "PSpice"


# The first sign that fits decides: cards that only one simulator has, then the comments at the top, then syntax.
_OWN_CARDS = {
    Dialect.NGSPICE: r"^[ \t]*\.control\b",
    Dialect.LTSPICE: r"^[ \t]*\.backanno\b|^[ \t]*\w\u00a7",
}
_HEADERS = {
    Dialect.NGSPICE: r"ngspice|kicad|eeschema|xschem|qucs|\besim\b",
    Dialect.LTSPICE: r"ltspice|\.asc\s*$",
    Dialect.PSPICE: r"pspice|orcad|microsim|\A\* source \S+\s*$|schematics (?:netlist|version)|creating circuit file",
}
_PSPICE_SYNTAX = (
    r"^[ \t]*(?:\.model\s.*\b(?:ako:|[vi]switch\b|lpnp\b)|[eg]\S*\s.*\bvalue\b.*\b(?:if|limit|pwrs|stp)\s*\()"
)


def detect_dialect(text: str, default: Dialect) -> Dialect:
    """Return the dialect that a file's text shows signs of, or `default` if it shows none."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    title, *lines = text.split("\n", _HEADER_LINES)[:_HEADER_LINES]
    header = "\n".join([title, *(line for line in lines if line.lstrip().startswith("*"))])
    flags = re.IGNORECASE | re.MULTILINE
    for signs, where in ((_OWN_CARDS, text), (_HEADERS, header)):
        for dialect, pattern in signs.items():
            if re.search(pattern, where, flags):
                return dialect
    if default is Dialect.NGSPICE and re.search(_PSPICE_SYNTAX, text, flags):
        return Dialect.PSPICE
    return default


def to_ascii(text: str) -> str:
    """Return `text` with its names spelt in characters that ngspice accepts. Different names stay different.

    LTspice's section sign only separates a prefix from the name, and is left out.
    """
    text = _BRACKETED_NET.sub(r"\1-_\2_", text.replace("\u00a7", ""))
    return re.sub(r"[^ -~]|`", escaped, text)


def escaped(character: re.Match[str]) -> str:
    """Return the spelling of one matched character that ngspice would not accept in a name."""
    return f"_{ord(character[0]):x}_"


def hide_dollars(text: str) -> str:
    """Escape the `$` that begins a name such as PSpice's `$N_0001`, since ngspice would take it for a comment."""
    return re.sub(r"(?<![\w.])\$", escaped, text)


def show_dollars(text: str) -> str:
    """Undo `hide_dollars` in a text that comes back from ngspice."""
    return text.replace(hide_dollars("$"), "$")
