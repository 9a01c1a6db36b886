"""From a netlist to its flat deck. ngspice does the parsing."""

import re
from collections.abc import Mapping, Sequence

from analogdx.circuit.deck import Deck, as_spice
from analogdx.circuit.hierarchy import used_statements
from analogdx.circuit.instances import Instances
from analogdx.circuit.netlist import Netlist
from analogdx.circuit.selection import PIN_NAMES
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
        place = _blame(str(error), statements) or netlist.path
        hint = f". Are its code models missing? {ngspice.INSTALL_HINT}" * ("definition of model a" in str(error))
        raise AnalogdxError(f"{place}: ngspice cannot read this: {error}{hint}") from None
    spelling = {statement.keyword: statement.words[0] for statement in reversed(statements)}
    with located(netlist.path):
        deck = Deck.from_listing(listing, spelling)
    _check_settings_are_kept(statements, deck)
    return deck, Instances(tuple(statements))


def _check_settings_are_kept(statements: Sequence[Statement], deck: Deck) -> None:
    """ngspice lists a model or a device without those of its parameters that are expressions of the temperature."""
    if not any(re.search(r"[{'][^{}']*\btemp(?:er)?\b", each.text, re.IGNORECASE) for each in statements):
        return
    flat: dict[tuple[bool, str], list[str]] = {}
    for key, element in deck.elements.items():
        flat.setdefault((False, key.rpartition(".")[2]), []).append(element.rest)
    for card in (card for card in deck.cards if card.startswith(".model")):
        flat.setdefault((True, card.split()[1].rpartition(":")[2]), []).append(card)
    for statement in (each for each in statements if each.keyword == ".model" or each.keyword[0] in PIN_NAMES):
        is_model = not statement.is_element
        texts = flat.get((is_model, statement.lowered[is_model]), [])
        for name in re.findall(r"(\w+) ?= ?[{']", statement.text.lower()):
            if texts and not any(re.search(rf"\b{name} ?=", text) for text in texts):
                raise AnalogdxError(f"{statement.place}: '{name}' depends on the temperature; give it a number")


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
