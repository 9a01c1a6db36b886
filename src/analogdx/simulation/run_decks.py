"""The deck of one run: its class's deck with the values of its draw."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.draws import Draws
from analogdx.circuit.parameters import InstanceParameter, Parameter
from analogdx.errors import AnalogdxError
from analogdx.simulation.flatten import flat_deck
from analogdx.simulation.runs import Setup


def deck_of(setup: Setup, draws: Draws, row: int) -> Deck:
    """Return the setup's deck with the values of one row of the draws."""
    changed = draws.changed(row)
    deck = with_instance_values(setup, changed)
    for parameter, value in changed:
        deck = parameter.apply(deck, value)
    return deck


def with_instance_values(setup: Setup, values: Iterable[tuple[Parameter, float]]) -> Deck:
    """Return the setup's deck with those of the `values` that are parameters of subcircuit instances.

    Only ngspice's parser knows what such a parameter changes. So the netlist is flattened again with the new values,
    and whatever differs is carried over. If there are any, call this in a worker.
    """
    changes = {(each.key, each.setting): value for each, value in values if isinstance(each, InstanceParameter)}
    if not changes:
        return setup.deck
    before, after = (_flat(setup.instances.text(each), setup.instances.has_logic_gates) for each in ({}, changes))
    if before.elements.keys() != after.elements.keys() or len(before.cards) != len(after.cards):
        name = ".".join(next(iter(changes)))
        raise AnalogdxError(f"{name} decides which parts the circuit has, so it cannot have a tolerance or a fault")
    # A fault may have taken an element out.
    kept = (
        (each, before.elements[key], after.elements[key])
        for key, each in setup.deck.elements.items()
        if key in after.elements
    )
    deck = setup.deck.with_elements(*(_with_changes(own, old, new) for own, old, new in kept if new.rest != old.rest))
    cards = dict(zip(before.cards, after.cards, strict=True))
    return replace(deck, cards=tuple(cards.get(card, card) for card in deck.cards))


def _with_changes(own: Element, old: Element, new: Element) -> Element:
    """Return the element `own` with the text of `new`. Nodes that a fault has changed in the text of `old` stay so."""
    changed = replace(own, rest=new.rest)
    if len(own.words) == len(old.words) == len(new.words):
        for position, (word, healthy) in enumerate(zip(own.words, old.words, strict=True)):
            changed = changed.with_word(position, word) if word != healthy else changed
    return changed


def alike_in_instance_values(draws: Draws, rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Return these rows in groups that have the same parameters of subcircuit instances, and so the same flat deck."""
    columns = [column for column, each in enumerate(draws.parameters) if isinstance(each, InstanceParameter)]
    if not columns:
        return [rows]
    _, kinds = np.unique(draws.values[rows][:, columns], axis=0, return_inverse=True)
    return [rows[kinds == kind] for kind in range(kinds.max() + 1)]


@lru_cache(maxsize=2)
def _flat(text: str, has_logic_gates: bool) -> Deck:
    return flat_deck(text, has_logic_gates, {})
