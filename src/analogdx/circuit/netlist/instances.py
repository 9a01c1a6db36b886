"""The parameters of a netlist's top-level subcircuit instances."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from analogdx.circuit.deck import as_spice
from analogdx.circuit.netlist.hierarchy import is_digital_primitive, positional_words
from analogdx.circuit.netlist.statements import Statement
from analogdx.errors import AnalogdxError
from analogdx.quantities import read_spice_value

_VALUE = r" ?= ?(\{[^}]*\}|'[^']*'|\S+)"
_SETTING = re.compile(rf"\b([a-z]\w*){_VALUE}", re.IGNORECASE)


@dataclass(frozen=True)
class Instances:
    statements: tuple[Statement, ...] = ()
    """The whole circuit before flattening, with the top level first."""

    @cached_property
    def has_logic_gates(self) -> bool:
        """Whether the circuit uses any of PSpice's digital primitives."""
        return any(map(is_digital_primitive, self.statements))

    def statement(self, instance: str) -> Statement:
        return next(each for each in self.statements if each.keyword == instance)

    def settings(self, instance: str) -> dict[str, str]:
        """Its parameters as written, by lower-case name."""
        depth = 0
        for statement in self.statements:
            depth += (statement.keyword == ".subckt") - (statement.keyword == ".ends")
            if not depth and statement.keyword == instance and instance.startswith("x"):
                wanted = [".subckt", positional_words(statement)[-1].lower()]
                definition = next(each for each in self.statements if each.lowered[:2] == wanted)
                return dict(_SETTING.findall(f"{definition.text} {statement.text}".lower()))
        return {}

    def value(self, instance: str, setting: str) -> float:
        text = self.settings(instance)[setting].strip("{}'()")
        if not re.fullmatch(r"[-+]?[\d.]+(?:e[-+]?\d+)?[a-z]*", text):
            raise AnalogdxError(f"{instance.upper()}.{setting} is the expression '{text}'; give it a plain number")
        return read_spice_value(text)

    def text(self, changes: Mapping[tuple[str, str], float]) -> str:
        """The netlist, with new values by instance and parameter."""
        statements = list(self.statements)
        for (instance, setting), value in changes.items():
            index = next(i for i, each in enumerate(statements) if each.keyword == instance)
            others = re.sub(rf"\b{setting}{_VALUE}", "", statements[index].text, flags=re.I)
            statements[index] = replace(statements[index], text=f"{others} {setting}={float(value)!r}")
        return as_spice(statement.text for statement in statements)
