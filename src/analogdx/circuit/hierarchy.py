"""Following a netlist's subcircuits and models from the top level down."""

import math
import re
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from analogdx.circuit.dialects import to_ngspice
from analogdx.circuit.netlist import Netlist
from analogdx.circuit.passive_models import passive_models, without_model
from analogdx.circuit.statements import Statement
from analogdx.errors import AnalogdxError, located, unknown

_FEWEST_NODES_BEFORE_MODEL = {"d": 2, "q": 3, "j": 3, "z": 3, "m": 3, "s": 4}
_AREA = re.compile(r"[\d.]+|\{.*|off|thermal", re.IGNORECASE)
_STEP = re.compile(r"\.step (?:(?:lin|oct|dec) )?param (\w+) (?:list )?(\S+)", re.IGNORECASE)
# ngspice's own int() calls sign(), which it lacks. The others are from a file that comes with Qucs-S.
_FUNCTIONS = {
    "sign|int": "sign(x) {sgn(x)}",
    "step": "step(x) {(1+sgn(x))/2}",
    "limexp": "limexp(x) {exp(min(x,80))*(1+max(x-80,0))}",
}
_TOP = ""
MAX_PARTS = 200_000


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
    pending, calls = [_TOP], defaultdict[str, list[str]](list)
    everywhere = passive_models(bodies[_TOP])
    for scope in pending:
        of_passives = ChainMap(passive_models(bodies[scope]), everywhere)
        for statement in bodies[scope]:
            words, kind = positional_words(statement), statement.keyword[0]
            if kind == "x":
                called = swaps.get(words[-1].lower(), words[-1])
                if called.lower() not in defined:
                    raise _missing("subcircuit", called, statement, netlist)
                if called.lower() in bodies:
                    calls[scope].append(called.lower())
                    pending += [called.lower()] * (called.lower() not in pending)
                text = " ".join([*words[:-1], called, *statement.words[len(words) :]])
                statement = replace(statement, text=text)
            elif kind in _FEWEST_NODES_BEFORE_MODEL:
                candidates = words[1 + _FEWEST_NODES_BEFORE_MODEL[kind] :]
                if not models.intersection(map(str.lower, candidates)):
                    named = next((word for word in reversed(words) if not _AREA.fullmatch(word)), words[-1])
                    raise _missing("model", named, statement, netlist)
            elif kind == "a" and words[-1].lower() not in models:
                cause = f"is LTspice's own {words[-1]} device or lacks that model; ngspice cannot run it"
                raise AnalogdxError(f"{statement.place}: {words[0]} {cause}")
            used.extend(to_ngspice(without_model(statement, of_passives)))
    _check_size(bodies, calls, netlist)
    return [*used, *_implied_definitions(used, netlist)]


def _check_size(bodies: Mapping[str, list[Statement]], calls: Mapping[str, list[str]], netlist: Netlist) -> None:
    """A few lines of nested subcircuits can stand for billions of parts."""
    sizes: dict[str, int] = {}
    try:
        for scope in TopologicalSorter({_TOP: [], **calls}).static_order():
            sizes[scope] = sum(each.is_element for each in bodies[scope]) + sum(map(sizes.__getitem__, calls[scope]))
    except CycleError as cycle:
        raise AnalogdxError(f"{netlist.path}: the subcircuit '{cycle.args[1][0]}' contains itself") from None
    if sizes[_TOP] > MAX_PARTS:
        raise AnalogdxError(f"{netlist.path}: has {sizes[_TOP]:,} parts, past the limit of {MAX_PARTS:,}")


def _implied_definitions(used: list[Statement], netlist: Netlist) -> Iterator[Statement]:
    """What other simulators know untold: some functions, pi, and the first value of a parameter that a .step sets."""
    implied = {"pi": Statement(f".param pi={math.pi}", (netlist.path, 1))}
    for request in netlist.requests:
        if match := _STEP.match(request.text):
            implied[match[1].lower()] = replace(request, text=f".param {match[1]}={match[2]}")
    text = "\n".join(statement.text for statement in used).lower()
    for calls, definition in _FUNCTIONS.items():
        name = definition.partition("(")[0]
        if re.search(rf"\b(?:{calls}) ?\(", text) and not re.search(rf"^\.(?:func|param) {name} ?\(", text, re.M):
            yield Statement(f".func {definition}", (netlist.path, 1))
    for name, statement in implied.items():
        if re.search(rf"(?:^\.param.*|\{{[^}}]*)\b{name}\b", text, re.M) and not re.search(rf"\b{name} ?=", text):
            yield from to_ngspice(statement)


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
