"""From a netlist to its flat deck. ngspice does the parsing."""

import re
from collections.abc import Mapping, Sequence

from analogdx.circuit.deck import Deck, as_spice
from analogdx.circuit.hierarchy import used_statements
from analogdx.circuit.instances import Instances
from analogdx.circuit.netlist import Netlist
from analogdx.circuit.statements import Statement
from analogdx.errors import AnalogdxError, SimulationError, located
from analogdx.simulation import ngspice
from analogdx.simulation.workers import Workers, time_limit

_SECONDS_TO_PARSE = 60


def flatten(netlist: Netlist, swaps: Mapping[str, str], workers: Workers) -> tuple[Deck, Instances]:
    statements = used_statements(netlist, swaps)
    if not any(statement.is_element for statement in statements):
        raise AnalogdxError(f"{netlist.path}: holds no parts")
    try:
        listing = workers.call(_list, as_spice(statement.text for statement in statements))
    except SimulationError as error:
        if "unable to find definition of model a" in str(error):
            raise AnalogdxError(f"{netlist.path}: needs ngspice's code models. {ngspice.INSTALL_HINT}") from None
        place = _blame(str(error), statements) or netlist.path
        raise AnalogdxError(f"{place}: ngspice cannot read this: {error}") from None
    spelling = {statement.keyword: statement.words[0] for statement in reversed(statements)}
    with located(netlist.path):
        return Deck.from_listing(listing, spelling), Instances(tuple(statements))


def _list(text: str) -> list[str]:
    with time_limit(_SECONDS_TO_PARSE):
        return ngspice.flat_listing(text)


def _blame(complaint: str, statements: Sequence[Statement]) -> str | None:
    """Where the statement that ngspice complains of came from."""
    if match := re.search(r"(?:Netlist line no\.|Error on line) (\d+)", complaint):
        index = int(match[1]) - 2  # lines count from 1, and the first is our title
        if 0 <= index < len(statements):
            return statements[index].place
    words = set(re.split(r"[\s.:,'\"]+", complaint.lower()))
    return next((s.place for s in statements if s.is_element and s.keyword in words), None)
