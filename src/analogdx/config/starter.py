"""The text of a new circuit file."""

import json
import re
from collections.abc import Sequence

import jinja2

from analogdx.circuit.deck import PASSIVE_UNITS, Deck
from analogdx.circuit.selection import PIN_NAMES, select
from analogdx.quantities import format_spice
from analogdx.simulation.guessing import Guess

_MOST_ALTERNATIVES = 5


def starter_text(netlist: str, deck: Deck, guess: Guess, classes: int, runs: int) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analogdx.config"), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "scalar": _scalar,
        "quantity": lambda value: format_spice(value, digits=9),
        "percent": lambda fraction: f"{100 * fraction:.0f}%",
        "alternatives": _alternatives,
    }
    passives, junctions = select(["passives"], deck), select(["junctions"], deck)
    inner = [p.name for p in deck.elements.values() if p.kind in PIN_NAMES or (p.kind in PASSIVE_UNITS and p.value)]
    return environment.get_template("circuit.yaml.j2").render(
        netlist=netlist,
        netlist_name=_scalar(netlist.rpartition("/")[2]),
        guess=guess,
        passives=passives,
        junctions=junctions,
        inner=[] if passives or junctions else inner,
        classes=classes,
        runs=runs,
    )


def _scalar(text: str) -> str:
    """Quoted unless YAML would take it as it stands."""
    is_plain = re.fullmatch(r"[\w./][\w./()$+-]*", text, re.ASCII) and text != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _alternatives(names: Sequence[str]) -> str:
    return f"; or {', '.join(names[:_MOST_ALTERNATIVES])}" if names else ""
