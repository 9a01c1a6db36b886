"""Following a netlist's subcircuits and models from the top level down."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from analogdx.circuit.dialects import to_ngspice
from analogdx.circuit.netlist import Netlist
from analogdx.circuit.statements import Statement
from analogdx.errors import AnalogdxError, located, unknown

_FEWEST_NODES_BEFORE_MODEL = {"d": 2, "q": 3, "j": 3, "z": 3, "m": 3, "s": 4}
_TOP = ""


def positional_words(statement: Statement) -> list[str]:
    """The name, nodes and model of an element, without its named parameters."""
    return re.split(r" (?:params:|\S+ ?=)", statement.text, maxsplit=1, flags=re.IGNORECASE)[0].split()


def used_statements(netlist: Netlist, swaps: Mapping[str, str]) -> list[Statement]:
    """The circuit in ngspice's dialect, without the subcircuits that nothing uses.

    `swaps` puts one subcircuit in the place of another, wherever that is instantiated.
    """
    bodies = _group_by_subcircuit(netlist)
    defined = {s.lowered[1]: s.words[1] for s in netlist.statements if s.keyword == ".subckt"}
    with located("subcircuits"):
        for name in (*swaps, *swaps.values()):
            if name.lower() not in defined:
                raise unknown("subcircuit", name, defined.values())
    swaps = {old.lower(): new for old, new in swaps.items()}
    models = {re.sub(r"\.\d+$", "", s.lowered[1]) for s in netlist.statements if s.keyword == ".model"}

    used: list[Statement] = []
    pending = [_TOP]
    for scope in pending:
        for statement in bodies[scope]:
            words, kind = positional_words(statement), statement.keyword[0]
            if kind == "x":
                called = swaps.get(words[-1].lower(), words[-1])
                if called.lower() not in defined:
                    raise _missing("subcircuit", called, statement, netlist)
                if called.lower() in bodies and called.lower() not in pending:
                    pending.append(called.lower())
                text = " ".join([*words[:-1], called, *statement.words[len(words) :]])
                statement = replace(statement, text=text)
            elif kind in _FEWEST_NODES_BEFORE_MODEL:
                candidates = words[1 + _FEWEST_NODES_BEFORE_MODEL[kind] :]
                if not models.intersection(map(str.lower, candidates)):
                    raise _missing("model", words[-1], statement, netlist)
            used.extend(to_ngspice(statement))
    return used


def _group_by_subcircuit(netlist: Netlist) -> dict[str, list[Statement]]:
    """The statements of the top level and of each outermost subcircuit. The first definition counts."""
    bodies: dict[str, list[Statement]] = defaultdict(list)
    open_definitions: list[Statement] = []
    body = bodies[_TOP]
    for statement in netlist.statements:
        if statement.keyword in (".subckt", ".model") and len(statement.words) < 3:
            raise AnalogdxError(f"{statement.place}: '{statement.text}' is incomplete")
        if statement.keyword == ".subckt":
            if not open_definitions:
                body = [] if statement.lowered[1] in bodies else bodies[statement.lowered[1]]
            open_definitions.append(statement)
        body.append(statement)
        if statement.keyword == ".ends":
            if not open_definitions:
                raise AnalogdxError(f"{statement.place}: .ends without a .subckt")
            open_definitions.pop()
            body = body if open_definitions else bodies[_TOP]
    if open_definitions:
        raise AnalogdxError(f"{open_definitions[-1].place}: .subckt without an .ends")
    return bodies


def _missing(what: str, name: str, user: Statement, netlist: Netlist) -> AnalogdxError:
    hint = f"; it may be in {' or '.join(netlist.missing)}, which was not found" if netlist.missing else ""
    return AnalogdxError(f"{user.place}: {user.words[0]} needs the {what} '{name}', which is not defined{hint}")
