"""Turning a netlist into its flat deck, in which subcircuits and parameters are resolved. ngspice does the parsing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from analogdx.circuit.connections import distances_from
from analogdx.circuit.deck import GROUND, Deck
from analogdx.circuit.netlist.hierarchy import resolve_hierarchy
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.netlist.listing import name_of, read_listing
from analogdx.circuit.netlist.reader import Netlist
from analogdx.circuit.netlist.statements import Statement
from analogdx.circuit.selection import PIN_NAMES
from analogdx.errors import AnalogdxError, located
from analogdx.simulation import ngspice
from analogdx.simulation.part_values import with_plain_values
from analogdx.simulation.workers import Workers, time_limit

_SECONDS_TO_PARSE = 60


def flatten(netlist: Netlist, swaps: Mapping[str, str], workers: Workers) -> tuple[Deck, Instances]:
    """Return a netlist's flat deck, checked to hold each of its parts, and the statements that it was made from.

    `swaps` puts one subcircuit in the place of another, wherever that is instantiated.
    """
    statements, written_parts = resolve_hierarchy(netlist, swaps)
    if not any(statement.is_element for statement in statements):
        raise AnalogdxError(f"{netlist.path}: holds no parts")
    parts = _by_key(written_parts)
    instances = Instances(tuple(statements))
    spelling = {statement.keyword: statement.words[0] for statement in reversed(statements)}
    try:
        deck = workers.call(flat_deck, instances.text({}), instances.has_logic_gates, spelling)
    except AnalogdxError as error:
        place = _blame(str(error), statements) or netlist.path
        if "parameter [temper]" in str(error):
            raise AnalogdxError(f"{place}: ngspice cannot let this value depend on the temperature") from None
        hint = f". Are its code models missing? {ngspice.INSTALL_HINT}" if "definition of model a" in str(error) else ""
        raise AnalogdxError(f"{place}: ngspice cannot read this: {error}{hint}") from None
    _check_parts_are_kept(parts, deck)
    _check_settings_are_kept(statements, deck)
    _check_ground(statements, deck)
    return deck, instances


def flat_deck(text: str, has_logic_gates: bool, spelling: Mapping[str, str]) -> Deck:
    """Return the flat deck of a text in plain ngspice. This calls ngspice, so it belongs in a worker."""
    with time_limit(_SECONDS_TO_PARSE):
        return with_plain_values(read_listing(ngspice.flat_listing(text, has_logic_gates), spelling))


def _by_key(parts: Iterable[tuple[str, Statement]]) -> dict[str, Statement]:
    """Return the parts by their keys, or raise an error if two have the same name."""
    found: dict[str, Statement] = {}
    for key, part in parts:
        if key in found:
            raise AnalogdxError(f"{part.place}: {part.words[0]} is already the name of a part ({found[key].place})")
        found[key] = part
    return found


def _check_parts_are_kept(parts: Mapping[str, Statement], deck: Deck) -> None:
    """Raise an error for a part that the deck lacks. ngspice drops or replaces some with no more than a warning."""
    for key, part in parts.items():
        with located(part.place):
            if (name := name_of(key)) not in deck.by_name:
                raise AnalogdxError(f"ngspice does not keep {part.words[0]} as a part, so it could have no faults")
            deck.by_name[name].waveform  # noqa: B018 (an ambiguous waveform is refused when it is first read)


def _check_ground(statements: Sequence[Statement], deck: Deck) -> None:
    """Raise an error unless the top level is connected to ground, without which ngspice's voltages mean nothing."""
    # The nodes of a code model are among its other words.
    parts = [set(part.nodes or re.findall(r"[^][ ()]+", part.rest)) for part in deck.elements.values()]
    grounded = set().union(*(terminals for terminals in parts if GROUND in terminals))
    reached = distances_from(grounded, parts).keys()
    outer = {word for each in takewhile(lambda s: s.keyword != ".subckt", statements) for word in each.lowered[1:]}
    named = outer & set().union(*parts) - {GROUND}
    if not grounded or (named and not named & reached):
        first = next(each for each in statements if each.is_element)
        raise AnalogdxError(f"{first.place}: the circuit has no node 0; name its common node 0 or gnd")


def _check_settings_are_kept(statements: Sequence[Statement], deck: Deck) -> None:
    """Raise an error for a parameter that depends on the temperature, if ngspice has left it out of the deck."""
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


def _blame(complaint: str, statements: Sequence[Statement]) -> str | None:
    """Return the file and line of the statement that ngspice complains of, if that can be told."""
    if match := re.search(r"Undefined parameter \[(\w+)\]", complaint):
        return next((s.place for s in statements if re.search(rf"\b{match[1]}\b", s.text, re.IGNORECASE)), None)
    if match := re.search(r"(?:Netlist line no\.|Error on line) (\d+)", complaint):
        index = int(match[1]) - 2  # lines count from 1, and the first is our title
        if 0 <= index < len(statements):
            return statements[index].place
    words = set(re.split(r"[\s.:,'\"]+", complaint.lower()))
    return next((s.place for s in statements if s.is_element and s.keyword in words), None)
