"""What in a netlist is read by the rules, but perhaps not as its author meant."""

import re
from collections.abc import Iterator

from analogdx.circuit.netlist import Netlist

_SURPRISES = {
    r"r\S* \S+ \S+ ([\d.]+M(?:[Oo]hms?|Ω)?)(?: |$)": "is in milliohms by the SPICE rules; mega is written Meg",
    r"c\S* \S+ \S+ ([\d.]+F)(?: |$)": "is in femtofarads by the SPICE rules; for farads leave out the F",
    r"[vi]\S* .*?\b([\d.]+MHz)": "is in millihertz by the SPICE rules; mega is written Meg",
}


def remarks_on(netlist: Netlist) -> Iterator[str]:
    for name in netlist.missing:
        yield f"{name} was not found, and no part needs a model from it"
    for statement in (each for each in netlist.statements if each.origin[0] == netlist.path):
        for pattern, meaning in _SURPRISES.items():
            if match := re.match(pattern, statement.text[0].lower() + statement.text[1:]):
                yield f"{statement.place}: {match[1]} {meaning}"
