"""The text of the first circuit file, which `analogdx init` writes."""

import json
import re
from collections.abc import Sequence

import jinja2

from analogdx.circuit.deck import Deck
from analogdx.circuit.selection import instance_names, select
from analogdx.circuit.stimulus import is_supply
from analogdx.circuit.tolerances import supplies
from analogdx.quantities import format_spice
from analogdx.simulation.auto_setup.proposal import Proposal

_MOST_ALTERNATIVES = 5


def starter_text(netlist: str, deck: Deck, guess: Proposal, classes: int, runs: int) -> str:
    """Return a commented circuit file for the proposed test of `deck`.

    `netlist` is the path to write in it. It lists only those spreads that apply to the circuit.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analogdx.config"), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "scalar": _scalar,
        "quantity": lambda value: format_spice(value, digits=9),
        "percent": lambda fraction: f"{100 * fraction:.0f}%",
        "alternatives": _alternatives,
    }
    switches_supply = guess.source and is_supply(guess.source)
    # Where the board is a subcircuit, the parts at the top level are its test bench.
    passives, junctions = (
        [name for name in select([group], deck) if not (deck.board and deck.part(name).is_top_level)]
        for group in ("passives", "junctions")
    )
    return environment.get_template("circuit.yaml.j2").render(
        netlist=netlist,
        netlist_name=_scalar(netlist.rpartition("/")[2]),
        board=[name for name in instance_names(deck) if name.lower() in deck.board],
        guess=guess,
        has_supplies=bool(supplies(deck, guess.source.key if guess.source else None) or switches_supply),
        has_transistors=bool(select(["transistors"], deck)),
        passives=passives,
        junctions=junctions,
        classes=classes,
        runs=runs,
    )


def _scalar(text: str) -> str:
    """Return the text as a YAML scalar, in quotes unless YAML would read it unchanged without them."""
    is_plain = re.fullmatch(r"[\w./][\w./()$+-]*", text, re.ASCII) and text != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _alternatives(names: Sequence[str]) -> str:
    return f"; or {', '.join(names[:_MOST_ALTERNATIVES])}" if names else ""
