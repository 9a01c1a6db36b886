"""Reading one column's heading: its name, its unit, and whether it stands for time."""

import re
from dataclasses import dataclass

_FACTORS = {"": 1.0, "k": 1e3, "m": 1e-3, "u": 1e-6, "μ": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_FACTORS |= {"kilo": 1e3, "milli": 1e-3, "micro": 1e-6, "nano": 1e-9, "pico": 1e-12}
_SPELLINGS = {
    "s": ("s", "sec", "secs", "second", "seconds"),
    "V": ("v", "volt", "volts"),
    "A": ("a", "amp", "amps", "ampere", "amperes"),
}
# No instrument here measures megavolts or megaseconds, so letter case can be ignored.
_UNITS = {
    prefix + spelling: (unit, factor)
    for unit, spellings in _SPELLINGS.items()
    for spelling in spellings
    for prefix, factor in _FACTORS.items()
}
_UNITS |= {"min": ("s", 60.0), "h": ("s", 3600.0), "voltage": ("V", 1.0), "current": ("A", 1.0)}
_UNITS |= dict.fromkeys(("hz", "khz", "mhz", "ghz", "hertz"), ("Hz", 1.0))

_TIME = re.compile(r"t|(\w+ )?time|time ?(stamp|axis)|zeit|temps|tiempo|tempo|tijd|tid|czas|время|时间|時間", re.I)
_BRACKETED = re.compile(r"(.*?)[ _]?[(\[]([^()\[\]]*)[)\]]")
_SUFFIXED = re.compile(r"(?:(.*) )?in (\S+)|(.+?) ?[_/ ] ?(\w+)|(CH\d+)(m?[VA])")
_SIGNAL = re.compile(r"\(?-?(?:(v)|i[a-z]?)\([^()]+\)(?:-v\([^()]+\))?\)?(?: ?@\d+| \| .*)?|(\S+#branch)", re.I)
_QUANTITY_WITH_UNIT = re.compile(r"V\([mµμuk]?V\)|I\([mµμun]?A\)")
_COUPLED_UNIT = re.compile(r"([VA]) DC", re.IGNORECASE)
_MULTISIM = re.compile(r"([XY])--Trace \d+::\[(.*)\]")


@dataclass(frozen=True)
class ColumnHeading:
    """The name and the unit of one column."""

    name: str
    unit: str = ""
    """The unit is `s`, `V`, `A` or `Hz` where it is recognised, and else as it was written."""
    factor: float = 1.0
    """The column's numbers times this are in `unit`, so it is 0.001 for `mV`."""

    @property
    def is_time(self) -> bool:
        """Whether the name or the unit shows that the column holds times."""
        return self.unit == "s" or _TIME.fullmatch(self.name) is not None

    @property
    def is_frequency(self) -> bool:
        """Whether the name or the unit shows that the column holds frequencies."""
        return self.unit == "Hz" or self.name.lower().startswith("freq")


def is_unit(text: str) -> bool:
    """Return whether a cell is a known unit, or is any text in brackets."""
    return text.strip("()[] ").casefold() in _UNITS or re.fullmatch(r"[(\[][^()]*[)\]]", text) is not None


def with_unit(name: str, text: str) -> ColumnHeading:
    """Return the heading with this name, and with the unit that `text` spells, such as `(mV)`."""
    written = text.strip("()[] ")
    return ColumnHeading(name, *_UNITS.get(written.casefold(), (written, 1.0)))


def read_heading(written: str) -> ColumnHeading:
    """Return the name and the unit in a heading such as `CH1 (mV)`, `time_us` or `V(out)`."""
    text = " ".join(written.lstrip("#").split())
    if match := _MULTISIM.fullmatch(text):
        return ColumnHeading("X") if match[1] == "X" else read_heading(match[2])
    if match := _COUPLED_UNIT.fullmatch(text):
        return ColumnHeading(text, match[1].upper())
    if (match := _SIGNAL.fullmatch(text)) and not _QUANTITY_WITH_UNIT.fullmatch(text):
        return ColumnHeading(text, "V" if match[1] else "A")
    if match := _BRACKETED.fullmatch(text):
        heading = with_unit(match[1] or text, match[2])
        # The brackets of an expression, such as V(a)*I(a), hold no unit.
        spaced = text[len(match[1])] != "(" or not match[1]
        if heading.is_time or spaced or (is_unit(match[2]) and not re.search(r"[(*/+]", match[1])):
            return heading
    elif match := _SUFFIXED.fullmatch(text):
        stem, unit = match[1] or match[3] or match[5] or "", match[2] or match[4] or match[6]
        heading = with_unit(stem or text, unit)
        # The A of 'Trace A' is not amperes, nor is the s of 'v_s' seconds.
        if match[2] or match[6] or _TIME.fullmatch(stem.replace("_", " ")):
            return ColumnHeading(text) if _TIME.fullmatch(text) else heading
        if heading.unit in ("V", "A", "Hz") and unit not in ("a", "A"):
            return heading
    return with_unit(text, text) if len(text) > 1 and is_unit(text) else ColumnHeading(text)
