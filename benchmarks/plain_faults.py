"""The faults that the simulated bench puts on its boards, and the rule by which a suspect is right."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from plain_bench import log_uniform, number
from plain_circuits import SHARED, Circuit

FREQUENCIES = {
    "open": 20, "short": 13, "leak": 4, "drift": 9, "decade": 9, "bridge": 11,
    "dried": 9, "leaky_electrolytic": 4, "reversed_electrolytic": 3,
    "reversed_diode": 3, "turned": 4, "wrong_zener": 2,
    "dead_opamp": 2, "stuck_opamp": 2, "open_opamp_pin": 2, "missing_rail": 1.5, "sagging_rail": 1.5,
}  # fmt: skip
"""How often each kind of fault is drawn, before those that do not show at the output are put aside."""
_ZENER_VOLTS = (3.3, 3.9, 4.7, 5.1, 5.6, 6.2, 6.8, 7.5, 8.2, 9.1, 10, 12, 13, 15, 18)


@dataclass(frozen=True)
class Fault:
    """One fault and its true place."""

    kind: str
    description: str
    """The edits of the netlist, in the words of `Board.break_as_described` and joined by semicolons."""
    parts: tuple[str, ...] = ()
    """The faulty part, or both halves of a faulty potentiometer. A bridge has none."""
    nets: tuple[str, ...] = ()
    """The two nets that a short or a bridge joins."""

    def is_held_by(self, suspect: Mapping, circuit: Circuit) -> bool:
        """Return whether a suspect, as the JSON of `troubleshoot` gives it, holds this fault's place.

        It must hold the faulty part. For a short or a bridge it may instead name the two nets, or hold a part that
        spans just those nets, or list the short of just those two pins of a transistor.
        """
        board, named = circuit.nominal, {part.lower() for part in suspect["parts"]}
        if named & {part.lower() for part in self.parts}:
            return True
        spans = [suspect["nets"][:2], suspect["nets"][2:]]  # A double fault may name two pairs.
        spans += [board.nets_of(name) for name in board.named("RCD") if name.lower() in named]
        shorts = [label for label in suspect["faults"] if re.fullmatch(r"Q\w* [CBE]-[CBE] short", label)]
        spans += map(board.bridged_nets, shorts)
        return bool(self.nets) and any({net.lower() for net in span} == set(self.nets) for span in spans)


def _choices(
    kind: str, circuit: Circuit, volts: Mapping[str, float], rng: np.random.Generator
) -> Iterator[tuple[float, Fault]]:
    """Yield a fault of this kind at each place that can have it, with that place's weight."""
    board = circuit.nominal
    resistors = [name for name in board.named("R") if name != "RLOAD"]
    supplies = [name for name in board.named("V") if name != circuit.generator]

    def size(low: float, high: float) -> str:
        return np.format_float_positional(log_uniform(rng, low, high), 3, fractional=False, trim="-")

    def at(name: str, wording: str, weight: float = 1) -> tuple[float, Fault]:
        return weight, Fault(kind, f"{name} {wording}", circuit.whole_part(name))

    def scaled(name: str, factor: object) -> tuple[float, Fault]:
        halves = circuit.whole_part(name)
        return 1 / len(halves), Fault(kind, "; ".join(f"{half} x {factor}" for half in halves), halves)

    def across(names: Sequence[str], low: float, high: float, weight: float = 1) -> Iterator[tuple[float, Fault]]:
        for name in names:
            for nets in combinations(board.nets_of(name), 2):
                wording = f"{size(low, high)} ohm between nets {nets[0]} and {nets[1]}"
                yield weight, Fault(kind, wording, circuit.whole_part(name), nets if kind == "short" else ())

    if kind == "open":
        yield from (
            at(name, f"open at pin {rng.integers(1, 3)}")
            for name in resistors + board.named("CD")
            if len(circuit.whole_part(name)) == 1
        )
        yield from (at(name, f"open at pin {pin}", 0.6) for name in board.named("Q") for pin in (1, 2, 3))
        for first, second in circuit.potentiometers:
            yield from (at(first, "open at pin 1", 0.5), at(second, "open at pin 2", 0.5))
            yield at(first, f"and {second} open at their wiper")
    elif kind == "short":
        yield from across(board.named("CDQ"), 0.05, 5)
        yield from across(resistors, 0.01, 0.05, 0.1)
    elif kind == "leak":
        yield from across(board.named("DQ"), 500, 2e5)
    elif kind == "drift":
        yield from (scaled(name, size(1.3, 6) if rng.random() < 0.7 else size(0.2, 0.75)) for name in resistors)
        yield from (scaled(name, size(1.5, 5) if rng.random() < 0.2 else size(0.15, 0.65)) for name in board.named("C"))
    elif kind == "decade":
        yield from (scaled(name, rng.choice([0.1, 10])) for name in resistors + board.named("C"))
    elif kind == "bridge":
        # Half of all bridges join two pins of one part, and the others join any two nets.
        neighbours = {frozenset(pair) for name in board.named("RCDQX") for pair in combinations(board.nets_of(name), 2)}
        pairs = list(combinations([*board.nets(), "0"], 2))
        for pair in pairs:
            weight = (frozenset(pair) in neighbours) / len(neighbours) + 1 / len(pairs)
            yield weight, Fault(kind, f"{size(0.02, 1)} ohm between nets {pair[0]} and {pair[1]}", (), pair)
    elif kind == "dried":
        for name in board.electrolytics():
            # The series resistance rises to between 3 and 300 times that of a new part.
            new = 0.1 / (2 * np.pi * 120 * number(board.parts[name][-1]))
            yield at(name, f"x {size(0.01, 0.7)} with {size(min(3 * new, 100), min(300 * new, 3000))} ohm in series")
    elif kind == "leaky_electrolytic":
        yield from across(board.electrolytics(), 100, 1e5)
    elif kind == "reversed_electrolytic":
        for name in board.electrolytics():
            low, high = sorted(board.nets_of(name), key=volts.get)
            yield at(
                name, f"reversed: {size(100, 3000).split('.')[0]} ohm from net {high} to {low} above {size(1, 3)} V"
            )
    elif kind == "reversed_diode":
        yield from (at(name, "reversed") for name in board.named("D"))
    elif kind == "turned":
        # Turning a package swaps its outer pins. Most have the base in the middle, and the others the collector.
        for pins, weight in (("1 and 3", 3), ("2 and 3", 1)):
            yield from (at(name, f"turned, with pins {pins} swapped", weight) for name in board.named("Q"))
    elif kind == "wrong_zener":
        for name in (name for name in board.named("D") if name.startswith("DZ")):
            wrong = [each for each in _ZENER_VOLTS if 0.15 < abs(np.log(each / board.parameter(name, "bv"))) < 0.8]
            yield at(name, f"is a {rng.choice(wrong)} V zener")
    elif kind == "dead_opamp":
        for name in board.named("X"):
            yield at(
                name, f"dead: its output is {size(1e6, 1e8)} ohm from net {circuit.supplies_of(board.parts[name])[1]}"
            )
    elif kind == "stuck_opamp":
        for name in board.named("X"):
            rail = rng.choice(circuit.supplies_of(board.parts[name]))
            yield at(name, f"dead: its output is {rng.integers(10, 300)} ohm from net {rail}")
    elif kind == "open_opamp_pin":
        yield from (
            at(name, f"open at pin {pin + 1}") for name in board.named("X") for pin in range(len(board.nets_of(name)))
        )
    elif kind == "missing_rail":
        yield from (at(name, "disconnected") for name in supplies)
    elif kind == "sagging_rail":
        yield from (at(name, f"x {size(0.4, 0.85)}") for name in supplies)


