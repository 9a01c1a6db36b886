"""The fault rules of the first circuit file: the faults that boards really have, and how common each is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from analogdx.circuit.faults.expansion import RuleExpander
from analogdx.circuit.faults.fault_list import list_faults
from analogdx.circuit.faults.rules import OTHERS, FaultRule
from analogdx.circuit.parts_list import PartsList
from analogdx.circuit.selection import select
from analogdx.simulation.auto_setup.parts import find_power_transistors, find_zeners

# So few bridges between other nets cost little as classes, and `diagnose` can then name them too.
_MOST_COMMON_BRIDGES = 24


@dataclass(frozen=True)
class StarterRule:
    """One rule as it is written in the file, with the comment that goes above it."""

    keys: dict[str, Any]
    comment: str = ""

    @property
    def rule(self) -> FaultRule:
        """The rule as it will be read."""
        return FaultRule.model_validate(self.keys)


def starter_rules(expander: RuleExpander) -> list[StarterRule]:
    """Return those of the usual rules that give this circuit any fault."""
    rules = [each for each in _usual_rules(expander.parts) if each.keys["parts"] and expander.expand(each.rule)]
    comment = "Bridges between any other two nets. List close ones in a rule such as {neighbours: [[a, b], [c, 0]]}."
    others = StarterRule({"neighbours": OTHERS, "share": "10%", "rare": True}, comment)
    count = len(list_faults([each.rule for each in (*rules, others)], expander).rare_bridges)
    if count <= _MOST_COMMON_BRIDGES:
        others = replace(others, keys={"neighbours": OTHERS, "share": "10%"})
    return [*rules, others] if count else rules


def _usual_rules(parts: PartsList) -> Iterator[StarterRule]:
    """Yield a rule for each kind of fault.

    The weights are a judgement of what repairs find, and not measured rates. The commonest faults have 1, as the common
    set-up errors do, since a diagnosis blames the board before the bench if a fault weighs more than that.
    """

    def rule(
        names: str | list[str], kind: str | list[str], weight: float, comment: str = "", **more: Any
    ) -> StarterRule:
        return StarterRule(
            {"parts": names, "kind": kind, "weight": weight} | {k: v for k, v in more.items() if v}, comment
        )

    def of_board(names: list[str]) -> list[str]:
        return [name for name in names if name in parts.pins]

    yield rule(
        "passives", "open", 0.6, "Resistors, capacitors and inductors. An open is also a bad joint at either pin."
    )
    yield rule("passives", "short", 0.08, weights={"capacitors": 3})
    comment = "high is any value above the tolerance, up to 10 times nominal; low is any below it, down to a tenth."
    yield rule("passives", "high", 0.3, comment, weights={"capacitors": 0.3})
    yield rule("passives", "low", 0.08, weights={"capacitors": 3})
    yield rule("passives", "decade", 0.12, "A wrong part, of ten times or a tenth of the value.", rare=True)

    electrolytics = of_board(select(["electrolytics"], parts.deck))
    yield rule(electrolytics, "dried", 1, "Electrolytic capacitors; guessed: those of 1 uF or more.")
    yield rule(electrolytics, ["leak", "reversed"], 0.3, leak=[100, "1meg"])

    power = dict.fromkeys(of_board(find_power_transistors(parts.deck)), 3)
    comment = "Diodes and transistors." + (" The weights name the power transistors; guessed." if power else "")
    yield rule("junctions", "short", 0.3, comment, weights=power)
    yield rule("junctions", "open", 0.3)
    yield rule("junctions", "leak", 0.15, leak=[100, "1meg"])
    yield rule("diodes", "reversed", 0.3)
    yield rule("transistors", "turned", 0.1)
    yield rule("transistors", "rotated", 0.03, rare=True)
    zeners = [f"{name}.bv" for name in of_board(find_zeners(parts.deck))]
    yield rule(zeners, ["high", "low"], 0.15, "A zener diode of the wrong voltage; guessed.")

    yield rule("subcircuits", ["dead", "stuck", "open"], 0.3, "Op-amps and other subcircuits, each as one part.")
    yield rule("rails", ["missing", "sagging"], 0.6, "The sources that power the board.")
    yield rule("rails", "weak", 0.15, rare=True)
    yield rule(["all", "subcircuits"], "bridge", 0.1, "Solder bridges between the pins of one part.")
