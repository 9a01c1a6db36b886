"""Reading what a column of a Bode table holds from its heading: the quantity, its unit, and the signal."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from analogdx.measurement.captures.capture import Floats

Role = Literal["frequency", "gain", "amplitude", "phase", "real", "imaginary", "other"]

PREFIXES = {"": 0, "m": -3, "k": 3, "K": 3, "M": 6, "meg": 6, "Meg": 6, "MEG": 6, "G": 9}
"""The power of ten of each prefix. As on an instrument, and unlike in a netlist, M is mega."""
PREFIX = "meg|Meg|MEG|[mkKMG]"

_UNITS = {
    "rad/s": r"rad/s(ec)?",
    "Hz": rf"(?P<prefix>{PREFIX})?(?i:hz|hertz)",
    "dBV": r"(?i:db ?[vmu])",
    "dB": r"(?i:db|decibels?)",
    "rad": r"(?i:rad|radians?)",
    "°": r"[°º˚]|(?i:deg|degs|degrees?|grad)",
    "ratio": r"(?i:v/v|ratio|lin|linear|times)|(?<=[(\[])[xX×1-](?=[)\]])",
    "%": "%",
    "V": r"(?P<prefix>m)?V ?(?P<kind>(?i:pp|p-p|rms|pk|p))?(?!\w|\()|(?i:volts?)",
}
_SPICE = re.compile(r"(vdb|db|vm|mag|abs|vp|ph|cph|phase|vr|real|vi|imag|v)\((?:v\()?(\S+?)\)+", re.IGNORECASE)
_SPICE_FUNCTIONS: dict[str, tuple[Role, str]] = {
    **dict.fromkeys(("vdb", "db"), ("gain", "dB")),
    **dict.fromkeys(("vm", "mag", "abs"), ("gain", "ratio")),
    **dict.fromkeys(("vp", "ph", "cph", "phase"), ("phase", "SPICE")),
    **dict.fromkeys(("vr", "real", "v"), ("real", "")),
    **dict.fromkeys(("vi", "imag"), ("imaginary", "")),
}
_QUOTIENT = r"\|?[vu]_?o(ut)?\|? ?/ ?\|?[vu]_?in?\|?"
_WORDS: dict[Role, str] = {
    "frequency": r"fre[qk]\w*|fréq\w*|frec\w*|f|omega|ω",
    "phase": r"phase\w*( shift)?|fase|angle|arg|phi|φ|theta|θ",
    "gain": rf"{_QUOTIENT}|gain|ganancia|verstärkung|mag|magnitude|h|a_?v|g",
    "amplitude": r"amp|ampl|amplitude|level|voltage",
    "real": r"re|real( part)?",
    "imaginary": r"im|imag|imaginary( part)?",
}
_ROLES_OF_UNITS: dict[str, Role] = {
    "Hz": "frequency", "rad/s": "frequency", "dB": "gain", "ratio": "gain", "%": "gain", "V": "amplitude",
    "dBV": "amplitude", "°": "phase", "rad": "phase",
}  # fmt: skip
_INPUT = re.compile(r"[vu]? ?(in|i|input)|(channel|ch|c) ?1")


@dataclass(frozen=True)
class BodeColumn:
    """One column of a Bode table."""

    heading: str
    role: Role
    signal: str
    """What is left of the heading without the quantity and the unit, in lower case, such as `ch2` or `out`."""
    unit: str
    """The unit without its prefix, or empty if none is stated. A simulator's phase has `SPICE`."""
    values: Floats

    @classmethod
    def of(cls, heading: str, values: Floats) -> Self:
        """Return the column with this heading, and with its values scaled by the prefix of the heading's unit."""
        if match := _SPICE.fullmatch(heading.strip()):
            role, unit = _SPICE_FUNCTIONS[match[1].lower()]
            return cls(heading, role, match[2].lower(), unit, values)
        rest, unit, kind = re.sub(r"\b[vV]\((\w+)\)", r"\1", heading).replace("_", " "), "", ""
        for name, pattern in _UNITS.items():
            if match := re.search(rf"(?: in )?(?<![^\W\d])(?:{pattern})(?![^\W\d])", rest):
                prefix, kind = (match.groupdict().get(each) or "" for each in ("prefix", "kind"))
                # A heading that is all in lower case may have lost the capital of MHz, and nobody sweeps in millihertz.
                power = 6 if match[0].endswith("mhz") else PREFIXES[prefix]
                rest, unit, values = f"{rest[: match.start()]} {rest[match.end() :]}", name, values * 10.0**power
                break
        role = _ROLES_OF_UNITS.get(unit, "other")
        for named, words in _WORDS.items():
            rest, count = re.subn(rf"(?<!\w)(?:{words})(?!\w)", " ", rest, flags=re.IGNORECASE)
            if count:
                role = named if role == "other" or named == "phase" else role
                break
        signal = " ".join(re.findall(r"[^\W\ufffd]+", rest.lower()))
        if role == "other" and re.fullmatch(r"[vu] ?(in?|o|out)", signal):
            role = "amplitude"
        if role == "amplitude" and kind.lower() in ("pp", "p-p", "rms"):
            values = values * (2**0.5 if kind.lower() == "rms" else 0.5)
        return cls(heading, role, signal, unit, values)

    @property
    def is_input(self) -> bool:
        """Whether the signal's name is one that the input usually has."""
        return _INPUT.fullmatch(self.signal) is not None