def random_fault(
    circuit: Circuit, volts: Mapping[str, float], rng: np.random.Generator, kinds: Sequence[str] = ()
) -> Fault | None:
    """Draw a fault of one of the `kinds`, or of any kind, or return None if the circuit can have none of them.

    `volts` holds each net's healthy mean voltage, which says which way round an electrolytic belongs.
    """

    def pick(weights: Sequence[float]) -> int:
        return rng.choice(len(weights), p=np.divide(weights, sum(weights)))

    choices = {kind: found for kind in kinds or FREQUENCIES if (found := list(_choices(kind, circuit, volts, rng)))}
    if not choices:
        return None
    weights, faults = zip(*list(choices.values())[pick([FREQUENCIES[kind] for kind in choices])], strict=True)
    return faults[pick(weights)]


def _listed_fault(name: str, description: str) -> Fault:
    """Return a fault of broken.tsv. Only its name says whether a resistor between two nets is a shorted part."""
    if match := re.fullmatch(r"[\d.]+ ohm between nets (\w+) and (\w+)", description):
        part = re.match(r"([A-Z]+\d+)(CE|BE)?short", name)
        return Fault("short" if part else "bridge", description, (part[1],) if part else (), match.groups())
    kinds = {
        "in series": "dried", " x 10$": "decade", " x ": "drift", " open ": "open", "leaks": "reversed_electrolytic",
        "reversed": "reversed_diode", "dead": "stuck_opamp", "disconnected": "missing_rail", "zener": "wrong_zener",
    }  # fmt: skip
    kind = next(kind for pattern, kind in kinds.items() if re.search(pattern, description))
    return Fault(kind, description, (description.split()[0],))


def listed_faults(circuit: Circuit) -> dict[str, tuple[Fault, ...]]:
    """Return the faults of each of a circuit's broken boards in broken.tsv, by the board's name."""
    if circuit.netlist.parent != SHARED:
        return {}
    with (SHARED / "broken.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["board"] == circuit.netlist.stem]
    return {row["name"]: tuple(_listed_fault(row["name"], each) for each in row["fault"].split("; ")) for row in rows}
