"""What is measured: a node voltage, the voltage between two nodes, or the current in a part."""

import re
from dataclasses import dataclass
from typing import Self

from analogdx.errors import AnalogdxError

_PROBE = re.compile(r"v\(([^,]+)(?:,([^,]+))?\)|i\(([^,]+)\)", re.IGNORECASE)


@dataclass(frozen=True)
class Probe:
    """One quantity that is measured on a circuit."""

    name: str
    """The probe as the user wrote it, without spaces, such as `v(out)`."""
    unit: str
    """`V` for a voltage and `A` for a current."""
    targets: tuple[str, ...]
    """The one or two nodes of a voltage, or the one part of a current."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the probe that a text such as `v(out)`, `v(a,b)` or `i(R4)` stands for."""
        name = "".join(text.split())
        if not (match := _PROBE.fullmatch(name)):
            hint = "; inside [ ] a comma splits it, so quote it" if name.count("(") != name.count(")") else ""
            raise AnalogdxError(f"'{text}' is not a probe such as v(out), v(a,b) or i(R4){hint}")
        return cls(name, "A" if match[3] else "V", tuple(filter(None, match.groups())))
