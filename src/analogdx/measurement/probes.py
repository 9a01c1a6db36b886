"""What is measured: a node voltage, the voltage between two nodes, or the current in a part."""

import re
from dataclasses import dataclass
from typing import Self

from analogdx.errors import AnalogdxError

_PROBE = re.compile(r"v\(([^,]+)(?:,([^,]+))?\)|i\(([^,]+)\)", re.IGNORECASE)


@dataclass(frozen=True)
class Probe:
    name: str
    unit: str
    targets: tuple[str, ...]
    """One or two nodes for a voltage, one part for a current."""

    @classmethod
    def parse(cls, text: str) -> Self:
        name = "".join(text.split())
        if not (match := _PROBE.fullmatch(name)):
            hint = "; inside [ ] a comma splits it, so quote it" if name.count("(") != name.count(")") else ""
            raise AnalogdxError(f"'{text}' is not a probe such as v(out), v(a,b) or i(R4){hint}")
        return cls(name, "A" if match[3] else "V", tuple(filter(None, match.groups())))
